// The Teach tool: its strokes, the preview of what they change, and accepting or discarding that.

/** @import { OpenImage } from "./open-image.js" */
/** @import { Stroke, Tool } from "./registry.js" */
/** @import { Viewer } from "./viewer.js" */

import { button, element, icon } from "./dom.js";
import { actions, hasPrediction, layers, tools } from "./registry.js";
import { prefer, preferences } from "./storage.js";

let marksOther = false;
let showControls = () => {};
/** The batch's lesson is offered only until an image is settled, unless the reader asks for it there again. */
const askedAgain = new WeakSet();

/** @param {OpenImage} image @param {string[]} kinds */
const isUnsent = (image, ...kinds) => image.unsent.some(({ envelope }) => kinds.includes(envelope.command.kind));

/** @param {OpenImage} image */
const isChosen = (image) => image.viewer.tool === teach && hasPrediction(image) && !image.viewer.sheet.isOpen;

/** @param {OpenImage} image */
function carries(image) {
  const { can_carry, is_settled } = image.known.teaching;
  const isOffered = !is_settled && !isUnsent(image, "accept-lesson", "discard-lesson", "approve");
  return preferences.teachCarry && !preferences.teachNear && can_carry && (isOffered || askedAgain.has(image));
}

/** How many strokes there will be once the outbox is empty. @param {OpenImage} image */
function strokeCount(image) {
  let count = image.known.teaching.strokes.length;
  for (const { kind } of image.unsent.map(({ envelope }) => envelope.command)) {
    if (kind === "teach") count += 1;
    else if (kind === "take-back-stroke") count = Math.max(0, count - 1);
    else if (kind === "accept-lesson" || kind === "discard-lesson") count = 0;
  }
  return count;
}

/** A lesson is being previewed, and is not in the outline. @param {OpenImage} image */
export const hasLesson = (image) =>
  isChosen(image) && !image.known.teaching.job?.active && (strokeCount(image) > 0 || carries(image));

/** Returns whether the preview was on screen to be accepted. @param {OpenImage} image */
export function acceptLesson(image) {
  const { viewer } = image;
  viewer.overlay.draw();
  if (isUnsent(image, "teach", "take-back-stroke") || !image.layers.has("taught")) {
    viewer.showOutline();
    return Boolean(viewer.sight.turnAway("the lesson's preview was not on screen yet"));
  }
  const lesson = { strokes: image.known.teaching.strokes, near: preferences.teachNear, carry: carries(image) };
  askedAgain.delete(image);
  viewer.edit(image, { kind: "accept-lesson", ...lesson });
  return true;
}

/** @param {OpenImage} image */
const takeBackStroke = (image) => image.record({ kind: "take-back-stroke" });

/** @param {OpenImage} image */
function discard(image) {
  askedAgain.delete(image);
  image.record({ kind: "discard-lesson" });
}

/** @param {OpenImage} image */
function toggleCarry(image) {
  prefer({ teachCarry: !carries(image) });
  askedAgain.add(image);
}

/** @param {OpenImage} image */
function notice(image) {
  const { job, strokes } = image.known.teaching;
  if (job?.active) return `Applying the lesson to the whole image… ${Math.floor(100 * job.share)}%`;
  if (job) return job.message;
  if (!strokes.length || !hasPrediction(image)) return null;
  if (!isChosen(image)) return "Your teaching strokes are not in the outline yet. Press T to accept or discard them.";
  const isWide = image.known.image.is_slide && !preferences.teachNear;
  return isWide ? "Zoom in anywhere to preview it. Accept applies the lesson to the whole slide." : null;
}

