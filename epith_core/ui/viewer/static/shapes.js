// Lines and polygons from Python (see shapes.py): drawing them, and finding the one under a click.

import { overlap } from "./tiles.js";

const SMALLEST_DRAWN_PX = 4;
const SMALLEST_LABELLED_PX = 28;
const CLICK_REACH_PX = 6;

export class Shapes {
  #shapes = [];
  #probe = document.createElement("canvas").getContext("2d");

  set(shapes) {
    this.#shapes = shapes.filter((shape) => shape.points.length).map((shape) => {
      const path = new Path2D();
      let box = [Infinity, Infinity, -Infinity, -Infinity];
      for (const [x, y] of shape.points) {
        path.lineTo(x, y);
        box = [Math.min(box[0], x), Math.min(box[1], y), Math.max(box[2], x), Math.max(box[3], y)];
      }
      if (shape.closed) path.closePath();
      return { ...shape, path, box, extent: Math.max(box[2] - box[0], box[3] - box[1]) };
    });
  }

  /** The context is in image pixels. */
  draw(context, visible, scale) {
    const inView = this.#shapes.filter(({ box, extent }) => extent * scale >= SMALLEST_DRAWN_PX && overlap(box, visible, 1));
    context.lineWidth = 2 / scale;
    for (const { path, colour, filled } of inView) {
      context.strokeStyle = context.fillStyle = colour;
      context.globalAlpha = 0.3;
      if (filled) context.fill(path);
      context.globalAlpha = 1;
      context.stroke(path);
    }
    context.save();
    context.scale(1 / scale, 1 / scale);
    Object.assign(context, { font: "600 12px sans-serif", textAlign: "center", textBaseline: "middle", lineWidth: 3 });
    Object.assign(context, { strokeStyle: "#000000cc", fillStyle: "#ffffff" });
    for (const { label, box, points, closed, extent } of inView) {
      if (!label || extent * scale < SMALLEST_LABELLED_PX) continue;
      const [x, y] = closed ? [(box[0] + box[2]) / 2, (box[1] + box[3]) / 2] : points[points.length >> 1];
      context.strokeText(label, x * scale, y * scale);
      context.fillText(label, x * scale, y * scale);
    }
    context.restore();
  }

  /** A line near the point, or else the topmost polygon around it. */
  at([x, y], scale) {
    const clickable = this.#shapes.filter((shape) => shape.clickable);
    this.#probe.lineWidth = (2 * CLICK_REACH_PX) / scale;
    return (
      clickable.findLast(({ path, closed }) => !closed && this.#probe.isPointInStroke(path, x, y)) ??
      clickable.findLast(({ path, closed }) => closed && this.#probe.isPointInPath(path, x, y))
    );
  }
}
