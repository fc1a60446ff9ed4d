// A JPEG's bytes as a picture, with no Blob where that can be done. Chromium keeps Blobs in another process, and on a
// busy machine the trips there and back are most of a picture's delay.

const TYPE = "image/jpeg";
const SLICE = 8192; // bytes: a call takes only so many arguments

// For a canvas; close it afterwards. A browser offers ImageDecoder only to pages from its own machine.
export async function decode(bytes) {
  if (!globalThis.ImageDecoder) return createImageBitmap(new Blob([bytes], { type: TYPE }));
  const decoder = new ImageDecoder({ data: bytes, type: TYPE });
  try {
    return (await decoder.decode()).image;
  } finally {
    decoder.close();
  }
}

// For an <img>.
export function address(bytes) {
  let text = "";
  for (let at = 0; at < bytes.length; at += SLICE) text += String.fromCharCode.apply(null, bytes.subarray(at, at + SLICE));
  return `data:${TYPE};base64,${btoa(text)}`;
}
