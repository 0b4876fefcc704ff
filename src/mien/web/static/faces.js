// A grid of stored faces, which open their photos, can be selected, and follow corrections.

import { link } from "./api.js";
import { watch } from "./corrections.js";
import { crop } from "./crops.js";
import { make, retire, shown } from "./dom.js";
import { openPhoto } from "./screens/photo.js";
import { clock, day, month } from "./words.js";

const THUMBNAIL_SIDE = 400;

export class FaceGrid {
  element = make("div.faces", { role: "group", ariaLabel: "Faces" });
  #tiles = new Map();
  #faces = new WeakMap();
  #photos = new Set();
  #months = new Map();
  #options;

  /**
   * Options: the `selection` and the `signal`; `byMonth` for headings; `whole` to show each photo
   * once, in place of its faces; `keeps(name)`, whether a face that is given that name stays; and
   * `resized(by)`, which hears of faces that leave or come back.
   */
  constructor(options) {
    this.#options = options;
    this.element.classList.toggle("whole", Boolean(options.whole));
    this.element.onkeydown = (event) => this.#press(event);
    this.element.addEventListener("focusin", ({ target }) => this.#makeTabStop(target));
    for (const kind of ["name", "reject", "split", "remove"]) {
      watch(`faces/${kind}`, options.signal, (correction) => this.#follow(correction));
    }
  }

  /** Appends the faces that are not shown yet, and returns their tiles. */
  add(faces) {
    const tiles = [];
    for (const face of faces) {
      if (this.#tiles.has(face.id) || (this.#options.whole && this.#photos.has(face.photo)))
        continue;
      this.#photos.add(face.photo);
      tiles.push(this.#place(face).appendChild(this.#tile(face)));
    }
    this.#keepTabStop();
    return tiles;
  }

  tiles() {
    return [...this.#tiles.values()].filter((tile) => !tile.hidden);
  }

  #place(face) {
    if (!this.#options.byMonth) return this.element;
    const title = month(face.taken_at);
    if (!this.#months.has(title)) {
      const row = make("div.faces");
      this.element.append(make("section.month", {}, make("h2", {}, title), row));
      this.#months.set(title, row);
    }
    return this.#months.get(title);
  }

  #tile(face) {
    const { selection, whole } = this.#options;
    const image = whole ? thumbnail(face.id) : crop(face.id, "picture");
    const tick = make("span.tick");
    const time = face.time !== null && make("span.time", {}, `▶ ${clock(face.time)}`);
    const tile = make("div.face", { tabIndex: -1, "data-face": face.id }, image, tick, time);
    tile.onclick = (event) => {
      const selects = event.target === tick || event.shiftKey || event.ctrlKey || event.metaKey;
      if (selects || selection.size) selection.toggle(tile, event.shiftKey);
      else if (event.detail < 2) this.#open(tile);
    };
    this.#tiles.set(face.id, tile);
    this.#faces.set(tile, face);
    selection.offer(tile, face, face.id);
    this.#label(tile);
    return tile;
  }

  #label(tile) {
    const { id, name, confirmed, taken_at } = this.#faces.get(tile);
    const isGuess = Boolean(name) && !confirmed;
    tile.classList.toggle("guessed", isGuess);
    tile.ariaLabel = [`Face ${id}`, isGuess && "guessed", day(taken_at)].filter(Boolean).join(", ");
  }

  #open(tile) {
    const ids = this.tiles().map((each) => this.#faces.get(each).id);
    openPhoto(ids, this.#faces.get(tile).id, (last) => {
      const tiles = [this.#tiles.get(last), ...this.tiles()];
      tiles.find((each) => !each.hidden)?.focus();
    });
  }

  #follow({ faces, name, onUndo }) {
    const { keeps, resized, selection } = this.#options;
    const tiles = this.tiles().filter((tile) => this.#faces.get(tile).id in faces);
    if (!tiles.length) return;
    selection.set(tiles, false);
    if (name && keeps?.(name)) {
      const guessed = tiles.filter((tile) => !this.#faces.get(tile).confirmed);
      this.#confirm(guessed, true);
      tiles.at(-1).focus({ preventScroll: true });
      onUndo(() => this.#confirm(guessed, false));
      return;
    }
    const bringBack = retire(tiles, ".face");
    this.#keepTabStop();
    resized?.(-tiles.length);
    onUndo(() => {
      resized?.(tiles.length);
      bringBack();
    });
  }

  /** Follows a change of the name that all these faces have. */
  rename(name) {
    for (const tile of this.#tiles.values()) this.#faces.get(tile).name = name;
  }

  #confirm(tiles, confirmed) {
    for (const tile of tiles) {
      this.#faces.get(tile).confirmed = confirmed;
      this.#label(tile);
    }
  }

  /** The whole grid is one stop for the Tab key, and the arrow keys move within it. */
  #makeTabStop(tile) {
    for (const stop of this.element.querySelectorAll("[tabindex='0']")) stop.tabIndex = -1;
    if (tile) tile.tabIndex = 0;
  }

  #keepTabStop() {
    const tiles = this.tiles();
    this.#makeTabStop(tiles.find((tile) => tile.tabIndex === 0) ?? tiles[0]);
  }

  #press(event) {
    const { selection } = this.#options;
    const { key, target: tile } = event;
    const next = event.altKey ? undefined : neighbour(shown(".face", this.element), tile, key);
    if (next) {
      if (event.shiftKey) selection.set(between(this.tiles(), tile, next), true);
      next.focus();
    } else if (key === " ") selection.toggle(tile, event.shiftKey);
    else if (key === "Enter") this.#open(tile);
    else if (key === "a") selection.set(this.tiles(), true);
    else return;
    event.preventDefault();
  }
}

/** The whole photo of a face, or its crop if no file has that photo any more. */
function thumbnail(face) {
  const src = link("api/library/picture", { face, side: THUMBNAIL_SIDE });
  const onerror = ({ target }) => target.replaceWith(crop(face, "picture"));
  return make("img.picture", { loading: "lazy", src, alt: "", onerror });
}

function between(tiles, ...ends) {
  const places = ends.map((end) => tiles.indexOf(end));
  return tiles.slice(Math.min(...places), Math.max(...places) + 1);
}

/** The tile that a key moves to, if any. */
function neighbour(tiles, tile, key) {
  const place = tiles.indexOf(tile);
  const moves = {
    ArrowLeft: () => tiles[place - 1],
    ArrowRight: () => tiles[place + 1],
    ArrowUp: () => inNextRow(tile, tiles.slice(0, place).reverse()),
    ArrowDown: () => inNextRow(tile, tiles.slice(place + 1)),
    Home: () => tiles[0],
    End: () => tiles.at(-1),
  };
  return moves[key]?.();
}

function inNextRow(tile, others) {
  const where = (element) => element.getBoundingClientRect();
  const { top, left } = where(tile);
  const first = others.find((other) => where(other).top !== top);
  const row = first ? others.filter((other) => where(other).top === where(first).top) : [];
  const distance = (other) => Math.abs(where(other).left - left);
  return row.sort((a, b) => distance(a) - distance(b))[0];
}