/** @param {Viewer} viewer */
function options(viewer) {
  /** @typedef {(image: OpenImage) => boolean} Test */
  /** @type {((image: OpenImage) => void)[]} */
  const updates = [];
  /**
   * @param {string} label @param {string} title @param {(image: OpenImage) => unknown} run
   * @param {{pressed?: Test, enabled?: Test, shown?: Test, symbol?: string}} looks
   */
  function control(label, title, run, { pressed, enabled, symbol, shown }) {
    const onclick = (/** @type {Event} */ event) =>
      viewer.run({ run: () => viewer.onStage && run(viewer.onStage) }, event);
    const node = button(label, onclick, { title, "aria-label": label });
    if (symbol) node.replaceChildren(icon(symbol));
    updates.push((image) => {
      node.disabled = !(enabled?.(image) ?? true);
      node.hidden = !(shown?.(image) ?? true);
      if (pressed) node.setAttribute("aria-pressed", `${pressed(image)}`);
    });
    return node;
  }
  /** @param {string} label @param {string} title @param {boolean} isOther */
  const side = (label, title, isOther) =>
    control(label, title, () => (marksOther = isOther), { pressed: () => marksOther === isOther });
  const toggleNear = () => prefer({ teachNear: !preferences.teachNear });
  showControls = () => {
    for (const update of updates) if (viewer.onStage) update(viewer.onStage);
  };
  const group = element(
    "span",
    { class: "ev-group" },
    side("Epithelium", "Strokes mark epithelium; Alt swaps", false),
    side("Other", "Strokes mark other tissue; Alt swaps", true),
    "·",
    control("Near strokes only", "Change nothing beyond 200 µm from a stroke", toggleNear, {
      pressed: () => preferences.teachNear,
    }),
    control("Batch's lesson", "Also use what you taught on this batch's other images", toggleCarry, {
      pressed: carries,
      enabled: () => !preferences.teachNear,
      shown: (image) => image.known.teaching.can_carry,
    }),
    "·",
    control("Take back a stroke", "Take back the last stroke (Ctrl+Z)", takeBackStroke, {
      enabled: (image) => strokeCount(image) > 0,
      symbol: "undo",
    }),
    control("Discard", "Drop the strokes and the preview", discard, {
      enabled: (image) => strokeCount(image) > 0 || carries(image) || image.known.teaching.job !== null,
    }),
    control("Accept lesson", "Take the preview into your outline (Enter)", acceptLesson, { enabled: hasLesson }),
  );
  showControls();
  return group;
}

/** @param {Stroke} stroke */
const preview = ({ points, radius, erase }) => ({
  points,
  radius,
  colour: erase !== marksOther ? "#d20000" : "#008c28",
});

/** @type {Tool} */
const teach = {
  name: "teach",
  label: "Teach",
  icon: "school",
  keys: ["T"],
  hint: "Stroke over a mistake, and similar tissue follows; Alt marks other tissue",
  draws: "path",
  available: hasPrediction,
  options,
  preview,
  finish(image, stroke) {
    const { points, radius, erase } = stroke;
    image.viewer.showOutline();
    image.record({ kind: "teach", points, radius, erase: erase !== marksOther }, { preview: preview(stroke) });
  },
  onRefresh({ notices, onStage }) {
    showControls();
    notices.show("teaching", onStage && notice(onStage));
  },
};

tools.push(teach);

layers.push({
  name: "taught",
  on: true,
  exists: isChosen,
  query: (image) => ({
    strokes: `[${image.known.teaching.strokes}]`,
    revision: image.known.outline.revision,
    ...(preferences.teachNear && { near: "1" }),
    ...(carries(image) && { carry: "1" }),
  }),
});

// While there is a preview, these keys are about it.
actions.unshift(
  {
    keys: ["Ctrl+Z"],
    available: (image) => isChosen(image) && strokeCount(image) > 0,
    run: ({ onStage }) => onStage && takeBackStroke(onStage),
  },
  {
    keys: ["Enter"],
    available: hasLesson,
    run: ({ sight }, event) => {
      const image = sight.forKey("picture", event);
      if (image) acceptLesson(image);
    },
  },
);
