// Users' text enters the page only as text nodes and attribute values, never as markup.
const token = new URLSearchParams(location.search).get("token");
const $ = (id) => document.getElementById(id);
const link = (path, query = {}) => `${path}?${new URLSearchParams({ ...query, token })}`;
const counted = (count, word) => `${count} ${word}${count === 1 ? "" : "s"}`;
const GROUPS_AT_ONCE = 30;
const FACES_AT_ONCE = 20;

function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

async function call(path, body) {
  const isJson = body && !(body instanceof FormData);
  const response = await fetch(path, {
    method: body ? "POST" : "GET",
    headers: { Authorization: `Bearer ${token}`, ...(isJson && { "Content-Type": "application/json" }) },
    body: isJson ? JSON.stringify(body) : body,
  });
  const answer = response.status === 204 ? null : await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

function upload(path, fields) {
  const form = new FormData();
  for (const [name, value] of Object.entries(fields)) form.append(name, value);
  return call(path, form);
}

let messageTimer;
function say(text, className = "") {
  Object.assign($("message"), { textContent: text, className });
  clearTimeout(messageTimer);
  messageTimer = setTimeout(() => ($("message").textContent = ""), 6000);
}

// An event handler that shows its failure.
const action = (work) => async (event) => {
  event?.preventDefault();
  try {
    await work(event);
  } catch (error) {
    say(error.message, "error");
  }
};

// Identify

let photo;
let stream;

function showFaces(faces, width, height) {
  const label = (face) => face.name ?? "unknown";
  const box = (face) => {
    const [x1, y1, x2, y2] = face.box.map((value, i) => (100 * value) / (i % 2 ? height : width));
    const element = make("div", { className: face.name ? "box named" : "box" }, make("span", {}, label(face)));
    Object.assign(element.style, { left: `${x1}%`, top: `${y1}%`, width: `${x2 - x1}%`, height: `${y2 - y1}%` });
    return element;
  };
  const line = (face) => {
    const detail = face.reason ?? (face.score === null ? "nobody is enrolled" : `score ${face.score.toFixed(2)}`);
    return make("li", {}, label(face), " ", make("span", { className: "quiet" }, detail));
  };
  $("boxes").replaceChildren(...(width ? faces.map(box) : []));
  $("faces").replaceChildren(...(faces.length ? faces.map(line) : [make("li", {}, "No face found.")]));
  $("enrol").hidden = !faces.length;
}

async function identify(file) {
  stopCamera();
  photo = file;
  $("faces").replaceChildren();
  $("stage").hidden = $("enrol").hidden = true;
  const { faces } = await upload("/api/identify", { file });
  if (photo !== file) return;
  URL.revokeObjectURL($("photo").src);
  $("photo").src = URL.createObjectURL(file);
  // Browsers cannot show every format that mien reads; the list of names still can be shown.
  const shown = await $("photo").decode().then(() => true, () => false);
  $("stage").hidden = !shown;
  showFaces(faces, $("photo").naturalWidth, $("photo").naturalHeight);
}

function stopCamera() {
  if (!stream) return;
  stream.getTracks().forEach((track) => track.stop());
  stream = null;
  $("camera").textContent = "Use the camera";
  $("stage").hidden = $("video").hidden = $("enrol").hidden = true;
  $("photo").hidden = false;
  $("faces").replaceChildren();
}

async function runCamera() {
  const mine = (stream = await navigator.mediaDevices.getUserMedia({ video: true }));
  const video = Object.assign($("video"), { srcObject: mine, hidden: false });
  $("camera").textContent = "Stop the camera";
  $("photo").hidden = true;
  $("stage").hidden = false;
  $("boxes").replaceChildren();
  try {
    await video.play();
    while (stream === mine) {
      const canvas = new OffscreenCanvas(video.videoWidth, video.videoHeight);
      canvas.getContext("2d").drawImage(video, 0, 0);
      const frame = await canvas.convertToBlob({ type: "image/jpeg", quality: 0.9 });
      const { faces } = await upload("/api/identify", { file: frame });
      if (stream !== mine) return;
      photo = frame;
      showFaces(faces, canvas.width, canvas.height);
      await new Promise((resume) => setTimeout(resume, 150));
    }
  } finally {
    if (stream === mine) stopCamera();
  }
}

$("file").onchange = action(({ target }) => target.files.length && identify(target.files[0]));
$("camera").onclick = action(() => (stream ? stopCamera() : runCamera()));
document.ondragover = action(() => $("drop").classList.add("over"));
document.ondragleave = () => $("drop").classList.remove("over");
document.ondrop = action(async ({ dataTransfer }) => {
  $("drop").classList.remove("over");
  location.hash = "identify";
  if (dataTransfer.files.length) await identify(dataTransfer.files[0]);
});
$("enrol").onsubmit = action(async ({ target }) => {
  const [{ name }] = await upload("/api/enroll", { name: target.elements.name.value, files: photo });
  target.reset();
  say(`Enrolled ${name}.`);
  if (!stream) await identify(photo);
});

// People

function personCard({ name, faces }) {
  const rename = action(async () => {
    const newName = prompt(`A new name for ${name}:`, name);
    if (newName && newName !== name) await call("/api/people/rename", { name, new_name: newName });
    await showPeople();
  });
  const forget = action(async () => {
    const { enrolled, scanned } = await call(link("/api/people/erasure", { name }));
    const erased = `${counted(enrolled, "enrolled face")} and ${counted(scanned, "scanned face")}`;
    if (!confirm(`Erase ${name} for good? That is ${erased}, and all that was learnt from them.`)) return;
    await call("/api/people/forget", { name });
    say(`Forgot ${name}.`);
    await showPeople();
  });
  return make(
    "article",
    { className: "person" },
    make("img", { src: link("/api/people/picture", { name }), alt: "", loading: "lazy" }),
    make("h2", {}, name),
    make("p", { className: "quiet" }, counted(faces, "face")),
    make("div", { className: "row" },
      make("button", { onclick: rename }, "Rename"),
      make("button", { onclick: forget, className: "danger" }, "Forget")),
  );
}

async function showPeople() {
  const people = await call("/api/people");
  $("no-people").hidden = people.length > 0;
  $("people-list").replaceChildren(...people.map(personCard));
  $("names").replaceChildren(...people.map(({ name }) => make("option", { value: name })));
}

// Groups

let groupsShown = GROUPS_AT_ONCE;
const chosen = (selector) => [...$("group-list").querySelectorAll(selector)].map(({ value }) => Number(value));
const chosenFaces = () => chosen(".face[aria-pressed=true]");
const chosenGroups = () => chosen("input:checked");

function enableTools() {
  $("reject").disabled = $("split").disabled = !chosenFaces().length;
  $("merge").disabled = chosenGroups().length < 2;
}

function faceButton(face) {
  const toggle = ({ currentTarget: button }) => {
    button.ariaPressed = button.ariaPressed !== "true";
    enableTools();
  };
  const picture = make("img", { src: link("/api/groups/picture", { face }), alt: `Face ${face}`, loading: "lazy" });
  return make("button", { className: "face", value: face, ariaPressed: "false", onclick: toggle }, picture);
}

function groupCard({ id, name, confirmed, faces }) {
  const field = make("input", { value: name ?? "", placeholder: "Who is this?", ariaLabel: "Name", required: true });
  field.setAttribute("list", "names");
  const save = action(async () => {
    await call("/api/groups/name", { group: id, name: field.value });
    say(`Enrolled ${field.value}.`);
    await Promise.all([showPeople(), showGroups()]);
  });
  const clear = action(async () => {
    await call("/api/groups/clear", { group: id });
    await Promise.all([showPeople(), showGroups()]);
  });
  const rest = [...faces];
  const more = make("button", {}, "More");
  const strip = make("div", { className: "row" }, more);
  more.onclick = (event) => {
    more.before(...rest.splice(0, event ? 10 * FACES_AT_ONCE : FACES_AT_ONCE).map(faceButton));
    more.hidden = !rest.length;
  };
  more.onclick();
  const state = confirmed ? ", named" : name ? ", recognised" : "";
  return make(
    "article",
    { className: "group" },
    make("form", { className: "row", onsubmit: save },
      make("input", { type: "checkbox", value: id, ariaLabel: `Choose group ${id}`, onchange: enableTools }),
      field,
      make("button", {}, name && !confirmed ? "Confirm" : "Save name"),
      make("button", { type: "button", onclick: clear, hidden: !name }, "Clear name"),
      make("span", { className: "quiet" }, `Group ${id}: ${counted(faces.length, "face")}${state}`)),
    strip,
  );
}

async function showGroups() {
  // One more than is shown tells whether there are more.
  const groups = await call(link("/api/groups", { limit: groupsShown + 1 }));
  $("no-groups").hidden = groups.length > 0;
  $("group-tools").hidden = !groups.length;
  $("more-groups").hidden = groups.length <= groupsShown;
  $("group-list").replaceChildren(...groups.slice(0, groupsShown).map(groupCard));
  enableTools();
}

const correction = (path, body) => action(() => call(path, body()).then(showGroups));
$("reject").onclick = correction("/api/groups/reject", () => ({ faces: chosenFaces() }));
$("split").onclick = correction("/api/groups/split", () => ({ faces: chosenFaces() }));
$("merge").onclick = correction("/api/groups/merge", () => ({ groups: chosenGroups() }));
$("more-groups").onclick = action(() => {
  groupsShown += GROUPS_AT_ONCE;
  return showGroups();
});

// API

async function showApi() {
  const { paths, components } = await call("/openapi.json");
  $("schema").href = link("/openapi.json");
  const describe = (path, method, { description, parameters = [], requestBody }) => {
    const [type, content] = Object.entries(requestBody?.content ?? {})[0] ?? [];
    const fields = content ? Object.keys(components.schemas[content.schema.$ref.split("/").pop()].properties) : [];
    const inputs = [
      fields.length && `Body (${type}): ${fields.join(", ")}.`,
      parameters.length && `Query: ${parameters.map(({ name }) => name).join(", ")}.`,
    ];
    return [
      make("dt", {}, `${method.toUpperCase()} ${path}`),
      make("dd", {}, description, make("div", { className: "quiet" }, inputs.filter(Boolean).join(" "))),
    ];
  };
  $("endpoints").replaceChildren(
    ...Object.entries(paths).flatMap(([path, methods]) =>
      Object.entries(methods).flatMap(([method, operation]) => describe(path, method, operation))),
  );
}

// Views

const views = {
  identify: showPeople,
  people: showPeople,
  groups: () => Promise.all([showPeople(), showGroups()]),
  api: showApi,
};

window.onhashchange = action(() => {
  const asked = location.hash.slice(1);
  const current = Object.hasOwn(views, asked) ? asked : location.pathname === "/docs" ? "api" : "identify";
  for (const view in views) {
    $(`${view}-view`).hidden = view !== current;
    document.querySelector(`nav [href="#${view}"]`).ariaCurrent = view === current ? "page" : null;
  }
  if (current !== "identify") stopCamera();
  return views[current]();
});
window.onhashchange();
