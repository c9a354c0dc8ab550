// Navigates as the document itself would, with its origin as the initiator and its referrer.
(url) => void location.replace(url);
