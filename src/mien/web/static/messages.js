// Telling the user what happened, or why it did not.

import { byId, make } from "./dom.js";
import { reload } from "./view.js";

const SECONDS_SHOWN = 12;
const OUTDATED = [404, 409];
let timer;

export const dismiss = () => byId("message").replaceChildren();

/** Shows a message with any buttons. A failure stays until it is dismissed or replaced. */
export function say(text, { buttons = [], failed = false } = {}) {
  const close = make("button.plain", { ariaLabel: "Dismiss", onclick: dismiss }, "×");
  const toast = make(failed ? "div.toast.failed" : "div.toast", {}, make("p", {}, text));
  toast.append(...buttons, close);
  byId("message").replaceChildren(toast);
  clearTimeout(timer);
  if (!failed) timer = setTimeout(dismiss, SECONDS_SHOWN * 1000);
}

export function complain(error) {
  const onclick = () => {
    dismiss();
    reload();
  };
  const buttons = OUTDATED.includes(error.status) ? [make("button", { onclick }, "Refresh")] : [];
  say(error.message, { buttons, failed: true });
}

/** An event handler that shows its failure, and does not start again while it runs. */
export function action(work) {
  let isRunning = false;
  return async (event) => {
    event?.preventDefault();
    if (isRunning) return;
    isRunning = true;
    try {
      await work(event);
    } catch (error) {
      complain(error);
    } finally {
      isRunning = false;
    }
  };
}
