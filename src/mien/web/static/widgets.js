// The small parts that every screen is made of.

import { get } from "./api.js";
import { byId, make } from "./dom.js";
import { action } from "./messages.js";

const TYPING_MILLISECONDS = 200;

/** `look` is a class, such as "primary", and `key` the shortcut that presses the button. */
export function button(label, work, { look, key } = {}) {
  const element = make("button", { type: "button", onclick: action(work) }, label);
  if (look) element.className = look;
  if (key) {
    element.ariaKeyShortcuts = key;
    element.title = `Shortcut: ${key}`;
  }
  return element;
}

export const heading = (title, ...tools) =>
  make("div.heading", {}, make("h1", {}, title), ...tools);

export const loading = () => make("p.loading", {}, "Loading…");

/** Words for a screen or a list that has nothing else to show. */
export const notice = (title, ...words) =>
  make("div.notice", {}, make("h2", {}, title), make("p", {}, ...words));

/** Links to a screen's parts. Each is its label, its address and the keys of its count. */
export function tabs(current, ...parts) {
  const tab = ([label, href, count]) =>
    make(
      "a",
      { href, ariaCurrent: href === current ? "page" : null },
      label,
      count && make("span.count", { "data-count": count }),
    );
  return make("nav.tabs", { ariaLabel: "Parts of this screen" }, ...parts.map(tab));
}

export function searchField(placeholder, value, search) {
  const field = make("input", { type: "search", placeholder, value, ariaLabel: "Search" });
  let timer;
  field.ariaKeyShortcuts = "/";
  field.oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(() => field.isConnected && search(field.value), TYPING_MILLISECONDS);
  };
  return field;
}

/** A field that suggests the enrolled names. */
export function nameField(value = "") {
  const labels = { placeholder: "Who is this?", ariaLabel: "Name", list: "names" };
  const onfocus = () => suggestNames().catch(() => {}); // A name can be typed without them.
  return make("input", { ...labels, value, required: true, autocomplete: "off", onfocus });
}

export function nameForm(label, save) {
  const field = nameField();
  const onsubmit = action(() => save(field.value));
  field.ariaKeyShortcuts = "n";
  return make("form.naming", { onsubmit }, field, make("button.primary", {}, label));
}

async function suggestNames() {
  const names = (await get("api/people")).map(({ name }) => name);
  const known = [...byId("names").options].map(({ value }) => value);
  if (names.join("\n") === known.join("\n")) return;
  byId("names").replaceChildren(...names.map((value) => make("option", { value })));
}
