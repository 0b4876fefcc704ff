// A person: their faces and photos by date, and renaming, merging and forgetting them.

import { get } from "../api.js";
import {
  askToNameFaces,
  askToRemoveFaces,
  correct,
  erase,
  mergePeople,
  nameFaces,
  pictures,
  rejectFaces,
  watch,
} from "../corrections.js";
import { crop } from "../crops.js";
import { ask, askName } from "../dialogs.js";
import { make } from "../dom.js";
import { FaceGrid } from "../faces.js";
import { GroupList } from "../groups.js";
import { complain, say } from "../messages.js";
import { more } from "../paging.js";
import { Selection } from "../selection.js";
import { button, notice, tabs } from "../widgets.js";
import { counted, number } from "../words.js";

const NO_FACES = ["No faces are left", "A person with no face is no longer in the gallery."];
// Each part's label, the length of its pages, and its words when it is empty.
const PARTS = {
  faces: ["Faces", 48, NO_FACES],
  photos: ["Photos", 24, NO_FACES],
  guessed: ["Guessed", 48, ["No guesses", "You have confirmed every face of this person."]],
  groups: ["Groups", 5, ["No groups", "No group of scanned faces has been given this name."]],
};

export async function showPerson(signal, id, asked) {
  const part = Object.hasOwn(PARTS, asked) ? asked : "faces";
  const [, limit, emptyWords] = PARTS[part];
  const query = { person: id, guessed: part === "guessed", limit };
  const path = `api/library/person/${part === "groups" ? part : "faces"}`;
  const load = (after = "") => get(path, { ...query, after });
  const [person, first] = await Promise.all([get("api/library/person", { person: id }), load()]);

  const selection = new Selection({ noun: "face", selector: ".face", signal }, (chosen) => [
    button("Confirm", () => nameFaces(chosen(), person.name), { look: "primary", key: "y" }),
    button("Not this person", () => rejectFaces(chosen()), { key: "x" }),
    button("Move to…", () => askToNameFaces(chosen()), { key: "n" }),
    button("Remove", () => askToRemoveFaces(chosen()), { look: "danger", key: "Delete" }),
  ]);
  const keeps = (name) => name === person.name && !query.guessed;
  const list =
    part === "groups"
      ? new GroupList({ faceSelection: selection, signal, kind: "named" })
      : new FaceGrid({ selection, signal, keeps, byMonth: true, whole: part === "photos" });
  const add = (items) => list.add(items);
  const parts = Object.entries(PARTS).map(([key, [label]]) => [label, `#person/${id}/${key}`]);
  return [
    profile(person, list, signal),
    tabs(`#person/${id}/${part}`, ...parts),
    make("div.list.marks-guesses", {}, list.element, more(first, { load, add, signal })),
    notice(...emptyWords),
  ];
}

/** The head of the screen. It keeps `person` and the `list` up to date. */
function profile(person, list, signal) {
  const about = make("div.about");
  const tools = make(
    "div.buttons",
    {},
    button("Rename", () => rename(person)),
    button("Merge into…", () => merge(person)),
    button("Forget", () => forget(person), { look: "danger" }),
  );

  function fill(latest) {
    const { cover, name, faces, guessed } = Object.assign(person, latest);
    const counts = counted(faces, "face") + (guessed ? `, ${number(guessed)} of them guessed` : "");
    const words = make("div", {}, make("h1", {}, name), make("p.quiet", {}, counts));
    about.replaceChildren(crop(cover, "portrait"), words);
    tools.hidden = false;
    list.rename(name);
  }

  function gone(error) {
    if (error.status === 404) tools.hidden = true;
    else complain(error);
  }

  watch("change", signal, () => get("api/library/person", { person: person.id }).then(fill, gone));
  fill(person);
  return make("div.heading", {}, about, tools);
}

async function named(name) {
  const key = (text) => text.normalize().trim().replace(/\s+/g, " ").toLowerCase();
  return (await get("api/library/people")).find((person) => key(person.name) === key(name));
}

async function rename(person) {
  const { name } = person;
  const typed = await askName(`Rename ${name}`, "Rename", name);
  if (!typed || typed === name) return;
  const describe = (answer) => `Renamed ${name} to ${answer.name}.`;
  await correct("people/rename", { name, new_name: typed }, describe).catch(async (error) => {
    const holder = error.status === 409 && (await named(typed));
    if (!holder) throw error;
    await confirmMerge(person, holder, `${holder.name} is already in the gallery. `);
  });
}

async function merge(person) {
  const typed = await askName(`Merge ${person.name} into`, "Next");
  if (!typed) return;
  const other = await named(typed);
  if (other && other.id !== person.id) await confirmMerge(person, other);
  else say(`Nobody else is named ${typed}, so nothing was merged.`, { failed: true });
}

async function confirmMerge(person, other, reason = "") {
  const words = `${reason}If they are one person, ${other.name} gets the ${counted(person.faces, "face")} of ${person.name}.`;
  const content = [pictures([person.cover, other.cover]), make("p", {}, words)];
  if (!(await ask(`Merge into ${other.name}?`, { verb: "Merge" }, ...content))) return;
  await mergePeople(person.name, other.name);
  location.replace(`#person/${other.id}`);
}

async function forget({ name }) {
  const { enrolled, scanned } = await get("api/people/erasure", { name });
  const faces = `${counted(enrolled, "enrolled face")} and ${counted(scanned, "scanned face")}`;
  const words = `This erases ${faces}, and all that was learnt from them. The photos stay. It cannot be undone.`;
  if (!(await ask(`Forget ${name}?`, { verb: "Forget", danger: true }, make("p", {}, words))))
    return;
  await erase("people/forget", { name }, `Forgot ${name}.`);
  location.replace("#people");
}
