// Sending corrections and taking them back. Each part of a screen watches for those that touch it.

import { post } from "./api.js";
import { crop } from "./crops.js";
import { ask, askName } from "./dialogs.js";
import { byId, make } from "./dom.js";
import { say } from "./messages.js";
import { currentView, reload } from "./view.js";
import { button } from "./widgets.js";
import { counted } from "./words.js";

const MOST_PICTURES = 24;
const events = new EventTarget();
const undoable = [];

/** Calls `follow` after each correction of this kind, or after any "change", until `signal` aborts. */
export function watch(kind, signal, follow) {
  events.addEventListener(kind, ({ detail }) => follow(detail), { signal });
}

export function announce(kind, detail) {
  if (kind) events.dispatchEvent(new CustomEvent(kind, { detail }));
  events.dispatchEvent(new CustomEvent("change"));
}

/** Watchers get the request and the answer, and `onUndo` to say how their part is put back. */
export async function correct(kind, body, describe) {
  const answer = await post(`api/review/${kind}`, body);
  const reverts = [];
  const words = describe(answer);
  announce(kind, { ...body, ...answer, request: body, onUndo: (revert) => reverts.push(revert) });
  undoable.push({ key: answer.undo, words, reverts, view: currentView() });
  say(words, { buttons: [button("Undo", undo)] });
  return answer;
}

export async function undo() {
  const last = undoable.pop();
  if (!last) return say("There is nothing to undo.");
  await post("api/review/undo", { undo: last.key }).catch((error) => {
    if (!error.status) undoable.push(last); // The server never heard of it.
    throw error;
  });
  if (last.view.aborted) reload();
  else for (const revert of last.reverts.reverse()) revert();
  announce();
  say(`Undone: ${last.words}`, { buttons: undoable.length ? [button("Undo more", undo)] : [] });
}

/** Erases for good, and drops this page's own record of earlier corrections. */
export async function erase(kind, body, words) {
  say("Erasing, and rewriting the gallery's file…");
  await post(`api/${kind}`, body);
  undoable.length = 0;
  byId("names").replaceChildren();
  say(words);
}

export const pictures = (faces) =>
  make("div.pictures", {}, ...faces.slice(0, MOST_PICTURES).map((face) => crop(face)));

/** The server refuses if a face has been given another name than the one that is sent. */
const asShown = (faces) => Object.fromEntries(faces.map(({ id, name }) => [id, name]));
const these = (faces) => counted(faces.length, "face");

export const nameFaces = (faces, name) =>
  correct(
    "faces/name",
    { faces: asShown(faces), name },
    (answer) => `Named ${these(faces)} ${answer.name}.`,
  );

export async function askToNameFaces(faces) {
  const name = await askName(`Name ${these(faces)}`, "Save");
  if (name) await nameFaces(faces, name);
}

export const rejectFaces = (faces) =>
  correct("faces/reject", { faces: asShown(faces) }, () => `Took out ${these(faces)}.`);

export const splitFaces = (faces) =>
  correct("faces/split", { faces: asShown(faces) }, () => `Made a group of ${these(faces)}.`);

export async function askToRemoveFaces(faces) {
  const ids = faces.map(({ id }) => id);
  const warning = "A later scan will not bring them back. The photos stay. This cannot be undone.";
  const content = [pictures(ids), make("p", {}, warning)];
  if (!(await ask(`Remove ${these(faces)}?`, { verb: "Remove", danger: true }, ...content))) return;
  await erase("faces/remove", { faces: ids }, `Removed ${these(faces)}.`);
  announce("faces/remove", { faces: asShown(faces), onUndo() {} });
}

export const mergePeople = (name, into) =>
  correct("people/merge", { name, into }, (answer) => `Merged ${name} into ${answer.name}.`);
