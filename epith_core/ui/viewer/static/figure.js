// Saving the view as a figure. Python draws it; this says what is in view.

/** @import { Viewer } from "./viewer.js" */

import { element } from "./dom.js";
import { optionsOf } from "./layers.js";
import { layers, named } from "./registry.js";
import { preferences } from "./storage.js";

/** @param {Viewer} viewer */
export async function saveFigure({ onStage: image, stage, page, notices }) {
  if (!image) return;
  if (image.unsent.length) return notices.flash("Your last strokes are not saved yet. Try again in a moment.");
  const { x, y, scale, angle } = stage.view;
  const [width, height] = stage.size.map((side) => side / scale);
  const shown = [...image.layers.shown.keys()].map((name) => [name, optionsOf(named(layers, name), image)]);
  const query = new URLSearchParams({
    shown: JSON.stringify(image.shown),
    view: JSON.stringify({ x, y, width, height, angle, opacity: preferences.opacity }),
    layers: JSON.stringify(Object.fromEntries(shown)),
  });
  notices.flash("Drawing the figure…");
  try {
    const response = await fetch(`${page.routes}/figure.png?${query}`);
    if (!response.ok) return notices.flash(`${(await response.json()).error}`);
    const href = URL.createObjectURL(await response.blob());
    element("a", { href, download: `${image.known.image.name.replace(/\.\w+$/, "")}_figure.png` }).click();
    URL.revokeObjectURL(href);
  } catch {
    notices.flash("The server does not answer.");
  }
}
