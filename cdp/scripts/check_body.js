// Requests this document's URL again, to check an earlier body of `length` bytes that ended with the bytes `tail`.
// Returns true if that body was cut off, false if it was whole, and null if this response cannot tell.
async (length, tail, credentials) => {
  const request = (headers) => fetch(location.href, { credentials, cache: "no-store", redirect: "manual", headers });
  // Chrome accepts a truncated compressed stream with no error. With `Range`, it asks for an uncompressed one,
  // and fails if the server compresses anyway.
  const response = await request({ Range: "bytes=0-" }).catch(() => request({})).catch(() => null);
  if (!response?.ok) return null;
  const chunks = [];
  let received = 0;
  try {
    for await (const chunk of response.body) {
      chunks.push(chunk);
      if ((received += chunk.length) > length) break;
    }
  } catch {
    return true;
  }
  const bytes = await new Blob(chunks).slice(length - tail.length, length).bytes();
  if (!tail.every((byte, index) => byte === bytes[index])) return null;
  return received > length || (response.headers.has("content-encoding") ? null : false);
};
