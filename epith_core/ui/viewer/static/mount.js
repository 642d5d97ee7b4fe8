// The component's entry. A module that registers more tools or layers is imported here, in the toolbar's order.

// biome-ignore-all assist/source/organizeImports: the order matters
import "./tools.js";
import "./teach.js";
import { registerLabels } from "./labels.js";
import { registerGrades } from "./actions.js";
import { Viewer } from "./viewer.js";

/** @type {Viewer | undefined} */
let viewer;
/** Streamlit may mount the other parts before the viewer's. @type {Map<string, (viewer: Viewer) => void>} */
const waiting = new Map();

/** @param {Component<PageData & Details & {part: "viewer" | "panel" | "details"}>} component */
export default function mount(component) {
  const { data, parentElement } = component;
  if (data.part === "viewer") {
    if (!viewer) {
      registerGrades(data.grades);
      registerLabels(data.labels);
    }
    viewer ??= new Viewer(component);
    Object.assign(viewer.root, { viewer });
    viewer.update(component);
  } else if (data.part === "panel") {
    waiting.set(data.part, ({ panel }) => panel.root.parentNode !== parentElement && parentElement.append(panel.root));
  } else {
    waiting.set(data.part, (mounted) => mounted.takeDetails(data));
  }
  if (!viewer) return;
  for (const finish of waiting.values()) finish(viewer);
  waiting.clear();
}
