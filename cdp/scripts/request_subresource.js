// Requests `url` and resolves to whether its whole body arrived. Nothing is applied or run.
async (url, destination, isAnonymous, timeoutMs) => {
  if (isAnonymous) {
    // In `no-cors` mode, Chrome would block a file that has a Cross-Origin-Resource-Policy.
    const headers = { Accept: { style: "text/css,*/*;q=0.1", image: "image/*,*/*;q=0.8" }[destination] ?? "*/*" };
    const signal = AbortSignal.timeout(timeoutMs);
    return fetch(url, { headers, signal, credentials: "omit", redirect: "error", referrerPolicy: "no-referrer" })
      .then((response) => response.arrayBuffer())
      .then(() => true, () => false);
  }
  if (document.readyState === "loading") {
    await new Promise((resolve) => document.addEventListener("DOMContentLoaded", resolve));
  }
  return new Promise((resolve) => {
    const handlers = { onload: () => resolve(true), onerror: () => resolve(false) };
    document.head.append(
      Object.assign(document.createElement("link"), { rel: "preload", as: destination, href: url }, handlers),
    );
  });
};
