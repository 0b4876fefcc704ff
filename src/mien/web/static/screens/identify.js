// Identify: the names in a photo or before the camera, and enrolling the face that is picked.

import { pictureOfFile, upload } from "../api.js";
import { openCamera, snapshot } from "../camera.js";
import { announce } from "../corrections.js";
import { ask } from "../dialogs.js";
import { make, pause } from "../dom.js";
import { MarkedPicture } from "../marks.js";
import { say } from "../messages.js";
import { reload } from "../view.js";
import { button, heading, loading, nameForm, notice } from "../widgets.js";
import { counted, sentence } from "../words.js";

const MILLISECONDS_BETWEEN_FRAMES = 150;
// By the share of the way from the face's threshold to a perfect score.
const STRENGTHS = [
  [0.4, "Strong match"],
  [0.15, "Good match"],
  [0, "Weak match"],
];
const HINTS = ["No face was found in this photo.", "One face was found."];
const FORCE_ADVICE = /; if it is right, use --force$/;
// It outlasts the screen, and is identified afresh each time, so that it never shows an old name.
let photo;

export function choosePhoto(file) {
  photo = file;
  if (location.hash === "#identify") reload();
  else location.hash = "identify";
}

export async function showIdentify(signal) {
  const body = make("div");
  const file = make("input", { type: "file", hidden: true });
  file.onchange = () => file.files.length && choosePhoto(file.files[0]);
  const choose = button("Choose a photo", () => file.click(), { look: "primary" });
  const camera = button("Use the camera", () => {
    if (live) return stopCamera();
    live = new AbortController();
    camera.textContent = "Stop the camera";
    showCamera(body, AbortSignal.any([signal, live.signal])).catch((error) => {
      stopCamera();
      body.replaceChildren(notice("The camera is off", error.message));
    });
  });
  let live;

  function stopCamera() {
    live?.abort();
    live = undefined;
    camera.textContent = "Use the camera";
    body.replaceChildren(invitation());
  }

  body.append(photo ? await photoView(photo) : invitation());
  return [heading("Identify", make("div.buttons", {}, choose, camera, file)), body];
}

function invitation() {
  const words =
    "See who is in it, and name any face. It is kept only as the crop of a face that you name.";
  return make("div.drop", {}, notice("Drop a photo here", words));
}

async function photoView(file) {
  const marked = new MarkedPicture();
  const hint = make("p.quiet");

  async function identify(picked) {
    const { faces } = await upload("api/identify", { file });
    const views = faces.map((face, place) => ({
      ...described(face),
      tools: () => [nameForm("Enrol", (name) => enrolAndShow(place, name))],
    }));
    marked.setFaces(views, faces.length === 1 ? 0 : picked);
    hint.textContent =
      HINTS[faces.length] ?? `${counted(faces.length, "face")}. Pick one to name it.`;
  }

  async function enrolAndShow(place, name) {
    const outcome = await enrol(file, place, name);
    if (!outcome) return;
    announce();
    await identify(place);
    if (outcome.status === "added") say(`Enrolled face ${place + 1} as ${outcome.name}.`);
    else say("This face was enrolled already, so nothing has changed.");
  }

  try {
    const { image, size } = await pictureOfFile(file);
    marked.setPicture(image, size);
    await identify();
  } catch (error) {
    photo = undefined;
    return make("div.drop", {}, notice("This photo cannot be used", sentence(error.message)));
  }
  marked.panel.prepend(hint);
  return marked.element;
}

/** Resolves to what became of the face, or to false if the user thinks again. */
async function enrol(file, place, name, force = false) {
  try {
    const [outcome] = await upload("api/enroll", { name, files: file, face: place + 1, force });
    return outcome;
  } catch (error) {
    const cause = error.message.replace(`${file.name ?? "blob"}: `, "");
    const doubt = sentence(cause.replace(FORCE_ADVICE, ""));
    if (!FORCE_ADVICE.test(cause)) throw new Error(`Nothing was enrolled. ${doubt}`);
    const options = { verb: "Enrol anyway", danger: true };
    const insists = await ask(`Is this really ${name}?`, options, make("p", {}, doubt));
    return insists && enrol(file, place, name, true);
  }
}

function described({ box, name, score, threshold, reason }) {
  if (!name) {
    const cause = reason ?? (score === null ? "nobody is enrolled yet" : "like nobody enrolled");
    return { box, label: "Unknown", look: "unknown", detail: make("small", {}, sentence(cause)) };
  }
  const lead = Math.max(0, (score - threshold) / (1 - threshold)) || 0;
  const [least, strength] = STRENGTHS.find(([from]) => lead >= from);
  const meter = make("meter", { value: score, ariaLabel: "Score" });
  const detail = make("small", {}, meter, `${strength}, ${score.toFixed(2)}`);
  return { box, label: name, look: least ? "sure" : "unsure", detail };
}

/** A face is named on a still, since a live list changes under the user's hands. */
async function showCamera(body, signal) {
  body.replaceChildren(loading());
  const video = await openCamera(signal);
  if (!video) return;
  const marked = new MarkedPicture();
  const take = async () => choosePhoto(await snapshot(video));
  marked.element.classList.add("live");
  marked.setPicture(video, [video.videoWidth, video.videoHeight]);
  marked.panel.prepend(button("Take a photo to name someone", take, { look: "primary" }));
  body.replaceChildren(marked.element);
  while (!signal.aborted) {
    const { faces } = await upload("api/identify", { file: await snapshot(video) });
    marked.setFaces(faces.map(described));
    await pause(MILLISECONDS_BETWEEN_FRAMES);
  }
}
