// The life of what is on the screen. A view's signal aborts when the next view replaces it.

let controller = new AbortController();

export const currentView = () => controller.signal;

export function nextView() {
  controller.abort();
  controller = new AbortController();
  return controller.signal;
}

/** Builds the present screen afresh. */
export const reload = () => dispatchEvent(new Event("hashchange"));
