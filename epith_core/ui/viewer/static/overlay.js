// The canvas over the image: the layers, Python's marks, the ruler, and previews of strokes not yet in the layers.

/** @import { Viewer } from "./viewer.js" */

import { contextOf, element, fitCanvas, setState } from "./dom.js";
import { boxAround, placeTiles, toScreen } from "./geometry.js";
import { Marks } from "./marks.js";
import { tools } from "./registry.js";
import { preferences } from "./storage.js";

const PREVIEW_OPACITY = 0.45;

export class Overlay {
  canvas = element("canvas", { class: "ev-overlay" });
  marks = new Marks();
  hidden = false;
  #context = contextOf(this.canvas);
  #frame = 0;

  /** @param {Viewer} viewer */
  constructor(viewer) {
    this.viewer = viewer;
  }

  /** Tiles that are now needed are asked for at once, and not only in the next frame. */
  refresh() {
    const { onStage, stage, root } = this.viewer;
    onStage?.layers.aim(stage.view);
    onStage?.layers.load();
    if (onStage?.layers.isWaiting) setState(root, "overlays", "loading");
    this.drawSoon();
  }

  drawSoon() {
    this.#frame ||= requestAnimationFrame(() => this.draw());
  }

  draw() {
    cancelAnimationFrame(this.#frame);
    this.#frame = 0;
    const { stage, root, pointer, onStage: image } = this.viewer;
    const [context, { view }] = [this.#context, stage];
    fitCanvas(this.canvas, stage.size);
    context.reset();
    if (!image) return;
    const { layers } = image;
    layers.aim(view);
    Object.assign(context, { globalAlpha: preferences.opacity, imageSmoothingEnabled: stage.smooths });
    const place = placeTiles(context, view, stage.size);
    for (const tiles of layers.shown.values()) tiles.draw(context, place);
    if (!layers.isWaiting) layers.merging = [];

    context.setTransform(new DOMMatrix().scale(devicePixelRatio).multiply(toScreen(view, stage.size)));
    context.lineCap = context.lineJoin = "round";
    if (!this.hidden) this.marks.draw(context, boxAround(stage.corners), view);
    context.globalAlpha = PREVIEW_OPACITY;
    const queued = [...image.asked, ...image.unsent].map((entry) => entry.preview);
    for (const preview of [...layers.merging, ...queued, pointer.preview]) {
      if (preview) drawPreview(context, preview, view.scale);
    }
    context.globalAlpha = 1;
    for (const tool of tools) tool.draw?.(context, image);
    layers.load();
    setState(root, "tiles", stage.isComplete ? "ready" : "loading");
    setState(root, "overlays", layers.isWaiting ? "loading" : "ready");
    this.viewer.sight.drawn(image);
  }
}

/** @param {CanvasRenderingContext2D} context @param {Preview} preview @param {number} scale */
function drawPreview(context, { points, radius, colour }, scale) {
  context.strokeStyle = colour;
  context.lineWidth = radius ? 2 * radius : 3 / scale;
  context.beginPath();
  // A line of no length would not be drawn.
  context.moveTo(points[0][0] + 0.05 / scale, points[0][1]);
  for (const [x, y] of points) context.lineTo(x, y);
  if (!radius) context.closePath();
  context.stroke();
}
