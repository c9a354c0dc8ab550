// Returns whether the document's origin has stored anything that could be a sign-in.
async () => {
  try {
    return localStorage.length > 0 || (await indexedDB.databases()).length > 0;
  } catch {
    return false; // A sandboxed document has no storage.
  }
};
