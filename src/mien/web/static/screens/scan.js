// Scan: reading the server's photo folders, and how far that has come.

import { get, post } from "../api.js";
import { announce } from "../corrections.js";
import { make, pause } from "../dom.js";
import { complain } from "../messages.js";
import { button, heading, notice } from "../widgets.js";
import { counted, number } from "../words.js";

const MILLISECONDS_BETWEEN_LOOKS = 400;
const RUNNING = ["looking", "reading", "grouping"];
const STAGES = {
  idle: () => "Only new and changed files are read, and none is altered.",
  looking: () => "Looking for new and changed files…",
  reading: ({ done, total }) => `Reading file ${number(done)} of ${number(total)}…`,
  grouping: () => "Grouping the faces…",
  done: ({ photos, faces }) =>
    `The scan is done: ${counted(faces, "face")} in ${counted(photos, "file")}.`,
  stopped: () => "The scan was stopped. The next one goes on from what it has stored.",
  failed: () => "The scan failed.",
};

export async function showScan(signal) {
  const first = await get("api/scan");
  if (!first.folders.length) {
    const command = make("code", {}, "mien serve -g FILE --photos DIR");
    return [
      heading("Scan"),
      notice("No folder was given", "To scan from here, start the server as ", command, "."),
    ];
  }
  const words = make("p", { ariaLive: "polite" });
  const bar = make("progress", { ariaLabel: "Files read" });
  const failures = make("div");
  const review = make("a.button", { href: "#review" }, "Review the faces");
  const toggle = button("", async () => {
    if (isRunning) await post("api/scan/stop");
    else follow(await post("api/scan/start")).catch(complain);
  });
  let isRunning;

  function show(status) {
    isRunning = RUNNING.includes(status.stage);
    words.textContent = STAGES[status.stage](status);
    toggle.textContent = isRunning ? "Stop" : "Scan now";
    toggle.classList.toggle("primary", !isRunning);
    bar.hidden = !isRunning;
    review.hidden = status.stage !== "done";
    if (status.stage === "reading") bar.value = status.done / status.total;
    else bar.removeAttribute("value");
    failures.replaceChildren(...failureList(status));
  }

  async function follow(status) {
    show(status);
    while (isRunning && !signal.aborted) {
      await pause(MILLISECONDS_BETWEEN_LOOKS);
      show(await get("api/scan"));
      if (!isRunning) announce();
    }
  }

  follow(first).catch(complain);
  const folders = make("ul.folders", {}, ...first.folders.map((folder) => make("li", {}, folder)));
  const buttons = make("div.buttons", {}, toggle, review);
  return [
    heading("Scan"),
    make("section.sheet", {}, make("h2", {}, "Folders"), folders, words, bar, buttons, failures),
  ];
}

function failureList({ unreadable, failures }) {
  const title = unreadable && make("h2", {}, `${counted(unreadable, "file")} could not be read`);
  const lines = failures.map((failure) => make("li", {}, failure));
  return lines.length ? [title, make("ul.failures", {}, ...lines)].filter(Boolean) : [];
}
