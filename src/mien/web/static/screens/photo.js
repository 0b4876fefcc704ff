// A photo: the whole picture with its faces marked. It lies over the screen, which keeps its place.

import { get, pictureOfFace } from "../api.js";
import { askToRemoveFaces, nameFaces, rejectFaces, watch } from "../corrections.js";
import { crop } from "../crops.js";
import { byId, make } from "../dom.js";
import { MarkedPicture } from "../marks.js";
import { currentView } from "../view.js";
import { button, loading, nameForm, notice } from "../widgets.js";
import { clock, day, sentence } from "../words.js";

/** Opens the photo of `face`, one of `faces` to step through. `closed` gets the last one shown. */
export function openPhoto(faces, face, closed) {
  const life = new AbortController();
  const signal = AbortSignal.any([life.signal, currentView()]);
  const [caption, body] = [make("div.caption"), make("div.body")];
  let place = faces.indexOf(face);
  let showing;

  function show(by) {
    if (faces[place + by] === undefined) return;
    place += by;
    showing?.abort();
    showing = new AbortController();
    previous.ariaDisabled = place === 0;
    next.ariaDisabled = place === faces.length - 1;
    if (body.contains(document.activeElement)) viewer.focus();
    showFace(faces[place], { caption, body }, AbortSignal.any([signal, showing.signal]));
  }

  const previous = button("Previous", () => show(-1), { look: "repeats", key: "ArrowLeft" });
  const next = button("Next", () => show(1), { look: "repeats", key: "ArrowRight" });
  const close = button("Close", () => history.back(), { key: "Escape" });
  const top = make("div.heading", {}, caption, make("div.buttons", {}, previous, next, close));
  const viewer = make(
    "div.viewer",
    { role: "dialog", ariaLabel: "Photo", tabIndex: -1 },
    top,
    body,
  );

  // With an entry of its own in the history, the browser's Back button closes it too.
  history.pushState(null, "");
  addEventListener("popstate", () => life.abort(), { signal });
  signal.addEventListener("abort", () => {
    viewer.remove();
    byId("app").inert = false;
    closed(faces[place]);
  });
  byId("app").inert = true;
  byId("app").after(viewer);
  viewer.focus();
  show(0);
}

async function showFace(id, { caption, body }, signal) {
  const marked = new MarkedPicture();
  let faces = [];

  function fill(photo, picked) {
    faces = photo.faces;
    marked.setFaces(
      faces.map(described),
      faces.findIndex((face) => face.id === picked),
    );
  }

  function fail(error) {
    if (!signal.aborted) body.replaceChildren(notice("This photo cannot be shown", error.message));
  }

  caption.replaceChildren();
  body.replaceChildren(loading());
  const picture = pictureOfFace(id).then(
    ({ image, size }) => marked.setPicture(image, size),
    (error) => marked.setAbsent(crop(id, "lone-crop"), make("p.quiet", {}, error.message)),
  );
  const photo = await get("api/library/photo", { face: id }).catch(fail);
  await picture;
  if (!photo || signal.aborted) return;
  fill(photo, id);
  caption.replaceChildren(...captionOf(photo));
  body.replaceChildren(marked.element);
  watch("change", signal, () => {
    const picked = faces[marked.picked]?.id;
    // The photo is found by any of its faces, and the picked one may just have been removed.
    const face = faces.find((each) => each.id !== picked)?.id ?? id;
    get("api/library/photo", { face }).then((latest) => fill(latest, picked), fail);
  });
}

function captionOf({ file, faces: [face] }) {
  const moment = typeof face?.time === "number" && `at ${clock(face.time)}`;
  const details = [day(face?.taken_at), moment, file].filter(Boolean).join(" · ");
  const title = file?.split(/[\\/]/).at(-1) ?? "An enrolled face";
  return [make("h1", {}, title), make("p.quiet", { title: details }, details)];
}

function described(face) {
  const { box, name, confirmed, reason } = face;
  const state = name ? (confirmed ? "Named by you" : "Guessed") : "Not named yet";
  const view = {
    box,
    label: name ?? "Unknown",
    look: name ? (confirmed ? "sure" : "unsure") : "unknown",
    detail: make("small", {}, reason ? sentence(`cannot be named: ${reason}`) : state),
  };
  return reason ? view : { ...view, thumbnail: crop(face.id), tools: () => tools(face) };
}

function tools(face) {
  const { name, confirmed } = face;
  const buttons = [
    name && !confirmed && button("Confirm", () => nameFaces([face], name), { key: "y" }),
    name && button("Not this person", () => rejectFaces([face]), { key: "x" }),
    button("Remove", () => askToRemoveFaces([face]), { look: "danger", key: "Delete" }),
  ];
  return [
    nameForm("Save", (typed) => nameFaces([face], typed)),
    make("div.buttons", {}, ...buttons),
  ];
}
