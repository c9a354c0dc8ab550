// Returns the document's HTML once it is parsed, or after `timeoutMs` milliseconds.
async (timeoutMs) => {
  if (document.readyState === "loading") {
    await new Promise((resolve) => {
      document.addEventListener("readystatechange", resolve, { once: true });
      setTimeout(resolve, timeoutMs);
    });
  }
  return {
    url: location.href,
    title: document.title,
    parsed: document.readyState !== "loading",
    html: document.documentElement?.outerHTML ?? "",
  };
};
