// Colleagues' grades and notes in the panel. In the consensus view they are also the legend of the readers' outlines,
// and what a consensus can start from.

/** @import { OpenImage } from "./open-image.js" */
/** @import { Viewer } from "./viewer.js" */

import { firstHalfOf } from "./clicks.js";
import { button, element } from "./dom.js";
import { layers, named } from "./registry.js";

/** The readers whose outlines are switched off. @type {Set<string>} */
const hidden = new Set();

/** @param {OpenImage} image */
const outlined = (image) => image.known.opinions.filter((opinion) => opinion.version_id);
/** @param {OpenImage} image */
const hasReadings = (image) => outlined(image).length > 0;

layers.splice(layers.indexOf(named(layers, "truth")), 0, {
  name: "readings",
  label: "Readings",
  keys: ["Shift+G"],
  on: true,
  available: hasReadings,
  exists: hasReadings,
  ignores: { prediction_id: null, preset: null, threshold: null, outlining: false },
  query: (image) => {
    const shown = outlined(image).filter(({ reviewer }) => !hidden.has(reviewer));
    return { versions: JSON.stringify(shown.map((opinion) => opinion.version_id)) };
  },
  swatch: "linear-gradient(90deg, #ff7a00 33%, #111 33% 67%, #00d5e8 67%)",
  hint: "each reader's outline, in the consensus view",
});

export class Opinions {
  root = element("div", { class: "ev-opinions" });
  #drawn = "";
  #viewer;

  /** @param {Viewer} viewer */
  constructor(viewer) {
    this.#viewer = viewer;
  }

  refresh() {
    const image = this.#viewer.onStage;
    const opinions = image?.known.opinions ?? [];
    const state = JSON.stringify([opinions, [...hidden]]);
    if (state === this.#drawn) return;
    this.#drawn = state;
    this.root.replaceChildren(...opinions.map((opinion) => this.#row(opinion)));
    if (image && outlined(image).length > 1) {
      this.root.append(
        button("Start from the majority", (event) => this.#start(event, { kind: "start-from-majority" })),
      );
    }
  }

  /** @param {Opinion} opinion */
  #row({ reviewer, grade, note, version_id, colour }) {
    const said = element("p", {}, element("strong", {}, reviewer), grade ? ` ${grade}` : "");
    if (note) said.append(element("br"), element("q", {}, note));
    if (!version_id) return element("div", { class: "ev-opinion" }, said);
    const swatch = button("", () => this.#switch(reviewer), {
      class: "ev-reader-swatch",
      style: `--colour: ${colour}`,
      title: "Show or hide this outline",
      "aria-label": `Outline of ${reviewer}`,
      "aria-pressed": `${!hidden.has(reviewer)}`,
    });
    const start = button("Start from", (event) => this.#start(event, { kind: "restore", version_id }), {
      "aria-label": `Start from ${reviewer}`,
    });
    return element("div", { class: "ev-opinion" }, swatch, said, start);
  }

  /** @param {string} reviewer */
  #switch(reviewer) {
    if (!hidden.delete(reviewer)) hidden.add(reviewer);
    this.#viewer.refresh();
  }

  /** @param {MouseEvent} event @param {Command} command */
  #start(event, command) {
    if (firstHalfOf(event)) return;
    this.#viewer.sheet.closeThen(() => {
      const image = this.#viewer.sight.forPointer();
      if (image) this.#viewer.edit(image, command, { unforeseen: true });
    });
  }
}
