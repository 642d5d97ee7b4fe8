// What keys and buttons do, other than choosing a tool or a layer.

import { prefer, preferences } from "./dom.js";
import { flushShapesCanvas, pressOnShapesCanvas } from "./link.js";
import { actions } from "./registry.js";

export const DIAMETERS = { least: 2, most: 300 };
const CANVAS_RELOAD_MS = 100;

function resizeBrush(factor) {
  const wanted = Math.round(preferences.diameter * factor + Math.sign(factor - 1) * 0.5);
  prefer({ diameter: Math.min(DIAMETERS.most, Math.max(DIAMETERS.least, wanted)) });
}

function tidy(viewer, erase) {
  const unit = viewer.data.image.micronsPerPixel ?? 1;
  viewer.send({ tool: "tidy", box: viewer.stage.visibleBox(), max_area: preferences.tidyArea / unit ** 2, erase });
}

function stepHistory(viewer, direction) {
  if (viewer.data.drawingShapes) {
    pressOnShapesCanvas(direction);
    setTimeout(flushShapesCanvas, CANVAS_RELOAD_MS);
  } else {
    viewer.pointer.finish();
    viewer.send({ tool: direction.toLowerCase() });
  }
}

const pan = (key, across, down) => ({ keys: [key], repeats: true, run: (viewer) => viewer.stage.pan(across, down) });

actions.push(
  {
    name: "shapes", label: "Draw shapes", icon: "polyline", keys: ["S"],
    run: (viewer) => viewer.emitWhenSaved("shapes", { box: viewer.stage.visibleBox(), size: viewer.stage.size }),
  },
  { name: "holes", label: "Fill holes in view", keys: ["H"], run: (viewer) => tidy(viewer, false) },
  { name: "specks", label: "Remove specks in view", keys: ["J"], run: (viewer) => tidy(viewer, true) },
  {
    name: "view-reviewed", label: "Mark this view as reviewed", keys: ["V"], available: (viewer) => viewer.data.hasRegions,
    run: (viewer) => viewer.send({ tool: "reviewed", box: viewer.stage.visibleBox() }),
  },
  {
    name: "loops", label: "Always fill closed loops", icon: "lasso_select", keys: ["L"],
    run: () => prefer({ fillLoops: !preferences.fillLoops }), pressed: () => preferences.fillLoops,
  },
  { label: "Smaller brush", keys: ["["], repeats: true, run: () => resizeBrush(1 / 1.2) },
  { label: "Larger brush", keys: ["]"], repeats: true, run: () => resizeBrush(1.2) },
  {
    name: "undo", label: "Undo", icon: "undo", keys: ["Ctrl+Z"], repeats: true, whileDrawing: true,
    run: (viewer) => stepHistory(viewer, "Undo"), enabled: (viewer) => viewer.draft.canUndo || viewer.unsent.length > 0,
  },
  {
    name: "redo", label: "Redo", icon: "redo", keys: ["Ctrl+Shift+Z", "Ctrl+Y"], repeats: true, whileDrawing: true,
    run: (viewer) => stepHistory(viewer, "Redo"), enabled: (viewer) => viewer.draft.canRedo || viewer.unsent.length > 0,
  },
  {
    name: "hide", label: "Hide all overlays", icon: "visibility_off", keys: ["A"],
    run: (viewer) => (viewer.overlay.hidden = !viewer.overlay.hidden), pressed: (viewer) => viewer.overlay.hidden,
  },
  {
    name: "filled", label: "Shade inside the outlines", icon: "opacity", keys: ["F", "Shift+F"],
    run: () => prefer({ filled: !preferences.filled }), pressed: () => preferences.filled,
  },
  { label: "Zoom in", keys: ["+", "="], repeats: true, run: (viewer) => viewer.stage.zoom(1.5) },
  { label: "Zoom out", keys: ["-"], repeats: true, run: (viewer) => viewer.stage.zoom(1 / 1.5) },
  { name: "fit", label: "Show the whole image", icon: "fit_screen", keys: ["Home", "Z"], run: (viewer) => viewer.stage.show(null) },
  pan("ArrowLeft", -1, 0), pan("ArrowRight", 1, 0), pan("ArrowUp", 0, -1), pan("ArrowDown", 0, 1),
  { label: "Next image", keys: ["N", "PageDown"], whileDrawing: true, run: (viewer) => viewer.leave("next") },
  { label: "Previous image", keys: ["P", "PageUp"], whileDrawing: true, run: (viewer) => viewer.leave("previous") },
  ...["Normal", "CIN1", "CIN2", "CIN3", "HSIL", "Ungradable"].map((grade, digit) => ({
    label: `Grade: ${grade}`, keys: [`${digit}`], whileDrawing: true, run: (viewer) => viewer.emit("grade", { grade }),
  })),
  { label: "Approve and next", keys: ["Enter"], whileDrawing: true, run: (viewer) => viewer.emitWhenSaved("approve") },
  { keys: ["Escape"], whileDrawing: true, run: (viewer) => viewer.escape() },
  { name: "help", label: "Show the keys", icon: "keyboard", keys: ["?"], run: (viewer) => viewer.controls.help.togglePopover() },
);
