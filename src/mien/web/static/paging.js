// Long lists, which come a page at a time and never rebuild what is already shown.

import { make } from "./dom.js";
import { action } from "./messages.js";

const NEAR = { rootMargin: "300px" };

/**
 * A button that adds the page after `first`, and hides at the end of the list. Given a `signal`,
 * it presses itself whenever it comes near the screen.
 */
export function more(first, { load, add, label = "More", signal }) {
  const element = make("button.more", { type: "button" }, label);
  const observer = new IntersectionObserver((entries) => {
    if (entries.at(-1).isIntersecting) element.click();
  }, NEAR);
  let after;

  function take({ items, next }) {
    const added = add(items);
    after = next;
    if (!next && document.activeElement === element) added[0]?.focus({ preventScroll: true });
    element.hidden = !next;
    // Observing anew tells whether the button is still in sight.
    observer.disconnect();
    if (next && signal && !signal.aborted) observer.observe(element);
  }

  element.onclick = action(async () => take(await load(after)));
  signal?.addEventListener("abort", () => observer.disconnect());
  take(first);
  return element;
}
