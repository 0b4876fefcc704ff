// Review: groups that have no name, guesses to accept or refuse, and faces that are like no other.

import { get } from "../api.js";
import { askToNameFaces, askToRemoveFaces, rejectFaces, splitFaces } from "../corrections.js";
import { make } from "../dom.js";
import { FaceGrid } from "../faces.js";
import { GroupList } from "../groups.js";
import { complain } from "../messages.js";
import { more } from "../paging.js";
import { Selection } from "../selection.js";
import { nextView } from "../view.js";
import { button, heading, notice, searchField, tabs } from "../widgets.js";

const PARTS = {
  groups: ["Groups", "unnamed", "No groups wait for a name"],
  guesses: ["Guesses", "guessed", "No guesses wait for an answer"],
  lone: ["Lone faces", "lone", "There are no lone faces"],
};

export async function showReview(signal, asked) {
  const part = Object.hasOwn(PARTS, asked) ? asked : "groups";
  const body = make("div", {}, ...(await queue(part, "", signal)));
  const hint = part === "guesses" ? "Search names, files or dates" : "Search files or dates";
  // A search is a view of its own, so that nothing stays selected out of sight.
  const field = searchField(hint, "", async (search) => {
    const view = nextView();
    const content = await queue(part, search, view).catch(complain);
    if (content && !view.aborted) body.replaceChildren(...content);
  });
  const parts = Object.entries(PARTS).map(([key, [label, count]]) => [
    label,
    `#review/${key}`,
    count,
  ]);
  return [heading("Review", field), tabs(`#review/${part}`, ...parts), body];
}

async function queue(part, search, signal) {
  const isLone = part === "lone";
  const guessed = part === "guesses";
  const load = isLone
    ? (after = "") => get("api/library/lone", { search, after, limit: 48 })
    : (after = "") => get("api/library/groups", { guessed, search, after, limit: 5 });
  const first = await load();

  const selection = new Selection({ noun: "face", selector: ".face", signal }, (chosen) => [
    button("Name…", () => askToNameFaces(chosen()), { look: "primary", key: "n" }),
    !isLone && button("Not this person", () => rejectFaces(chosen()), { key: "x" }),
    button(isLone ? "Group together" : "Split off", () => splitFaces(chosen()), { key: "g" }),
    button("Remove", () => askToRemoveFaces(chosen()), { look: "danger", key: "Delete" }),
  ]);
  const list = isLone
    ? new FaceGrid({ selection, signal, byMonth: true })
    : new GroupList({ faceSelection: selection, signal, kind: guessed ? "guessed" : "unnamed" });
  const add = (items) => list.add(items);
  const empty = search
    ? notice("Nothing is found", `Nothing here matches “${search}”. Write a date as 2024-06-30.`)
    : notice(
        PARTS[part][2],
        "New faces come here from a ",
        make("a", { href: "#scan" }, "scan"),
        ".",
      );
  return [make("div.list", {}, list.element, more(first, { load, add, signal })), empty];
}
