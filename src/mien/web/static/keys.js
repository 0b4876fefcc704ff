// Keyboard shortcuts. A key works the nearest control that names it in `aria-keyshortcuts`.

import { undo } from "./corrections.js";
import { ask } from "./dialogs.js";
import { byId, make, shown } from "./dom.js";
import { action } from "./messages.js";

const HELP = [
  ["/", "Search"],
  ["j k", "Go to the next or the previous group"],
  ["← ↑ → ↓", "Move among faces, or among photos"],
  ["Space", "Select a face or a group"],
  ["Shift", "Select a range, with a click or the arrows"],
  ["a", "Select all the faces of a group or a list"],
  ["Enter", "Open the whole photo"],
  ["n", "Name"],
  ["y", "Accept a guess"],
  ["x", "Refuse a guess, or take faces out"],
  ["g", "Make a group of the selected faces"],
  ["m", "Merge the selected groups"],
  ["Delete", "Remove the selected faces"],
  ["u", "Undo, as Ctrl+Z does"],
  ["Escape", "Leave a field, close a photo, or deselect"],
];
const undoLast = action(undo);

function step(by) {
  const cards = shown(".card");
  const place = cards.indexOf(document.activeElement.closest(".card"));
  cards[place < 0 ? 0 : place + by]?.focus();
}

/** An open photo has the keys to itself. Otherwise a selection comes first, then the focused card. */
function control(key) {
  const viewer = document.querySelector(".viewer");
  const card = document.activeElement.closest(".card");
  const within = (scope) => shown(`[aria-keyshortcuts="${CSS.escape(key)}"]`, scope);
  if (viewer) return within(viewer)[0];
  const elsewhere = within(document).filter((each) => !each.closest(".card"));
  return [...within(byId("bars")), ...(card ? within(card) : []), ...elsewhere][0];
}

function press(event) {
  const { key, target } = event;
  if (event.defaultPrevented || event.altKey || document.querySelector("dialog")) return;
  const isTyping = target.matches("input:not([type=file])");
  if (event.ctrlKey || event.metaKey) {
    if (key === "z" && !(isTyping && target.value) && !event.repeat) undoLast(event);
  } else if (isTyping) {
    if (key === "Escape") target.closest("[tabindex]").focus({ preventScroll: true });
  } else if (key === "j" || key === "k") step(key === "j" ? 1 : -1);
  else if (!event.repeat || key.startsWith("Arrow")) work(event);
}

function work(event) {
  if (event.key === "u") return undoLast(event);
  const found = control(event.key);
  if (!found) return;
  event.preventDefault();
  if (found.matches("input")) found.focus();
  else found.click();
}

function help() {
  const rows = HELP.flatMap(([keys, effect]) => [
    make("dt", {}, ...keys.split(" ").map((key) => make("kbd", {}, key))),
    make("dd", {}, effect),
  ]);
  return ask("Shortcuts", {}, make("dl.shortcuts", {}, ...rows));
}

export function listenToKeys() {
  addEventListener("keydown", press);
  byId("help").onclick = help;
}
