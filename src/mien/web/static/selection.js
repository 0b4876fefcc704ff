// Choosing several things, singly or by range, and the bar that shows them with what can be done.

import { crop } from "./crops.js";
import { byId, make, shown } from "./dom.js";
import { button } from "./widgets.js";
import { counted } from "./words.js";

const MOST_PICTURES = 6;

export class Selection {
  #items = new WeakMap();
  #chosen = new Set();
  #anchor;
  #bar;
  #summary = make("div.summary");

  /** `tools` are the buttons for the selected things, which match `selector` and are each a `noun`. */
  constructor({ noun, selector, signal }, tools) {
    this.noun = noun;
    this.selector = selector;
    const clear = button("Deselect", () => this.clear(), { look: "plain", key: "Escape" });
    const buttons = make("div.buttons", {}, ...tools(() => this.values()), clear);
    const label = { role: "toolbar", ariaLabel: `Selected ${noun}s`, hidden: true };
    this.#bar = make("div.bar", label, this.#summary, buttons);
    if (!signal.aborted) byId("bars").append(this.#bar);
    signal.addEventListener("abort", () => this.#bar.remove());
  }

  /** Lets `element` be chosen. `box` shows that it is, and `face` stands for it in the bar. */
  offer(element, value, face, box = element) {
    this.#items.set(element, { value, face, box });
    Object.assign(box, { role: "checkbox", ariaChecked: "false" });
  }

  get size() {
    return this.#chosen.size;
  }

  /** In the order of the screen. */
  values() {
    const chosen = shown(this.selector).filter((element) => this.#chosen.has(element));
    return chosen.map((element) => this.#items.get(element).value);
  }

  /** With `asRange`, chooses all from the last one that was toggled. */
  toggle(element, asRange = false) {
    const all = shown(this.selector);
    const [first, last] = [all.indexOf(this.#anchor), all.indexOf(element)].sort((a, b) => a - b);
    if (asRange && first >= 0) this.set(all.slice(first, last + 1), true);
    else this.set([element], !this.#chosen.has(element));
    this.#anchor = element;
  }

  set(elements, isChosen) {
    for (const element of elements) {
      this.#chosen[isChosen ? "add" : "delete"](element);
      this.#items.get(element).box.ariaChecked = isChosen;
    }
    const latest = [...this.#chosen].slice(-MOST_PICTURES).map((each) => this.#items.get(each));
    const pictures = latest.map(({ face }) => crop(face));
    const count = make("strong", {}, `${counted(this.size, this.noun)} selected`);
    this.#summary.replaceChildren(...pictures, count);
    this.#bar.hidden = !this.size;
  }

  clear() {
    if (this.#bar.contains(document.activeElement)) this.#anchor?.focus({ preventScroll: true });
    this.set([...this.#chosen], false);
    this.#anchor = undefined;
  }
}
