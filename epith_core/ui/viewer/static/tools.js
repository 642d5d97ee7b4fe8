// The built-in tools and layers.

import { preferences } from "./dom.js";
import { layers, tools } from "./registry.js";

const ADDS = "#0069ff";
const ERASES = "#ff3b30";
const hasPrediction = (viewer) => viewer.shown.prediction_id !== null;
const addsOrErases = (gesture) => (gesture.erase ? ERASES : ADDS);

function painting(tool, erases = false) {
  return ({ points, radius, erase, shift }) => {
    return { tool, points, radius, erase: erase !== erases, fill: shift !== preferences.fillLoops };
  };
}

function judging(accepts) {
  return ({ points, erase }) => ({ tool: accepts !== erase ? "accept" : "reject", point: points[0] });
}

function boxOf(points) {
  const [[x0, y0], [x1, y1]] = [points[0], points.at(-1)];
  return [Math.min(x0, x1), Math.min(y0, y1), Math.max(x0, x1), Math.max(y0, y1)];
}

tools.push(
  { name: "move", label: "Move", icon: "back_hand", keys: ["M"], hint: "Drag to move, scroll to zoom" },
  {
    name: "brush", label: "Brush", icon: "brush", keys: ["B"], hint: "Alt erases, Shift fills a closed loop",
    draws: "path", loops: true, gesture: painting("brush"), colour: addsOrErases,
  },
  {
    name: "eraser", label: "Eraser", icon: "ink_eraser", keys: ["E"], hint: "Shift erases all within a closed loop",
    draws: "path", loops: true, gesture: painting("brush", true), colour: addsOrErases,
  },
  {
    name: "wand", label: "Wand", icon: "auto_fix_high", keys: ["W"], hint: "Takes similar tissue in the ring; Alt erases",
    draws: "path", reach: 3, gesture: ({ points, radius, erase }) => ({ tool: "wand", points, radius, erase }),
    colour: (gesture) => `${addsOrErases(gesture)}66`,
  },
  {
    name: "fill", label: "Fill", icon: "format_color_fill", keys: ["K"], hint: "Click inside a hole or a closed loop",
    draws: "point", gesture: ({ points }) => ({ tool: "fill", point: points[0] }),
  },
  {
    name: "accept", label: "Accept", icon: "check_circle", keys: ["O"], hint: "Click a predicted object to take it; Alt rejects",
    draws: "point", gesture: judging(true), available: hasPrediction,
  },
  {
    name: "reject", label: "Reject", icon: "cancel", keys: ["X"], hint: "Click an object to remove it",
    draws: "point", gesture: judging(false),
  },
  {
    name: "ignore", label: "Ignore", icon: "texture", keys: ["I"], hint: "Paint what must not count; Alt takes it back",
    draws: "path", loops: true, gesture: painting("ignore"), colour: (gesture) => (gesture.erase ? "#ffffff" : "#444444"),
  },
  {
    name: "reviewed", label: "Reviewed", icon: "select_check_box", keys: ["R"], hint: "Drag over what you have checked; Alt unmarks",
    draws: "box", gesture: ({ points, erase }) => ({ tool: "reviewed", box: boxOf(points), erase }),
    colour: (gesture) => (gesture.erase ? ERASES : "#ffaa00"), available: (viewer) => viewer.data.hasRegions,
  },
);

layers.push(
  {
    name: "probability", label: "Probability", keys: ["C"], on: false, available: hasPrediction,
    swatch: "linear-gradient(90deg, #440154, #21918c, #fde725)", hint: "purple is low, yellow is high",
  },
  {
    name: "errors", label: "Errors", keys: ["Q"], on: false, followsDraft: true, available: hasPrediction,
    swatch: "linear-gradient(90deg, #ff2800 50%, #ffeb00 50%)", hint: "red is wrongly marked, yellow is missed",
  },
  {
    name: "prediction", label: "Prediction", keys: ["D"], on: true, fillable: true, available: hasPrediction,
    swatch: "#00cd3c", hint: "the model's outline",
  },
  {
    name: "truth", label: "Truth", keys: ["G"], on: true, fillable: true, followsDraft: true,
    swatch: ADDS, hint: "your draft, or else the approved outline",
  },
);
