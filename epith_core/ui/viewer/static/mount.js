// The component's entry. A module that registers more tools or layers is imported here.

import "./tools.js";
import { element } from "./dom.js";
import { Viewer } from "./viewer.js";

function load(tag, attributes) {
  return new Promise((onload, onerror) => document.head.append(element(tag, { ...attributes, onload, onerror })));
}

await Promise.all([
  load("script", { src: new URL("openseadragon.min.js", import.meta.url) }),
  load("link", { rel: "stylesheet", href: new URL("viewer.css", import.meta.url) }),
]);

let viewer;

export default function mount(component) {
  viewer ??= new Viewer(component);
  viewer.root.viewer = viewer;
  viewer.update(component);
}
