// The component's entry. A module that registers more tools or layers is imported here.

import "./tools.js";
import "./teach.js";
import { Viewer } from "./viewer.js";

let viewer;

export default function mount(component) {
  viewer ??= new Viewer(component);
  viewer.root.viewer = viewer;
  viewer.update(component);
}
