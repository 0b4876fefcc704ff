// Questions that must be answered before anything else is done.

import { make } from "./dom.js";
import { currentView } from "./view.js";
import { nameField } from "./widgets.js";

/** Resolves to whether the user pressed the button of `verb`. With no verb it only informs. */
export function ask(title, { verb, danger = false }, ...content) {
  const dialog = make("dialog", { ariaLabel: title });
  const cancel = make("button", { type: "button" }, verb ? "Cancel" : "Close");
  const agree = verb && make(danger ? "button.destroy" : "button.primary", {}, verb);
  const buttons = make("div.buttons", {}, cancel, agree);
  const form = make("form", {}, make("h2", {}, title), ...content, buttons);
  dialog.append(form);
  document.body.append(dialog);
  dialog.showModal();
  if (!danger && !form.querySelector("input")) (agree || cancel).focus();
  return new Promise((resolve) => {
    const answer = (agreed) => (event) => {
      event.preventDefault();
      dialog.close();
      dialog.remove();
      resolve(agreed);
    };
    form.onsubmit = answer(true);
    cancel.onclick = answer(false);
    dialog.onclose = answer(false);
    currentView().addEventListener("abort", answer(false));
  });
}

/** Resolves to the name that was typed, or to null. */
export async function askName(title, verb, value = "") {
  const field = nameField(value);
  const answer = ask(title, { verb }, field);
  field.select();
  return (await answer) ? field.value : null;
}
