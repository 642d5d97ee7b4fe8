// What a microscope has: a ruler, a stage that turns, and objectives. None of it stores anything.

/** @import { OpenImage } from "./open-image.js" */
/** @import { Stroke, Tool } from "./registry.js" */
/** @import { Viewer } from "./viewer.js" */

import { button, element } from "./dom.js";
import { lengthText } from "./geometry.js";
import { drawLabel } from "./marks.js";
import { actions, tools } from "./registry.js";

const OBJECTIVES = [2, 4, 10, 20, 40];
const TURN_DEGREES = 15;
const SHORTEST_LINE_PX = 5;

/** The ruler's last line on each image. @type {WeakMap<OpenImage, Stroke>} */
const measured = new WeakMap();

/** @param {Stroke} stroke */
function lineOf({ points }) {
  const [start, end] = [points[0], points[points.length - 1]];
  const [across, down] = [end[0] - start[0], end[1] - start[1]];
  return { start, end, across, down, length: Math.hypot(across, down) };
}

/** @param {OpenImage} image @param {Stroke} stroke */
const isClick = (image, stroke) => lineOf(stroke).length * image.viewer.stage.view.scale < SHORTEST_LINE_PX;

/** @param {OpenImage} image @param {Stroke} stroke */
const readingOf = (image, stroke) =>
  lengthText(image.known.image, lineOf(stroke).length, (number) =>
    number.toLocaleString("en", { maximumFractionDigits: number < 10 ? 2 : number < 100 ? 1 : 0 }),
  );

/** @param {CanvasRenderingContext2D} context @param {Stroke} stroke @param {View} view @param {string} label */
function drawLine(context, stroke, view, label) {
  const { start, end, across, down, length } = lineOf(stroke);
  if (!length) return;
  // One screen pixel at right angles to the line.
  const [x, y] = [down / length / view.scale, -across / length / view.scale];
  const path = new Path2D(`M${start}L${end}`);
  for (const tip of [start, end]) path.addPath(new Path2D(`M${tip[0] - 6 * x},${tip[1] - 6 * y}l${12 * x},${12 * y}`));
  for (const [colour, width] of Object.entries({ "#000000": 4, "#ffea00": 2 })) {
    Object.assign(context, { strokeStyle: colour, lineWidth: width / view.scale });
    context.stroke(path);
  }
  // Text is wider than it is high, so it stands further off a line that is upright on screen.
  const gap = 14 + 5 * label.length * Math.abs(Math.sin(Math.atan2(down, across) + (view.angle * Math.PI) / 180));
  drawLabel(context, label, [start[0] + across / 2 + gap * x, start[1] + down / 2 + gap * y], view, 16);
}

const rulerReading = element("output", { class: "ev-reading", "aria-label": "Length" });

/** @type {Tool} */
const ruler = {
  name: "ruler",
  label: "Ruler",
  icon: "straighten",
  keys: ["Y"],
  hint: "Drag to measure; a click clears it",
  draws: "line",
  finish: (image, stroke) => (isClick(image, stroke) ? measured.delete(image) : measured.set(image, stroke)),
  options: () => rulerReading,
  onRefresh({ onStage: image }) {
    const stroke = image && measured.get(image);
    rulerReading.value = stroke ? readingOf(image, stroke) : "Drag to measure";
  },
  draw(context, image) {
    const { pointer, stage } = image.viewer;
    const stroke = pointer.strokeOf(ruler) ?? measured.get(image);
    if (stroke) drawLine(context, stroke, stage.view, readingOf(image, stroke));
  },
};

/** @type {Tool} */
const surfaceUp = {
  name: "surface",
  label: "Surface up",
  icon: "screen_rotation_up",
  keys: ["Shift+R"],
  hint: "Drag from the base to the surface, and the view turns",
  draws: "line",
  finish(image, stroke) {
    const { across, down } = lineOf(stroke);
    if (!isClick(image, stroke)) image.viewer.stage.turnTo(-90 - (Math.atan2(down, across) * 180) / Math.PI);
  },
  options: (viewer) => button("Turn back", () => viewer.stage.turnTo(0)),
  draw(context, { viewer }) {
    const stroke = viewer.pointer.strokeOf(surfaceUp);
    if (stroke) drawLine(context, stroke, viewer.stage.view, "base → surface");
  },
};

tools.push(ruler, surfaceUp);

/** @param {Viewer} viewer */
export const clearRuler = ({ onStage }) => onStage && measured.delete(onStage);

/** @param {string} label @param {string} key @param {number} degrees */
const turning = (label, key, degrees) => ({
  label,
  keys: [key],
  repeats: true,
  run: (/** @type {Viewer} */ { stage }) => stage.turnTo(stage.view.angle + degrees),
});

actions.push(
  ...OBJECTIVES.map((objective, index) => ({
    label: `Magnification ×${objective}`,
    keys: [`Shift+${index + 1}`],
    run: (/** @type {Viewer} */ { stage, onStage }) =>
      onStage && stage.show({ scale: objective / onStage.known.image.magnification }),
  })),
  turning("Turn left", ",", -TURN_DEGREES),
  turning("Turn right", ".", TURN_DEGREES),
  { name: "upright", label: "Turn back", icon: "explore", keys: ["Shift+Z"], run: ({ stage }) => stage.turnTo(0) },
);
