// The canvas over the image: the layers, Python's shapes, and previews of strokes that are not yet in the layers.

import { element, preferences, setState } from "./dom.js";
import { isAvailable, layers } from "./registry.js";
import { Shapes } from "./shapes.js";
import { tilesIn } from "./stage.js";
import { LayerTiles } from "./tiles.js";

const LEVELS = { finest: -6, coarsest: 9 };
const PARALLEL_LOADS = 2;
const PREVIEW_OPACITY = 0.45;

export const isOn = (layer) => preferences.layers[layer.name] ?? layer.on;

function levelFor(image, scale) {
  return Math.min(LEVELS.coarsest, Math.max(LEVELS.finest, Math.round(-Math.log2(scale * image.maskDownsample))));
}

export class Overlay {
  canvas = element("canvas", { class: "ev-overlay" });
  shapes = new Shapes();
  hidden = false;
  #merging = [];
  #context = this.canvas.getContext("2d");
  #tiles = new Map();
  #shown = [];
  #loads = 0;
  #frame = 0;

  constructor(viewer) {
    this.viewer = viewer;
  }

  clear() {
    this.#tiles.forEach((tiles) => tiles.close());
    this.#tiles.clear();
    this.#shown = [];
    this.#merging = [];
    this.#context.reset();
  }

  /** Keep a saved stroke's preview until the tiles have it. */
  merge(stroke) {
    this.#merging.push(stroke);
    if (!this.#isWaiting) this.drawSoon();
  }

  /** The draft has changed within this box of image pixels, or anywhere. */
  outdate(box) {
    for (const [layer, tiles] of this.#tiles) if (layer.followsDraft) tiles.outdate(box);
    if (box) this.#load();
    else this.draw();
  }

  drawSoon() {
    this.#frame ||= requestAnimationFrame(() => this.draw());
  }

  draw() {
    cancelAnimationFrame(this.#frame);
    this.#frame = 0;
    const { stage, root } = this.viewer;
    if (!stage.isOpen) return;
    const [width, height] = stage.size.map((side) => Math.round(side * devicePixelRatio));
    if (this.canvas.width !== width || this.canvas.height !== height) Object.assign(this.canvas, { width, height });
    const [context, visible, { scale }] = [this.#context, stage.visibleBox(), stage.view];
    context.reset();
    this.#drawLayers(visible, scale);
    if (!this.#isWaiting) this.#merging = [];

    const zoom = scale * devicePixelRatio;
    context.setTransform(zoom, 0, 0, zoom, -visible[0] * zoom, -visible[1] * zoom);
    context.lineCap = context.lineJoin = "round";
    if (!this.hidden) this.shapes.draw(context, visible, scale);
    context.globalAlpha = PREVIEW_OPACITY;
    for (const stroke of [...this.#merging, ...this.viewer.unsent, this.viewer.pointer.preview]) {
      if (stroke?.colour) drawPreview(context, stroke, scale);
    }
    this.#load();
    if (!this.#isWaiting) setState(root, "overlays", "ready");
  }

  get #isWaiting() {
    return this.#shown.some((tiles) => tiles.waiting.length);
  }

  /** The addresses of the prediction's tiles that another image will open with. The browser may keep those. */
  firstTiles({ image, shown }) {
    if (shown.prediction_id === null) return [];
    const source = this.#source(layers.find((layer) => layer.name === "prediction"), shown);
    const level = levelFor(image, this.viewer.stage.fitOf(image));
    const places = tilesIn(image, image.maskDownsample * 2 ** level, [0, 0, image.width, image.height]);
    return places.map((place) => source.replace("{tile}", [level, ...place]));
  }

  #source(layer, shown) {
    const { viewer } = this;
    const query = { shown: JSON.stringify(shown), ...(layer.fillable && preferences.filled && { filled: 1 }), ...layer.query?.(viewer) };
    return `${viewer.data.routes}${layer.route ?? `/layers/${layer.name}`}/{tile}.png?${viewer.query(query)}`;
  }

  #drawLayers(visible, scale) {
    const { viewer } = this;
    const { image } = viewer.data;
    const level = levelFor(image, scale);
    const toScreen = (box) => {
      // Whole pixels, or translucent tiles would show their seams.
      const [left, top, right, bottom] = box.map((edge, side) => Math.round((edge - visible[side % 2]) * scale * devicePixelRatio));
      return [left, top, right - left, bottom - top];
    };
    Object.assign(this.#context, { globalAlpha: preferences.opacity, imageSmoothingEnabled: viewer.stage.smooths });
    const isShown = (layer) => !this.hidden && isOn(layer) && isAvailable(layer, viewer) && !(layer.followsDraft && viewer.isBlank);
    this.#shown = layers.filter(isShown).map((layer) => {
      if (!this.#tiles.has(layer)) this.#tiles.set(layer, new LayerTiles(image));
      const tiles = this.#tiles.get(layer);
      tiles.setSource(this.#source(layer, viewer.shown));
      tiles.draw(this.#context, level, visible, toScreen);
      return tiles;
    });
  }

  #load() {
    if (this.#isWaiting) setState(this.viewer.root, "overlays", "loading");
    for (const tiles of this.#shown.toReversed()) {
      for (const tile of tiles.waiting) {
        if (this.#loads >= PARALLEL_LOADS) return;
        if (tile.loading || tile.fresh) continue;
        this.#loads += 1;
        const replaces = tile.loaded;
        tiles.load(tile).then(() => {
          this.#loads -= 1;
          this.#load();
          // The tiles of one stroke appear together, in one frame.
          if (!replaces || !this.#isWaiting || this.#merging.length !== 1) this.drawSoon();
        });
      }
    }
  }
}

function drawPreview(context, { gesture: { points, radius, box }, colour }, scale) {
  context.strokeStyle = colour;
  context.beginPath();
  if (box) {
    context.lineWidth = 3 / scale;
    context.rect(box[0], box[1], box[2] - box[0], box[3] - box[1]);
  } else {
    context.lineWidth = 2 * radius;
    // A line of no length would not be drawn.
    context.moveTo(points[0][0] + 0.05 / scale, points[0][1]);
    for (const [x, y] of points) context.lineTo(x, y);
  }
  context.stroke();
}
