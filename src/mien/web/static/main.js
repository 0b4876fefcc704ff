// Showing the screen that the address names, and what all screens have in common.

import { get } from "./api.js";
import { watch } from "./corrections.js";
import { make } from "./dom.js";
import { listenToKeys } from "./keys.js";
import { showApi } from "./screens/api.js";
import { choosePhoto, showIdentify } from "./screens/identify.js";
import { showPeople } from "./screens/people.js";
import { showPerson } from "./screens/person.js";
import { showReview } from "./screens/review.js";
import { showScan } from "./screens/scan.js";
import { nextView, reload } from "./view.js";
import { button, loading, notice } from "./widgets.js";
import { number } from "./words.js";

// Each resolves to its content, given its view's signal and the rest of the address.
const SCREENS = new Map([
  ["identify", showIdentify],
  ["people", showPeople],
  ["person", showPerson],
  ["review", showReview],
  ["groups", showReview],
  ["scan", showScan],
  ["api", showApi],
]);
const TABS = { person: "people", groups: "review" };
const main = document.querySelector("main");
const places = new Map();
let address;

async function route() {
  const [asked, ...rest] = location.hash.slice(1).split("/");
  const first = location.pathname.endsWith("/docs") ? "api" : "identify";
  const name = SCREENS.has(asked) ? asked : first;
  const signal = nextView();
  const hadFocus = main.contains(document.activeElement);
  places.set(address, scrollY);
  address = location.hash;
  for (const tab of document.querySelectorAll("header a")) {
    tab.ariaCurrent = tab.hash === `#${TABS[name] ?? name}` ? "page" : null;
  }
  main.ariaBusy = true;
  main.replaceChildren(loading());
  const content = await SCREENS.get(name)(signal, ...rest).catch(failure);
  if (signal.aborted) return;
  main.replaceChildren(...content.filter(Boolean));
  main.ariaBusy = false;
  scrollTo(0, places.get(address) ?? 0);
  if (hadFocus) (main.querySelector("[aria-current]") ?? main).focus({ preventScroll: true });
  showCounts();
}

const failure = (error) => [
  notice("This screen cannot be shown", error.message),
  make("p.centred", {}, button("Try again", reload)),
];

async function showCounts() {
  const counts = await get("api/library/counts").catch(() => ({}));
  for (const badge of document.querySelectorAll("[data-count]")) {
    const total = badge.dataset.count.split(" ").reduce((sum, key) => sum + counts[key], 0);
    badge.textContent = total ? number(total) : "";
  }
}

function acceptDrops() {
  const highlight = (isOver) => document.body.classList.toggle("dropping", isOver);
  // A picture of the page itself would otherwise count as a dropped file.
  document.ondragstart = ({ target }) => target.tagName !== "IMG";
  document.ondragleave = () => highlight(false);
  document.ondragover = (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    highlight(true);
  };
  document.ondrop = (event) => {
    const [file] = event.dataTransfer.files;
    highlight(false);
    if (!file) return;
    event.preventDefault();
    choosePhoto(file);
  };
}

/** The second click would land on whatever has taken the place of the first one's button. */
function ignoreDoubleClicks(event) {
  if (event.detail < 2 || !event.target.closest("button:not(.repeats)")) return;
  event.preventDefault();
  event.stopPropagation();
}

addEventListener("click", ignoreDoubleClicks, { capture: true });
addEventListener("hashchange", route);
watch("change", undefined, showCounts);
acceptDrops();
listenToKeys();
route();
