// The tiles that an image opens with, fetched ahead, so that it is on screen in the frame after the key.

import { contextOf, fitCanvas } from "./dom.js";
import { boxAround, cornersInView, placeTiles, TILE_SIDE, tilesIn } from "./geometry.js";

/** @param {ImageFacts} image */
export const topLevel = ({ width, height }) => Math.max(0, Math.ceil(Math.log2(Math.max(width, height) / TILE_SIDE)));

/**
 * The fewest device pixels to a tile's pixel. On a slide, where one pans a lot, fewer tiles matter more.
 * @param {ImageFacts} image
 */
export const leastRatio = (image) => (image.is_slide ? 0.65 : 0.5);

/** @param {string} routes @param {ImageFacts} image @param {number[]} tile Level, column and row. */
export const tileUrl = (routes, image, tile) =>
  `${routes}/images/${image.id}/tiles/${tile}.jpg?v=${image.content_hash.slice(0, 16)}`;

export class Poster {
  /** @type {{bitmap: ImageBitmap, box: Box}[]} */
  #tiles = [];
  #madeFor = "";

  /** @param {string} routes @param {ImageFacts} image @param {View} view @param {Point} size */
  async load(routes, image, view, size) {
    if (this.suits(view, size)) return;
    const wanted = Math.ceil(Math.log2(leastRatio(image) / view.scale / devicePixelRatio));
    const level = Math.min(topLevel(image), Math.max(0, wanted));
    const cell = 2 ** level;
    const loading = tilesIn(image, cell, boxAround(cornersInView(view, size))).map(async ([column, row]) => {
      const response = await fetch(tileUrl(routes, image, [level, column, row]), { priority: "low" });
      const bitmap = await createImageBitmap(await response.blob());
      const [left, top] = [column * TILE_SIDE * cell, row * TILE_SIDE * cell];
      /** @type {Box} */
      const box = [left, top, left + bitmap.width * cell, top + bitmap.height * cell];
      return { bitmap, box };
    });
    // Without them the image opens all the same, only later.
    const tiles = await Promise.all(loading).catch(() => null);
    if (!tiles) return;
    this.close();
    [this.#tiles, this.#madeFor] = [tiles, JSON.stringify([view, size])];
  }

  /** @param {View} view @param {Point} size */
  suits(view, size) {
    return this.#madeFor === JSON.stringify([view, size]);
  }

  /** @param {HTMLCanvasElement} canvas @param {View} view @param {Point} size */
  draw(canvas, view, size) {
    fitCanvas(canvas, size);
    const context = contextOf(canvas);
    context.reset();
    const place = placeTiles(context, view, size);
    for (const { bitmap, box } of this.#tiles) context.drawImage(bitmap, ...place(box));
  }

  close() {
    for (const { bitmap } of this.#tiles) bitmap.close();
    [this.#tiles, this.#madeFor] = [[], ""];
  }
}
