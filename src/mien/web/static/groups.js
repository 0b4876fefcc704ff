// A list of groups, each a card with its faces, which follows corrections.

import { get } from "./api.js";
import { correct, pictures, watch } from "./corrections.js";
import { crop } from "./crops.js";
import { ask, askName } from "./dialogs.js";
import { make, retire } from "./dom.js";
import { FaceGrid } from "./faces.js";
import { complain } from "./messages.js";
import { more } from "./paging.js";
import { Selection } from "./selection.js";
import { button, nameForm } from "./widgets.js";
import { counted } from "./words.js";

const FACES_AT_ONCE = 120;
const ids = (groups) => groups.map(({ id }) => id);
const facesOf = (groups) =>
  counted(
    groups.reduce((sum, { size }) => sum + size, 0),
    "face",
  );

function nameGroups(groups, name) {
  const describe = (answer) => `Named ${facesOf(groups)} ${answer.name}.`;
  return correct("groups/name", { groups: ids(groups), name }, describe);
}

async function askToName(groups) {
  const name = await askName(`Name ${counted(groups.length, "group")}`, "Save");
  if (name) await nameGroups(groups, name);
}

/** The server refuses if a group no longer has the name that is sent. */
const asShown = (groups) => ({
  groups: ids(groups),
  names: Object.fromEntries(groups.map(({ id, name }) => [id, name])),
});

function judge(groups, accept) {
  const what = groups.length > 1 ? `${groups.length} guesses` : groups[0].name;
  const describe = () => `${accept ? "Accepted" : "Refused"} ${what} for ${facesOf(groups)}.`;
  return correct("groups/judge", { ...asShown(groups), accept }, describe);
}

const clearNames = (groups) =>
  correct("groups/clear", asShown(groups), () => `Cleared the name of ${facesOf(groups)}.`);

/** It shows the groups first, since some of them may have been scrolled out of sight. */
async function askToMerge(groups) {
  if (groups.length < 2) throw new Error("Select two or more groups to merge them.");
  const covers = pictures(groups.map(({ faces }) => faces.items[0].id));
  const title = `Are these ${groups.length} groups one person?`;
  if (!(await ask(title, { verb: "Merge" }, covers))) return;
  await correct("groups/merge", { groups: ids(groups) }, () => `Merged ${groups.length} groups.`);
}

// The buttons for each kind of group, given a function that returns the groups to act on.
const TOOLS = {
  unnamed: (chosen) => [
    button("Name…", () => askToName(chosen()), { look: "primary", key: "n" }),
    button("Merge", () => askToMerge(chosen()), { key: "m" }),
  ],
  guessed: (chosen) => [
    button("Accept", () => judge(chosen(), true), { look: "primary", key: "y" }),
    button("Refuse", () => judge(chosen(), false), { key: "x" }),
    button("Someone else…", () => askToName(chosen()), { key: "n" }),
  ],
  named: (chosen) => [button("Clear the name", () => clearNames(chosen()), { key: "x" })],
};

/** What stands above a group's faces, around the element that gives their number. */
function headline(group, kind, size) {
  if (kind === "unnamed") return [nameForm("Save", (name) => nameGroups([group], name)), size];
  const tools = make("div.buttons", {}, ...TOOLS[kind](() => [group]));
  if (kind === "named") return [size, tools];
  return [crop(group.cover, "portrait"), make("h2", {}, `Is this ${group.name}?`), size, tools];
}

export class GroupList {
  element = make("div.cards");
  #cards = new Map();
  #selection;
  #options;

  /** Options: the `faceSelection` of all the cards, the `signal`, and the groups' `kind`. */
  constructor(options) {
    const { signal, kind } = options;
    this.#options = options;
    this.#selection = new Selection({ noun: "group", selector: ".card", signal }, TOOLS[kind]);
    for (const verb of ["name", "judge", "clear"]) {
      watch(`groups/${verb}`, signal, ({ groups, onUndo }) => onUndo(this.#retire(groups)));
    }
    watch("groups/merge", signal, ({ groups, group, onUndo }) => {
      const place = this.#cards.get(group).card;
      onUndo(this.#retire(groups));
      onUndo(this.#insert(group, place));
    });
    watch("faces/split", signal, ({ faces, group, onUndo }) => {
      const tile = this.element.querySelector(`[data-face="${Object.keys(faces)[0]}"]`);
      if (tile && kind === "unnamed") onUndo(this.#insert(group, tile.closest(".card")));
    });
  }

  /** Appends the groups that are not shown yet, and returns their cards. */
  add(groups) {
    const fresh = groups.filter(({ id }) => !this.#cards.has(id));
    return fresh.map((group) => this.element.appendChild(this.#card(group)));
  }

  /** Follows a change of the name that all these groups have. */
  rename(name) {
    for (const { group, grid } of this.#cards.values()) {
      group.name = name;
      grid.rename(name);
    }
  }

  /** Hides cards, and returns how to bring them back. */
  #retire(groups) {
    const entries = groups.map((id) => this.#cards.get(id)).filter(Boolean);
    const cards = entries.map(({ card }) => card);
    if (!cards.length) return () => {};
    this.#selection.set(cards, false);
    this.#options.faceSelection.set(
      entries.flatMap(({ grid }) => grid.tiles()),
      false,
    );
    return retire(cards, ".card");
  }

  /** Shows the present state of a group after the card at `place`, and returns how to take it away. */
  #insert(id, place) {
    const before = this.#cards.get(id);
    const inserting = get("api/library/group", { group: id }).then((group) => {
      const card = this.#card(group);
      place.after(card);
      card.focus({ preventScroll: true });
      return () => {
        this.#retire([id]);
        card.remove();
        if (before) this.#cards.set(id, before);
        else this.#cards.delete(id);
        place.focus();
      };
    });
    inserting.catch(complain);
    return () => inserting.then((takeAway) => takeAway(), complain);
  }

  #card(group) {
    const { faceSelection: selection, signal, kind } = this.#options;
    const size = make("span.quiet");
    const resized = (by) => {
      group.size += by;
      size.textContent = counted(group.size, "face");
      if (!group.size) this.#retire([group.id]);
      else card.hidden = false;
    };
    const keeps = (name) => kind === "named" && name === group.name;
    const grid = new FaceGrid({ selection, signal, resized, keeps });
    const load = (after) =>
      get("api/library/group/faces", { group: group.id, after, limit: FACES_AT_ONCE });
    const rest = more(group.faces, { load, add: (faces) => grid.add(faces), label: "More faces" });
    const box = make("button.tick.repeats", { ariaLabel: "Select the group" });
    const head = make("div.head", {}, box, ...headline(group, kind, size));
    const label = { tabIndex: -1, ariaLabel: `Group ${group.id}` };
    const card = make("article.card", label, head, grid.element, rest);
    box.onclick = ({ shiftKey }) => this.#selection.toggle(card, shiftKey);
    card.onkeydown = (event) => {
      if (event.key !== " " || event.target !== card) return;
      event.preventDefault();
      this.#selection.toggle(card, event.shiftKey);
    };
    this.#selection.offer(card, group, group.faces.items[0].id, box);
    this.#cards.set(group.id, { card, grid, group });
    resized(0);
    return card;
  }
}
