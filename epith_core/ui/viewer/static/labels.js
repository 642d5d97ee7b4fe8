// The Label tool, the keys that choose a label, and the legend.

/** @import { Action, Stroke, Tool } from "./registry.js" */
/** @import { Viewer } from "./viewer.js" */

import { element } from "./dom.js";
import { boxAround } from "./geometry.js";
import { isOn } from "./layers.js";
import { actions, layers, named, tools } from "./registry.js";
import { prefer, preferences } from "./storage.js";

const NONE = "No label";
const CLICK_SLACK_PX = 5;
const DRAG_LINE_PX = 3;
/** Each goes with Shift. CIN1 to CIN3 lie below the digits that grade the image. @type {Record<string, string>} */
// biome-ignore format: a table
const KEYS = {
  Squamous: "S", Glandular: "G", Metaplasia: "M", Normal: "N", CIN1: "Q", CIN2: "W", CIN3: "E", HSIL: "H", AIS: "A",
  Carcinoma: "C", Ungradable: "U", [NONE]: "X",
};

/** Python's, by name. @type {Record<string, string>} */
let colours = {};

/** @param {string} background */
const swatch = (background) => element("span", { class: "ev-swatch", style: `background: ${background}` });

/** @param {Stroke} stroke */
const labelOf = ({ erase }) => (erase || preferences.label === NONE ? null : preferences.label);

/** Image pixels to one on screen, which the brush's size gives away. @param {Stroke} stroke */
const screenPixel = ({ radius }) => (2 * radius) / preferences.diameter;

/** @param {Stroke} stroke @returns {Command} */
function command(stroke) {
  const [{ points, radius }, label] = [stroke, labelOf(stroke)];
  if (preferences.labelsPixels) return { kind: "label-pixels", points, radius, label };
  const [left, top, right, bottom] = boxAround(points);
  const isClick = Math.hypot(right - left, bottom - top) < CLICK_SLACK_PX * screenPixel(stroke);
  return isClick ? { kind: "label-piece", point: points[0], label } : { kind: "label-stretch", points, radius, label };
}

/** @param {Stroke} stroke @returns {Preview} */
function preview(stroke) {
  const radius = preferences.labelsPixels ? stroke.radius : DRAG_LINE_PX * screenPixel(stroke);
  return { points: stroke.points, radius, colour: colours[`${labelOf(stroke)}`] ?? "#ffffff" };
}

/** @param {Viewer} viewer @param {Action} action */
const buttonAttributes = (viewer, action) => ({
  type: "button",
  title: `${action.label} (${action.keys?.[0]})`,
  onclick: (/** @type {Event} */ event) => viewer.run(action, event),
});

/** The bar's buttons, each with the action that it runs. @type {Map<HTMLElement, string>} */
const buttons = new Map();

/** @param {Viewer} viewer */
function options(viewer) {
  for (const name of [...Object.keys(KEYS), "Pixels"]) {
    const action = named(actions, `label-${name}`);
    const key = `${action.keys?.[0]}`;
    const attributes = { ...buttonAttributes(viewer, action), "aria-label": action.label ?? "" };
    const content = [...(name in colours ? [swatch(colours[name])] : []), name === "Pixels" ? "Brush" : name];
    buttons.set(element("button", attributes, ...content, element("kbd", {}, key.replace("Shift+", "⇧"))), name);
  }
  showChoice();
  return element("span", { class: "ev-labels" }, ...buttons.keys());
}

function showChoice() {
  for (const [node, name] of buttons) {
    const pressed = `${name === "Pixels" ? preferences.labelsPixels : name === preferences.label}`;
    if (node.ariaPressed !== pressed) node.ariaPressed = pressed;
  }
}

/** @type {Tool} */
// biome-ignore format: a table
const tool = {
  name: "label", label: "Label", icon: "label", keys: ["Shift+L"], draws: "path",
  hint: "Drag or click to label; Alt removes",
  command, preview, options, onRefresh: showChoice,
};

/** @param {Record<string, string>} labels */
export function registerLabels(labels) {
  colours = labels;
  tools.splice(tools.indexOf(named(tools, "ignore")), 0, tool);
  /** @param {string} name @param {string} label @param {string} key @param {() => void} choose */
  const add = (name, label, key, choose) =>
    actions.push({
      name: `label-${name}`,
      label,
      keys: [`Shift+${key}`],
      run(viewer) {
        viewer.pointer.finish();
        choose();
        viewer.choose(tool);
      },
    });
  for (const [label, key] of Object.entries(KEYS)) add(label, `Label: ${label}`, key, () => prefer({ label }));
  add("Pixels", "Label only the pixels under the brush", "B", () =>
    prefer({ labelsPixels: !preferences.labelsPixels }),
  );
  actions.push({
    name: "accept-kinds",
    label: "Take the predicted kinds as labels",
    keys: ["Shift+K"],
    available: ({ known }) => Boolean(known.prediction?.tells_kinds),
    run(viewer, event) {
      viewer.pointer.finish();
      const image = viewer.sight.forKey("picture", event);
      if (image) viewer.edit(image, { kind: "accept-kinds" });
    },
  });
}

/** The labels that are on screen, and how the prediction shows its kinds. */
export class Legend {
  root = element("div", { class: "ev-legend", "aria-label": "Legend" });
  #shown = "";
  #viewer;

  /** @param {Viewer} viewer */
  constructor(viewer) {
    this.#viewer = viewer;
  }

  refresh() {
    const known = this.#viewer.overlay.hidden ? undefined : this.#viewer.onStage?.known;
    const drawn = known && isOn(named(layers, "truth")) ? known.outline.labels : [];
    const rows = drawn.map((name) => [name, colours[name]]);
    const showsKinds = known?.prediction?.tells_kinds && isOn(named(layers, "prediction"));
    if (showsKinds) {
      const within = (/** @type {string} */ fill) => `${fill}; box-shadow: inset 0 0 0 2px #00cd3c`;
      const hatching = `repeating-linear-gradient(135deg, ${colours.Glandular} 0 1.5px, #fff 0 4px)`;
      rows.push(["Predicted squamous", within("#fff")], ["Predicted glandular", within(hatching)]);
    }
    if (rows.join() === this.#shown) return;
    this.#shown = rows.join();
    this.root.replaceChildren(...rows.map(([name, background]) => element("div", {}, swatch(background), name)));
    if (!showsKinds) return;
    const accepting = buttonAttributes(this.#viewer, named(actions, "accept-kinds"));
    this.root.append(element("button", accepting, "Take as labels"));
  }
}
