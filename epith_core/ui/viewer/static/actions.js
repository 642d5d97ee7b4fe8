// What keys and buttons do, other than choosing a tool or a layer.

/** @import { Action } from "./registry.js" */
/** @import { Viewer } from "./viewer.js" */

import { saveFigure } from "./figure.js";
import { clearRuler } from "./microscope.js";
import { actions } from "./registry.js";
import { prefer, preferences } from "./storage.js";

export const DIAMETERS = { least: 2, most: 300 };

/** @param {number} factor */
function resizeBrush(factor) {
  const wanted = Math.round(preferences.diameter * factor + Math.sign(factor - 1) * 0.5);
  prefer({ diameter: Math.min(DIAMETERS.most, Math.max(DIAMETERS.least, wanted)) });
}

/** @param {Viewer} viewer @param {Event} event @param {boolean} erase */
function tidy(viewer, event, erase) {
  const image = viewer.sight.forKey("picture", event);
  if (!image) return;
  const max_area = preferences.tidyArea / (image.known.image.microns_per_pixel ?? 1) ** 2;
  viewer.edit(image, { kind: "tidy", corners: viewer.stage.corners, max_area, erase });
}

/** @param {Viewer} viewer @param {Event} event */
function markViewReviewed(viewer, event) {
  const { sight, stage } = viewer;
  const image = stage.isComplete ? sight.forKey("picture", event) : sight.turnAway("this view was not all there yet");
  const { corners } = stage;
  if (image) viewer.edit(image, { kind: "reviewed", corners }, { preview: { points: corners, colour: "#ffaa00" } });
}

/** @param {Viewer} viewer @param {Event} event @param {"undo" | "redo"} kind */
function stepHistory(viewer, event, kind) {
  if (viewer.sheet.isOpen) return viewer.sheet.step(kind === "undo" ? -1 : +1);
  viewer.pointer.finish();
  const image = viewer.sight.forKey("picture", event);
  if (image) viewer.edit(image, { kind });
}

/** @param {Viewer} viewer */
function leaveWhatIsOpen(viewer) {
  /** @type {HTMLElement | null} */ (
    document.querySelector(".ev-menu:popover-open, .ev-help:popover-open")
  )?.hidePopover();
  viewer.pointer.cancel();
  viewer.sheet.closeThen();
  clearRuler(viewer);
}

/** @param {string} key @param {number} across @param {number} down @returns {Action} */
const pan = (key, across, down) => ({ keys: [key], repeats: true, run: (viewer) => viewer.stage.pan(across, down) });

/** @param {string[]} grades Python's, each on the digit of its place. */
export function registerGrades(grades) {
  for (const [digit, grade] of grades.entries()) {
    const label = `Grade: ${grade}`;
    actions.push({
      label,
      keys: [`${digit}`],
      onSheet: true,
      run: (viewer, event) => viewer.panel.grade(grade, event),
    });
  }
}

// biome-ignore format: a table
actions.push(
  {
    name: "shapes", label: "Draw shapes", icon: "polyline", keys: ["S"], onSheet: true,
    run: ({ sheet }) => (sheet.isOpen ? sheet.closeThen() : sheet.open()), pressed: ({ sheet }) => sheet.isOpen,
  },
  { name: "holes", label: "Fill holes in view", keys: ["H"], run: (viewer, event) => tidy(viewer, event, false) },
  { name: "specks", label: "Remove specks in view", keys: ["J"], run: (viewer, event) => tidy(viewer, event, true) },
  {
    name: "view-reviewed", label: "Mark this view as reviewed", keys: ["V"], run: markViewReviewed,
    available: (image) => image.known.image.has_regions,
  },
  {
    name: "loops", label: "Always fill closed loops", icon: "lasso_select", keys: ["L"],
    run: () => prefer({ fillLoops: !preferences.fillLoops }), pressed: () => preferences.fillLoops,
  },
  { label: "Smaller brush", keys: ["["], repeats: true, run: () => resizeBrush(1 / 1.2) },
  { label: "Larger brush", keys: ["]"], repeats: true, run: () => resizeBrush(1.2) },
  {
    name: "undo", label: "Undo", icon: "undo", keys: ["Ctrl+Z"], repeats: true, onSheet: true,
    run: (viewer, event) => stepHistory(viewer, event, "undo"),
    enabled: (image) => image.known.outline.can_undo || image.unsent.length > 0 || image.viewer.sheet.isOpen,
  },
  {
    name: "redo", label: "Redo", icon: "redo", keys: ["Ctrl+Shift+Z", "Ctrl+Y"], repeats: true, onSheet: true,
    run: (viewer, event) => stepHistory(viewer, event, "redo"),
    enabled: (image) => image.known.outline.can_redo || image.unsent.length > 0 || image.viewer.sheet.isOpen,
  },
  {
    name: "hide", label: "Hide all overlays", icon: "visibility_off", keys: ["A"], onSheet: true,
    run: ({ overlay }) => Object.assign(overlay, { hidden: !overlay.hidden }), pressed: ({ overlay }) => overlay.hidden,
  },
  {
    name: "filled", label: "Shade inside the outlines", icon: "opacity", keys: ["F", "Shift+F"], onSheet: true,
    run: () => prefer({ filled: !preferences.filled }), pressed: () => preferences.filled,
  },
  { label: "Zoom in", keys: ["+", "="], repeats: true, run: (viewer) => viewer.stage.zoom(1.5) },
  { label: "Zoom out", keys: ["-"], repeats: true, run: (viewer) => viewer.stage.zoom(1 / 1.5) },
  { name: "fit", label: "Show the whole image", icon: "fit_screen", keys: ["Home", "Z"], run: ({ stage }) => stage.showWhole() },
  { name: "figure", label: "Save this view as a figure", icon: "photo_camera", keys: ["Shift+S"], run: saveFigure },
  pan("ArrowLeft", -1, 0), pan("ArrowRight", 1, 0), pan("ArrowUp", 0, -1), pan("ArrowDown", 0, 1),
  { label: "Next image", keys: ["N", "PageDown"], onSheet: true, run: (viewer) => viewer.step(+1) },
  { label: "Previous image", keys: ["P", "PageUp"], onSheet: true, run: (viewer) => viewer.step(-1) },
  { label: "Write a note; Escape leaves it", keys: ["/"], onSheet: true, run: ({ panel }) => panel.note.focus() },
  { label: "Approve and next", keys: ["Enter"], onSheet: true, run: ({ approval }, event) => approval.give(event) },
  { label: "Take back the last approval", keys: ["U"], onSheet: true, run: ({ approval }) => approval.takeBack() },
  { keys: ["Escape"], onSheet: true, run: leaveWhatIsOpen },
  {
    name: "help", label: "Show the keys", icon: "keyboard", keys: ["?"], onSheet: true,
    run: ({ controls }) => controls.help.togglePopover(),
  },
);
