// The pictures of stored faces. Those that are wanted at the same moment come in one request.

import { get } from "./api.js";
import { make } from "./dom.js";
import { complain } from "./messages.js";

const AT_ONCE = 60;
const wanted = [];

async function fetchWanted() {
  while (wanted.length) {
    const batch = wanted.splice(0, AT_ONCE);
    const crops = await get(
      "api/library/crops",
      batch.map(({ face }) => ["face", face]),
    );
    for (const { face, image } of batch) {
      if (face in crops) image.src = `data:image/jpeg;base64,${crops[face]}`;
    }
  }
}

/** An image that is about to show this face. `look` is its class. */
export function crop(face, look = "crop") {
  const image = make(`img.${look}`, { alt: "", decoding: "async" });
  wanted.push({ face, image });
  queueMicrotask(() => fetchWanted().catch(complain));
  return image;
}
