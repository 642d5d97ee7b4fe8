// Lines and polygons from Python (see marks.py): drawing them, and finding the one under a click.

import { contextOf, element } from "./dom.js";
import { boxAround, overlap } from "./geometry.js";

const SMALLEST_DRAWN_PX = 4;
const SMALLEST_LABELLED_PX = 28;

/**
 * Upright and of one size, however the view is turned and zoomed. The context is in image pixels.
 * @param {CanvasRenderingContext2D} context @param {string} text @param {Point} point @param {View} view
 */
export function drawLabel(context, text, [x, y], { scale, angle }, fontPx = 12) {
  context.save();
  context.translate(x, y);
  context.rotate((-angle * Math.PI) / 180);
  context.scale(1 / scale, 1 / scale);
  Object.assign(context, { font: `600 ${fontPx}px sans-serif`, textAlign: "center", textBaseline: "middle" });
  Object.assign(context, { strokeStyle: "#000000cc", fillStyle: "#ffffff", lineWidth: fontPx / 4 });
  context.strokeText(text, 0, 0);
  context.fillText(text, 0, 0);
  context.restore();
}

export class Marks {
  /** @type {(Mark & {path: Path2D, box: Box, extent: number})[]} */
  #marks = [];
  #probe = contextOf(element("canvas"));

  get isEmpty() {
    return this.#marks.length === 0;
  }

  /** @param {Mark[]} marks */
  set(marks) {
    this.#marks = marks.map((mark) => {
      const [path, box] = [new Path2D(), boxAround(mark.points)];
      for (const [x, y] of mark.points) path.lineTo(x, y);
      if (mark.closed) path.closePath();
      return { ...mark, path, box, extent: Math.max(box[2] - box[0], box[3] - box[1]) };
    });
  }

  /** @param {CanvasRenderingContext2D} context In image pixels. @param {Box} visible @param {View} view */
  draw(context, visible, view) {
    const { scale } = view;
    const inView = this.#marks.filter(
      ({ box, extent }) => extent * scale >= SMALLEST_DRAWN_PX && overlap(box, visible, 1),
    );
    context.lineWidth = 2 / scale;
    for (const { path, colour, filled } of inView) {
      context.strokeStyle = context.fillStyle = colour;
      context.globalAlpha = 0.3;
      if (filled) context.fill(path);
      context.globalAlpha = 1;
      context.stroke(path);
    }
    for (const { label, box, extent } of inView) {
      if (!label || extent * scale < SMALLEST_LABELLED_PX) continue;
      drawLabel(context, label, [(box[0] + box[2]) / 2, (box[1] + box[3]) / 2], view);
    }
  }

  /** The topmost polygon around a point that takes clicks. @param {Point} point */
  at([x, y]) {
    return this.#marks.findLast(({ path, selects }) => selects && this.#probe.isPointInPath(path, x, y));
  }
}
