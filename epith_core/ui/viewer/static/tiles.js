// One layer's tiles, which the server draws. An outdated tile stays on screen until its successor is here.

import { contextOf, element } from "./dom.js";
import { overlap, TILE_SIDE, tilesIn } from "./geometry.js";

const KEPT_TILES = 120;
const FALLBACK_LEVELS = 6;
/** As in overlays.py: how far a change of the mask can show. */
const MARGIN = 6;
const RETRY_MS = 1000;

/**
 * @typedef {object} Tile
 * @property {string} key
 * @property {number} level
 * @property {Box} box In image pixels.
 * @property {number} changes
 * @property {ImageBitmap | HTMLCanvasElement | null} [bitmap] Null if the tile is clear.
 * @property {boolean} [loaded]
 * @property {boolean} [fresh]
 * @property {boolean} [loading]
 */

/** @param {Tile} tile */
const release = ({ bitmap }) => bitmap instanceof ImageBitmap && bitmap.close();

export class LayerTiles {
  /** By "level,column,row", least recently seen first. @type {Map<string, Tile>} */
  #tiles = new Map();
  #source = "";
  /** @type {Tile[]} */
  #inView = [];

  /** @param {ImageFacts} image */
  constructor(image) {
    this.image = image;
  }

  /** The tiles in view that have to be fetched, or are on their way. */
  get waiting() {
    return this.#inView.filter((tile) => !tile.fresh);
  }

  /** @param {string} source An address with {tile} in it. @param {number} level @param {Box} visible */
  aim(source, level, visible) {
    if (source !== this.#source) this.outdate(null);
    this.#source = source;
    this.#inView = tilesIn(this.image, this.#cell(level), visible).map((place) => this.#touch(level, place));
    for (const [key, tile] of this.#tiles) {
      if (this.#tiles.size <= KEPT_TILES) break;
      release(tile);
      this.#tiles.delete(key);
    }
  }

  /** Within a box of image pixels, or everywhere. Returns the tiles that had been fresh. @param {Box | null} box */
  outdate(box) {
    const touched = [...this.#tiles.values()].filter(
      (tile) => !box || overlap(tile.box, box, MARGIN * this.#cell(tile.level)),
    );
    const wereFresh = touched.filter((tile) => tile.fresh);
    for (const tile of touched) Object.assign(tile, { fresh: false, changes: tile.changes + 1 });
    return wereFresh;
  }

  /**
   * Bring tiles up to date from a picture of all that changed, which saves asking for them.
   * @param {Tile[]} tiles @param {Repaint} repaint
   */
  async repaint(tiles, { level, box, png }) {
    const due = tiles.filter((tile) => tile.level === level).map((tile) => ({ tile, changes: tile.changes }));
    for (const { tile } of due) tile.loading = true;
    const bytes = Uint8Array.from(atob(png), (character) => character.charCodeAt(0));
    const part = await createImageBitmap(new Blob([bytes]));
    for (const { tile, changes } of due) {
      const [left, top] = [0, 1].map((axis) => box[axis] - tile.box[axis] / this.#cell(level));
      const context = contextOf(this.#canvasOf(tile));
      context.clearRect(left, top, part.width, part.height);
      context.drawImage(part, left, top);
      Object.assign(tile, { loading: false, fresh: changes === tile.changes });
    }
    part.close();
  }

  close() {
    this.#tiles.forEach(release);
    this.#tiles.clear();
  }

  /** @param {CanvasRenderingContext2D} context @param {(box: Box) => Box} place As from `placeTiles`. */
  draw(context, place) {
    for (const tile of this.#inView) {
      for (const shown of tile.loaded ? [tile] : this.#standIns(tile)) {
        this.#paint(context, shown, shown.level > tile.level ? tile.box : shown.box, place);
      }
    }
  }

  /** @param {Tile} tile */
  async load(tile) {
    const { changes } = tile;
    tile.loading = true;
    try {
      const response = await fetch(this.#source.replace("{tile}", tile.key));
      if (!response.ok) throw new Error(response.statusText);
      const bitmap = response.status === 204 ? null : await createImageBitmap(await response.blob());
      release(tile);
      Object.assign(tile, { bitmap, loaded: true, fresh: changes === tile.changes });
    } catch {
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
    tile.loading = false;
  }

  /** @param {number} level */
  #cell(level) {
    return this.image.mask_downsample * 2 ** level;
  }

  /** @param {Tile} tile */
  #canvasOf(tile) {
    if (tile.bitmap instanceof HTMLCanvasElement) return tile.bitmap;
    const canvas = element("canvas", { width: TILE_SIDE, height: TILE_SIDE });
    if (tile.bitmap) contextOf(canvas).drawImage(tile.bitmap, 0, 0);
    release(tile);
    tile.bitmap = canvas;
    return canvas;
  }

  /** @param {number} level @param {Point} place */
  #touch(level, [column, row]) {
    const [key, side] = [`${level},${column},${row}`, TILE_SIDE * this.#cell(level)];
    /** @type {Box} */
    const box = [column * side, row * side, (column + 1) * side, (row + 1) * side];
    const tile = this.#tiles.get(key) ?? { key, level, box, changes: 0 };
    this.#tiles.delete(key);
    this.#tiles.set(key, tile);
    return tile;
  }

  /** @param {Tile} tile */
  #standIns({ key }) {
    const [level, column, row] = key.split(",").map(Number);
    for (let up = 1; up <= FALLBACK_LEVELS; up++) {
      const coarser = this.#tiles.get(`${level + up},${column >> up},${row >> up}`);
      if (coarser?.loaded) return [coarser];
    }
    const finer = [0, 1, 2, 3].map((part) => `${level - 1},${column * 2 + (part & 1)},${row * 2 + (part >> 1)}`);
    return finer.flatMap((each) => this.#tiles.get(each) ?? []);
  }

  /** @param {CanvasRenderingContext2D} context @param {Tile} tile @param {Box} part @param {(box: Box) => Box} place */
  #paint(context, { bitmap, box, level }, part, place) {
    if (!bitmap) return;
    const cell = this.#cell(level);
    const [left, top] = part;
    const right = Math.min(part[2], box[0] + bitmap.width * cell);
    const bottom = Math.min(part[3], box[1] + bitmap.height * cell);
    const [x, y, width, height] = [left - box[0], top - box[1], right - left, bottom - top].map((side) => side / cell);
    context.drawImage(bitmap, x, y, width, height, ...place([left, top, right, bottom]));
  }
}
