// The layers of one image: which are on, and fetching their tiles.

/** @import { OpenImage } from "./open-image.js" */
/** @import { Layer } from "./registry.js" */

import { boxAround, cornersInView } from "./geometry.js";
import { layers } from "./registry.js";
import { preferences } from "./storage.js";
import { LayerTiles } from "./tiles.js";

const LEVELS = { finest: -6, coarsest: 9 };
const PARALLEL_LOADS = 2;

/** @param {Layer} layer */
export const isOn = (layer) => preferences.layers[layer.name] ?? layer.on;

/** What decides a layer's pixels, beside the scene. @param {Layer} layer @param {OpenImage} image */
export const optionsOf = (layer, image) => ({
  ...(layer.fillable && preferences.filled && { filled: "1" }),
  ...layer.query?.(image),
});

export class Layers {
  /** The previews of saved strokes that the tiles do not have yet. @type {Preview[]} */
  merging = [];
  /** By name, bottom first. @type {Map<string, LayerTiles>} */
  shown = new Map();
  level = 0;
  /** @type {Map<Layer, LayerTiles>} */
  #tiles = new Map();
  #loads = 0;
  #image;

  /** @param {OpenImage} image */
  constructor(image) {
    this.#image = image;
  }

  get isWaiting() {
    return [...this.shown.values()].some((tiles) => tiles.waiting.length);
  }

  /** Whether a layer is on, with every tile in view. @param {string} name */
  has(name) {
    return this.shown.get(name)?.waiting.length === 0;
  }

  /** Work out which tiles a view needs. @param {View} view */
  aim(view) {
    const { viewer, known } = this.#image;
    const wanted = Math.round(-Math.log2(view.scale * known.image.mask_downsample));
    this.level = Math.min(LEVELS.coarsest, Math.max(LEVELS.finest, wanted));
    const visible = boxAround(cornersInView(view, viewer.stage.size));
    this.shown.clear();
    for (const layer of viewer.overlay.hidden ? [] : layers) {
      if (!isOn(layer) || !layer.exists(this.#image)) continue;
      const tiles = this.#tiles.get(layer) ?? new LayerTiles(known.image);
      tiles.aim(this.#source(layer), this.level, visible);
      this.#tiles.set(layer, tiles);
      this.shown.set(layer.name, tiles);
    }
  }

  /** Fetch the tiles of a view that is not on screen yet. @param {View} view */
  async prepare(view) {
    if (this.#image.viewer.current === this.#image) return;
    this.aim(view);
    for (const [name, tiles] of this.shown) {
      // A lesson's preview would hold the server up for seconds.
      for (const tile of name === "taught" ? [] : tiles.waiting) {
        if (!tile.fresh && !tile.loading) await tiles.load(tile).then(() => this.#arrived());
      }
    }
  }

  /** Fetch what the view on screen lacks, the top layer first. */
  load() {
    for (const tiles of [...this.shown.values()].toReversed()) {
      for (const tile of tiles.waiting) {
        if (this.#loads >= PARALLEL_LOADS) return;
        if (tile.loading) continue;
        this.#loads += 1;
        tiles.load(tile).then(() => {
          this.#loads -= 1;
          this.#arrived();
        });
      }
    }
  }

  /**
   * The draft has changed within this box of image pixels, or anywhere.
   * @param {Box | null} box @param {Repaint | null} repaint
   */
  outdate(box, repaint) {
    for (const [layer, tiles] of this.#tiles) {
      const wereFresh = layer.followsDraft ? tiles.outdate(box) : [];
      if (box && repaint?.filled === preferences.filled && layer.name === "truth")
        tiles.repaint(wereFresh, repaint).then(() => this.#arrived());
    }
  }

  close() {
    for (const tiles of this.#tiles.values()) tiles.close();
  }

  #arrived() {
    const { current, overlay } = this.#image.viewer;
    if (current !== this.#image) return;
    this.load();
    overlay.drawSoon();
  }

  /** @param {Layer} layer */
  #source(layer) {
    const query = new URLSearchParams({
      shown: JSON.stringify({ ...this.#image.shown, ...layer.ignores }),
      ...optionsOf(layer, this.#image),
    });
    return `${this.#image.viewer.page.routes}/layers/${layer.name}/{tile}.png?${query}`;
  }
}
