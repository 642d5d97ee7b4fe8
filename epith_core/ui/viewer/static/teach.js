// The Teach tool: its strokes, the preview of what they change, and accepting or discarding that.

import { element, icon, prefer, preferences } from "./dom.js";
import { actions, layers, tools } from "./registry.js";

const ROUTE = "/teaching";
const JOB_POLL_MS = 500;
const NOTHING = { strokes: [], canCarry: false, job: null };

/** As the server last told it. */
let state = NOTHING;
/** The image and the reviewer that it is about. */
let owner = null;
let answers = 0;
let pollTimer = 0;
let marksOther = false;
/** The batch's lesson is offered once an image, as accepting it twice would apply it twice. */
let carryUsed = false;
let showControls = () => {};

const isChosen = (viewer) => viewer.tool === teach;
const hasPrediction = (viewer) => viewer.shown.prediction_id !== null;
const isNear = () => Boolean(preferences.teachNear);
const carries = () => Boolean(preferences.teachCarry) && state.canCarry && !carryUsed && !isNear();
const hasStrokes = (viewer) => state.strokes.length > 0 || viewer.unsent.some(({ gesture }) => gesture.tool === "teach");
const hasPreview = (viewer) => hasStrokes(viewer) || carries();

function take(viewer, told) {
  state = told;
  answers += 1;
  clearTimeout(pollTimer);
  if (state.job?.active) pollTimer = setTimeout(() => ask(viewer), JOB_POLL_MS);
  viewer.refresh();
}

async function ask(viewer) {
  const [query, asked, wasActive] = [viewer.query(), answers, state.job?.active];
  const response = await fetch(`${viewer.data.routes}${ROUTE}?${query}`).catch(() => null);
  const answer = response?.ok && (await response.json());
  if (asked !== answers) return;
  take(viewer, answer || state);
  if (wasActive && !state.job) viewer.emit("changed");
}

function accept(viewer) {
  viewer.send({ tool: "accept", near: isNear(), carry: carries() }, { route: ROUTE });
  carryUsed = true;
}

function takeBack(viewer, every) {
  viewer.send({ tool: "take-back", every }, { route: ROUTE });
  carryUsed ||= every;
}

function notice(viewer) {
  if (state.job?.active) return `Applying the lesson to the whole image… ${Math.floor(100 * state.job.share)}%`;
  if (state.job) return state.job.message;
  if (!isChosen(viewer)) {
    return state.strokes.length && hasPrediction(viewer) ? "Your teaching strokes are not in the outline yet. Press T to accept or discard them." : null;
  }
  const isWide = viewer.data.image.isSlide && state.strokes.length && !isNear();
  return isWide ? "Zoom in anywhere to preview it. Accept applies the lesson to the whole slide." : null;
}

function options(viewer) {
  const updates = [];
  function button(label, title, run, { pressed, enabled, symbol, shown } = {}) {
    const onclick = () => viewer.run({ run });
    const node = element("button", { type: "button", title, "aria-label": label, onclick }, symbol ? icon(symbol) : label);
    updates.push(() => {
      node.disabled = !(enabled?.(viewer) ?? true);
      node.hidden = !(shown?.() ?? true);
      if (pressed) node.setAttribute("aria-pressed", pressed());
    });
    return node;
  }
  function toggleCarry() {
    prefer({ teachCarry: !carries() });
    carryUsed = false;
  }
  const group = element(
    "span", { class: "ev-group" },
    button("Epithelium", "Strokes mark epithelium; Alt swaps", () => (marksOther = false), { pressed: () => !marksOther }),
    button("Other", "Strokes mark other tissue; Alt swaps", () => (marksOther = true), { pressed: () => marksOther }),
    "·",
    button("Near strokes only", "Change nothing beyond 200 µm from a stroke", () => prefer({ teachNear: !isNear() }), { pressed: isNear }),
    button("Batch's lesson", "Also use what you taught on this batch's other images", toggleCarry, {
      pressed: carries, enabled: () => !isNear(), shown: () => state.canCarry,
    }),
    "·",
    button("Take back a stroke", "Take back the last stroke (Ctrl+Z)", () => takeBack(viewer, false), { enabled: hasStrokes, symbol: "undo" }),
    button("Discard", "Drop the strokes and the preview", () => takeBack(viewer, true), { enabled: hasPreview }),
    button("Accept lesson", "Take the preview into your outline (Enter)", accept, { enabled: () => hasPreview(viewer) && !state.job?.active }),
  );
  showControls = () => updates.forEach((update) => update());
  showControls();
  return group;
}

const teach = {
  name: "teach", label: "Teach", icon: "school", keys: ["T"], draws: "path", route: ROUTE, available: hasPrediction, options,
  hint: "Stroke over a mistake, and similar tissue follows; Alt marks other tissue",
  gesture: ({ points, radius, erase }) => ({ tool: "teach", points, radius, erase: erase !== marksOther }),
  colour: (gesture) => (gesture.erase ? "#d20000" : "#008c28"),
  onDraft: (viewer, answer) => answer.teaching && take(viewer, answer.teaching),
  onRefresh(viewer) {
    const now = `${viewer.shown.content_hash} ${viewer.shown.reviewer}`;
    if (now !== owner) {
      [owner, state, carryUsed] = [now, NOTHING, false];
      answers += 1;
      ask(viewer);
    }
    showControls();
    viewer.notify("teaching", notice(viewer));
  },
};

tools.push(teach);

layers.push({
  name: "taught", on: true, route: ROUTE, available: isChosen,
  // The server goes by what it has stored; the strokes and the revision only make the tiles load again.
  query: (viewer) => ({
    strokes: `${state.strokes.length}-${state.strokes.at(-1)}`, revision: viewer.draft.revision,
    ...(isNear() && { near: 1 }), ...(carries() && { carry: 1 }),
  }),
});

// While there is a preview, these keys are about it: Enter must not approve an outline that lacks it.
actions.unshift(
  { keys: ["Ctrl+Z"], run: (viewer) => takeBack(viewer, false), available: (viewer) => isChosen(viewer) && hasStrokes(viewer) },
  { keys: ["Enter"], run: accept, available: (viewer) => isChosen(viewer) && hasPreview(viewer) },
);
