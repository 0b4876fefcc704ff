// Requests to the server. Each address is relative, so that the page works under any prefix.

const token = new URLSearchParams(location.search).get("token") ?? "";
const STOPPED =
  "The server does not answer. Start mien serve again, and open the link that it prints.";
const OLD_LINK = "This link no longer works. Open the one that mien serve printed last.";

/** An address that carries the token, for where no header can. */
export const link = (path, query = {}) => `${path}?${new URLSearchParams({ ...query, token })}`;

async function request(path, options = {}) {
  const headers = { ...options.headers, Authorization: `Bearer ${token}` };
  const response = await fetch(path, { ...options, headers }).catch(() => {
    throw new Error(STOPPED);
  });
  if (response.ok) return response;
  const { status } = response;
  const { error } = await response.json().catch(() => ({}));
  const cause = status === 401 ? OLD_LINK : (error ?? `The server failed, with status ${status}.`);
  throw Object.assign(new Error(cause), { status });
}

const parsed = (response) => (response.status === 204 ? null : response.json());
const getting = (path, query = {}) => request(`${path}?${new URLSearchParams(query)}`);

function uploading(path, fields) {
  const body = new FormData();
  for (const [name, value] of Object.entries(fields)) body.append(name, value);
  return request(path, { method: "POST", body });
}

export const get = (path, query) => getting(path, query).then(parsed);
export const upload = (path, fields) => uploading(path, fields).then(parsed);

export function post(path, body = {}) {
  const headers = { "Content-Type": "application/json" };
  return request(path, { method: "POST", headers, body: JSON.stringify(body) }).then(parsed);
}

/** A decoded image, and the size of the photo that boxes refer to. */
async function picture(response) {
  const image = Object.assign(new Image(), { alt: "The photo" });
  image.src = URL.createObjectURL(await response.blob());
  await image.decode().finally(() => URL.revokeObjectURL(image.src));
  return { image, size: response.headers.get("Photo-Size").split("x").map(Number) };
}

export const pictureOfFace = (face) => getting("api/library/picture", { face }).then(picture);
export const pictureOfFile = (file) => uploading("api/library/render", { file }).then(picture);
