// A picture with its faces marked, beside a list of them in which one can be picked.

import { make } from "./dom.js";

const THUMBNAIL_SIDE = 96;
const MOST_ENLARGEMENT = 4;

export class MarkedPicture {
  #marks = make("div.marks");
  #list = make("ol.found", { ariaLabel: "Faces in the photo" });
  #rows = [];
  #source;
  #size;
  stage = make("div.stage");
  panel = make("div.panel", {}, this.#list);
  element = make("div.marked", {}, this.stage, this.panel);
  /** The place of the picked face in the list, or -1. */
  picked = -1;

  /** Shows an image or a video, whose faces' boxes refer to a picture of this size. */
  setPicture(source, size) {
    this.#source = source;
    this.#size = size;
    const frame = make("div.frame", {}, source, this.#marks);
    frame.style.setProperty("--ratio", size[0] / size[1]);
    frame.style.setProperty("--widest", `${size[0] * MOST_ENLARGEMENT}px`);
    this.stage.replaceChildren(frame);
  }

  /** Shows this in place of a picture. */
  setAbsent(...content) {
    this.#size = undefined;
    this.stage.replaceChildren(...content);
  }

  /**
   * Each face has a `box`, a `label`, a `look` ("sure", "unsure" or "unknown") and a `detail`.
   * It may have a `thumbnail` of its own, and `tools()` that show while it is picked.
   */
  setFaces(faces, picked = -1) {
    const hadFocus = this.element.contains(document.activeElement);
    this.#rows = faces.map((face, place) => this.#row(face, place));
    this.#marks.replaceChildren(...(this.#size ? this.#rows.map(({ mark }) => mark) : []));
    this.#list.replaceChildren(...this.#rows.map(({ item }) => item));
    this.#pick(picked);
    if (hadFocus) this.#rows[picked]?.choice.focus({ preventScroll: true });
  }

  #row(face, place) {
    const onclick = () => {
      if (place !== this.picked) this.#pick(place);
      (tools.querySelector("input") ?? choice).focus();
    };
    const badge = () => make("span.number", {}, String(place + 1));
    const tag = make("span.tag", {}, badge(), make("span.name", {}, face.label));
    const mark = make(`div.mark.${face.look}`, { onclick, title: face.label }, tag);
    if (this.#size) this.#position(mark, face.box);
    const words = make("span.words", {}, make("strong", {}, face.label), face.detail);
    const thumbnail = face.thumbnail ?? this.#cut(face.box);
    const choice = make("button.choice", { type: "button", onclick }, thumbnail, words, badge());
    const tools = make("div.tools");
    return { face, mark, choice, tools, item: make(`li.${face.look}`, {}, choice, tools) };
  }

  #pick(picked) {
    this.picked = picked;
    for (const [place, { face, mark, choice, tools }] of this.#rows.entries()) {
      const isPicked = place === picked;
      mark.classList.toggle("picked", isPicked);
      choice.ariaPressed = isPicked;
      tools.replaceChildren(...((isPicked && face.tools?.()) || []).filter(Boolean));
    }
  }

  #position(mark, box) {
    const [left, top, right, bottom] = box.map((value, i) => (100 * value) / this.#size[i % 2]);
    const shares = { left, top, width: right - left, height: bottom - top };
    for (const [side, share] of Object.entries(shares)) mark.style[side] = `${share}%`;
  }

  #cut([left, top, right, bottom]) {
    const canvas = make("canvas.crop", { width: THUMBNAIL_SIDE, height: THUMBNAIL_SIDE });
    if (!this.#size) return canvas;
    const scale = (this.#source.naturalWidth ?? this.#source.videoWidth) / this.#size[0];
    const side = Math.max(right - left, bottom - top);
    const square = [(left + right - side) / 2, (top + bottom - side) / 2, side, side];
    const region = square.map((value) => value * scale);
    canvas.getContext("2d").drawImage(this.#source, ...region, 0, 0, canvas.width, canvas.height);
    return canvas;
  }
}
