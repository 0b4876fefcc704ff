// Building the page. Users' text enters it only as text nodes and attribute values, never as markup.

export const byId = (id) => document.getElementById(id);

/** An element, from a tag with optional classes such as "p.quiet". Empty children are left out. */
export function make(selector, properties = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  for (const [name, value] of Object.entries(properties)) {
    if (name.includes("-") || name === "list") element.setAttribute(name, value);
    else element[name] = value;
  }
  element.append(...children.filter(Boolean));
  return element;
}

/** The elements that match and are not hidden, in the page's order. */
export const shown = (selector, within = document) =>
  [...within.querySelectorAll(selector)].filter((element) => !element.closest("[hidden]"));

/** Hides elements of one kind, passes the focus to the next, and returns how to bring them back. */
export function retire(elements, selector) {
  const all = shown(selector);
  const place = all.indexOf(elements.at(-1));
  const wasTyping = document.activeElement.matches("input[list]");
  for (const element of elements) element.hidden = true;
  const neighbours = [...all.slice(place + 1), ...all.slice(0, place).reverse()];
  const next = neighbours.find((element) => !element.closest("[hidden]"));
  const target = (wasTyping && next?.querySelector("input[list]")) || next;
  (target ?? document.querySelector("main")).focus({ preventScroll: true });
  return () => {
    for (const element of elements) element.hidden = false;
    elements[0].focus();
  };
}

export const pause = (milliseconds) => new Promise((resume) => setTimeout(resume, milliseconds));
