// The tools that edit the outline, and the layers.

/** @import { OpenImage } from "./open-image.js" */
/** @import { Stroke } from "./registry.js" */

import { rectangle } from "./geometry.js";
import { hasPrediction, layers, tools } from "./registry.js";
import { preferences } from "./storage.js";

const ADDS = "#0069ff";
const ERASES = "#ff3b30";

/** @param {string} kind @param {[string, string]} colours Of adding, and of erasing. */
function painting(kind, colours = [ADDS, ERASES], erases = false) {
  return {
    loops: true,
    /** @param {Stroke} stroke */
    command: ({ points, radius, erase, shift }) => {
      return { kind, points, radius, erase: erase !== erases, fill: shift !== preferences.fillLoops };
    },
    /** @param {Stroke} stroke */
    preview: ({ points, radius, erase }) => ({ points, radius, colour: colours[Number(erase !== erases)] }),
  };
}

/** @param {boolean} accepts @returns {(stroke: Stroke) => Command} */
function judging(accepts) {
  return ({ points, erase }) => ({ kind: accepts !== erase ? "accept" : "reject", point: points[0] });
}

/** @param {Stroke} stroke */
const cornersOf = ({ points, angle }) => rectangle(points[0], points[points.length - 1], angle);

/** @param {OpenImage} image */
const hasOutline = (image) => !image.known.outline.is_blank;

// biome-ignore format: a table
tools.push(
  { name: "move", label: "Move", icon: "back_hand", keys: ["M"], hint: "Drag to move, scroll to zoom" },
  {
    name: "brush", label: "Brush", icon: "brush", keys: ["B"], hint: "Alt erases, Shift fills a closed loop",
    draws: "path", ...painting("brush"),
  },
  {
    name: "eraser", label: "Eraser", icon: "ink_eraser", keys: ["E"], hint: "Shift erases all within a closed loop",
    draws: "path", ...painting("brush", [ADDS, ERASES], true),
  },
  {
    name: "wand", label: "Wand", icon: "auto_fix_high", keys: ["W"], hint: "Takes similar tissue in the ring; Alt erases",
    draws: "path", reach: 3, command: ({ points, radius, erase }) => ({ kind: "wand", points, radius, erase }),
    preview: ({ points, radius, erase }) => ({ points, radius, colour: `${erase ? ERASES : ADDS}66` }),
  },
  {
    name: "fill", label: "Fill", icon: "format_color_fill", keys: ["K"], hint: "Click inside a hole or a closed loop",
    draws: "point", command: ({ points }) => ({ kind: "fill", point: points[0] }),
  },
  {
    name: "accept", label: "Accept", icon: "check_circle", keys: ["O"],
    hint: "Click a predicted object to take it; Alt rejects",
    draws: "point", command: judging(true), available: hasPrediction,
  },
  {
    name: "reject", label: "Reject", icon: "cancel", keys: ["X"], hint: "Click an object to remove it",
    draws: "point", command: judging(false),
  },
  {
    name: "ignore", label: "Ignore", icon: "texture", keys: ["I"], hint: "Paint what must not count; Alt takes it back",
    draws: "path", ...painting("ignore", ["#444444", "#ffffff"]),
  },
  {
    name: "reviewed", label: "Reviewed", icon: "select_check_box", keys: ["R"],
    hint: "Drag over what you have checked; Alt unmarks",
    draws: "box", available: (image) => image.known.image.has_regions,
    command: (stroke) => ({ kind: "reviewed", corners: cornersOf(stroke), erase: stroke.erase }),
    preview: (stroke) => ({ points: cornersOf(stroke), colour: stroke.erase ? ERASES : "#ffaa00" }),
  },
);

// biome-ignore format: a table
layers.push(
  {
    name: "probability", label: "Probability", keys: ["C"], on: false, available: hasPrediction, exists: hasPrediction,
    ignores: { preset: null, threshold: null },
    swatch: "linear-gradient(90deg, #440154, #21918c, #fde725)", hint: "purple is low, yellow is high",
  },
  {
    name: "errors", label: "Errors", keys: ["Q"], on: false, followsDraft: true, available: hasPrediction,
    exists: (image) => hasPrediction(image) && hasOutline(image),
    swatch: "linear-gradient(90deg, #ff2800 50%, #ffeb00 50%)", hint: "red is wrongly marked, yellow is missed",
  },
  {
    name: "prediction", label: "Prediction", keys: ["D"], on: true, fillable: true, available: hasPrediction,
    exists: hasPrediction, swatch: "#00cd3c", hint: "the model's outline",
  },
  {
    name: "truth", label: "Truth", keys: ["G"], on: true, fillable: true, followsDraft: true, exists: hasOutline,
    ignores: { prediction_id: null, preset: null, threshold: null, outlining: false },
    swatch: ADDS, hint: "your draft, or else the approved outline",
  },
);
