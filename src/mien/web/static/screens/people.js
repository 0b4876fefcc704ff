// People: everyone who has a name, and what looks wrong among them.

import { get } from "../api.js";
import { askToRemoveFaces, mergePeople, nameFaces, watch } from "../corrections.js";
import { crop } from "../crops.js";
import { make, retire } from "../dom.js";
import { more } from "../paging.js";
import { button, heading, notice, searchField, tabs } from "../widgets.js";
import { counted, folded } from "../words.js";
import { openPhoto } from "./photo.js";

const AT_ONCE = 36;
// These outlast the screen, so that coming back from a person finds the list as it was.
let search = "";
let listed = AT_ONCE;

export async function showPeople(signal, part) {
  const parts = tabs(
    part ? "#people/check" : "#people",
    ["Everyone", "#people"],
    ["Check", "#people/check"],
  );
  const people = await get("api/library/people");
  if (part) return [heading("People"), parts, ...(await findings(people, signal))];
  const body = make("div", {}, ...list(people, signal));
  const field = searchField("Search names", search, (text) => {
    search = text;
    listed = AT_ONCE;
    body.replaceChildren(...list(people, signal));
  });
  return [heading("People", field), parts, body];
}

function list(people, signal) {
  if (!people.length) {
    return [
      notice(
        "Nobody has a name yet",
        "Name a face in Identify, or scan your photos and name their groups in Review.",
      ),
    ];
  }
  const found = people.filter(({ name }) => folded(name).includes(folded(search)));
  if (!found.length) return [notice("Nobody is found", `No name has “${search}” in it.`)];
  const grid = make("div.people");
  const page = (start, end) => {
    listed = end;
    return { items: found.slice(start, end), next: end < found.length ? end : null };
  };
  const load = (start) => page(start, start + AT_ONCE);
  const add = (items) => items.map((person) => grid.appendChild(portrait(person)));
  return [grid, more(page(0, listed), { load, add, signal })];
}

const portrait = ({ id, name, cover, faces }) =>
  make(
    "a.person",
    { href: `#person/${id}` },
    crop(cover, "portrait"),
    make("strong", {}, name),
    make("small", {}, counted(faces, "face")),
  );

async function findings(people, signal) {
  const covers = new Map(people.map(({ name, cover }) => [name, cover]));
  const cards = (await get("api/people/check")).map((finding) => {
    const card = (finding.face ? misfiled : duplicate)(finding, covers);
    const settle = ({ onUndo }) => onUndo(retire([card], ".card"));
    const isFace = ({ faces }) => finding.face in faces;
    const isMerged = ({ request }) => [finding.name, finding.other].includes(request.name);
    const concerns = {
      "faces/name": isFace,
      "faces/reject": isFace,
      "faces/remove": isFace,
      "people/merge": isMerged,
    };
    for (const [kind, isAbout] of Object.entries(concerns)) {
      watch(kind, signal, (change) => !card.hidden && isAbout(change) && settle(change));
    }
    return card;
  });
  const allWell = notice(
    "Nothing looks wrong",
    "No enrolled face is plainly someone else, and nobody seems to have two names.",
  );
  return [make("div.list", {}, ...cards), allWell];
}

const findingCard = (faces, words, ...buttons) =>
  make(
    "article.card.finding",
    { tabIndex: -1 },
    make("div.pictures", {}, ...faces),
    make("p", {}, words),
    make("div.buttons", {}, ...buttons),
  );

function misfiled({ face, name, other }, covers) {
  const faces = [{ id: face, name }];
  const card = findingCard(
    [crop(face), other && crop(covers.get(other))],
    `This face is filed under ${name}, but ${other ? `looks like ${other}` : "is unlike their others"}.`,
    other &&
      button(`Move to ${other}`, () => nameFaces(faces, other), { look: "primary", key: "y" }),
    button("Open", () => openPhoto([face], face, () => card.focus())),
    button("Remove", () => askToRemoveFaces(faces), { look: "danger", key: "Delete" }),
  );
  return card;
}

const duplicate = ({ name, other }, covers) =>
  findingCard(
    [crop(covers.get(name)), crop(covers.get(other))],
    `${name} and ${other} look like one person.`,
    button(`Keep the name ${other}`, () => mergePeople(name, other)),
    button(`Keep the name ${name}`, () => mergePeople(other, name)),
  );
