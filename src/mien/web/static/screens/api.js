// API: the endpoints, as the server's own schema describes them.

import { get, link } from "../api.js";
import { make } from "../dom.js";
import { heading } from "../widgets.js";

export async function showApi() {
  const { paths, components } = await get("openapi.json");
  const entries = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).flatMap(([method, operation]) => [
      make("dt", {}, `${method.toUpperCase()} ${path}`),
      make("dd", {}, operation.description, make("small", {}, inputs(operation, components))),
    ]),
  );
  const introduction = make(
    "p",
    {},
    "Send the token of this page's link as ",
    make("code", {}, "Authorization: Bearer TOKEN"),
    ". The schema is ",
    make("a", { href: link("openapi.json") }, "openapi.json"),
    ".",
  );
  return [heading("API"), introduction, make("dl.sheet", { id: "endpoints" }, ...entries)];
}

function inputs({ parameters = [], requestBody }, { schemas }) {
  const [type, content] = Object.entries(requestBody?.content ?? {})[0] ?? [];
  const fields = content && Object.keys(schemas[content.schema.$ref.split("/").pop()].properties);
  const body = fields && `Body (${type}): ${fields.join(", ")}.`;
  const query = parameters.length && `Query: ${parameters.map(({ name }) => name).join(", ")}.`;
  return [body, query].filter(Boolean).join(" ");
}
