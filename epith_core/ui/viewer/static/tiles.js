// One layer's tiles, which the server draws. An outdated tile stays on screen until its successor is here.

import { TILE_SIDE, tilesIn } from "./stage.js";

const KEPT_TILES = 120;
const FALLBACK_LEVELS = 6;
const RETRY_MS = 1000;

export class LayerTiles {
  /** By "level,column,row": {level, box, bitmap, loaded, fresh, loading, changes}. Least recently seen first. */
  #tiles = new Map();
  #source = null;
  #inView = [];

  constructor(image) {
    this.image = image;
  }

  /** The tiles in view that have to be fetched, or are on their way. */
  get waiting() {
    return this.#inView.filter((tile) => !tile.fresh);
  }

  /** An address with {tile} in it. */
  setSource(source) {
    if (source !== this.#source) this.outdate();
    this.#source = source;
  }

  /** Within a box of image pixels, or everywhere. */
  outdate(box) {
    for (const tile of this.#tiles.values()) {
      const margin = 2 * this.#cell(tile.level);
      if (box && !overlap(tile.box, box, margin)) continue;
      tile.fresh = false;
      tile.changes += 1;
    }
  }

  close() {
    for (const tile of this.#tiles.values()) tile.bitmap?.close();
    this.#tiles.clear();
  }

  /** `toScreen` turns a box of image pixels into x, y, width and height on the canvas. */
  draw(context, level, visible, toScreen) {
    const side = TILE_SIDE * this.#cell(level);
    this.#inView = tilesIn(this.image, this.#cell(level), visible).map(([column, row]) => {
      const tile = this.#touch(level, column, row, side);
      for (const shown of tile.loaded ? [tile] : this.#standIns(level, column, row)) {
        if (shown.bitmap) this.#paint(context, shown, shown.level > level ? tile.box : shown.box, toScreen);
      }
      return tile;
    });
    for (const [key, tile] of this.#tiles) {
      if (this.#tiles.size <= KEPT_TILES) break;
      tile.bitmap?.close();
      this.#tiles.delete(key);
    }
  }

  async load(tile) {
    const { changes } = tile;
    tile.loading = true;
    try {
      const response = await fetch(this.#source.replace("{tile}", tile.key));
      if (!response.ok) throw new Error(response.statusText);
      const bitmap = response.status === 204 ? null : await createImageBitmap(await response.blob());
      tile.bitmap?.close();
      Object.assign(tile, { bitmap, loaded: true, fresh: changes === tile.changes });
    } catch {
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
    tile.loading = false;
  }

  #cell(level) {
    return this.image.maskDownsample * 2 ** level;
  }

  #touch(level, column, row, side) {
    const key = `${level},${column},${row}`;
    const box = [column * side, row * side, (column + 1) * side, (row + 1) * side];
    const tile = this.#tiles.get(key) ?? { key, level, box, changes: 0 };
    this.#tiles.delete(key);
    this.#tiles.set(key, tile);
    return tile;
  }

  #standIns(level, column, row) {
    for (let up = 1; up <= FALLBACK_LEVELS; up++) {
      const coarser = this.#tiles.get(`${level + up},${column >> up},${row >> up}`);
      if (coarser?.loaded) return [coarser];
    }
    const finer = [0, 1, 2, 3].map((part) => `${level - 1},${column * 2 + (part & 1)},${row * 2 + (part >> 1)}`);
    return finer.map((key) => this.#tiles.get(key)).filter(Boolean);
  }

  #paint(context, { bitmap, box, level }, part, toScreen) {
    const cell = this.#cell(level);
    const [left, top] = part;
    const right = Math.min(part[2], box[0] + bitmap.width * cell);
    const bottom = Math.min(part[3], box[1] + bitmap.height * cell);
    const source = [left - box[0], top - box[1], right - left, bottom - top].map((length) => length / cell);
    context.drawImage(bitmap, ...source, ...toScreen([left, top, right, bottom]));
  }
}

export function overlap(first, second, margin = 0) {
  return [0, 1].every((axis) => first[axis] - margin < second[axis + 2] && second[axis] - margin < first[axis + 2]);
}
