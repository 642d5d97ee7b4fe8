// The toolbar above the image, the status bar below it, the scale bar, and the help.

/** @import { Action, Control, Layer, Tool } from "./registry.js" */
/** @import { Viewer } from "./viewer.js" */

import { DIAMETERS } from "./actions.js";
import { attachMenu, element, icon, setState, setText } from "./dom.js";
import { lengthText, rounded } from "./geometry.js";
import { isOn } from "./layers.js";
import { actions, isAvailable, layers, named, tools } from "./registry.js";
import { prefer, preferences } from "./storage.js";

const SCALE_BAR_PX = 130;
const HELD_KEYS = [
  ["Space", "Hold to move with any tool (or drag with the right button)"],
  ["Alt", "Hold to erase"],
  ["Shift", "Hold to fill a closed loop"],
  ["Arrows", "Move the view"],
  ["Escape", "Drop the stroke or the ruler, or leave Draw shapes"],
];

/** @param {string} text */
const label = (text) => element("span", { class: "ev-label" }, text);

export class Controls {
  scaleBar = element("div", { class: "ev-scale" });
  help = element("div", { class: "ev-help", popover: "auto" });
  /** @type {(() => unknown)[]} */
  #updates = [];
  /** @type {Map<Tool, HTMLElement>} */
  #options = new Map();
  #brushSize = element("span", { class: "ev-brush-size" });
  #magnification = element("span", { class: "ev-magnification", title: "Magnification" });
  #angle = element("span");
  #hint = element("span", { class: "ev-hint" });
  #saved = element("span", { class: "ev-saved", role: "status" });
  #upright;

  /** @param {Viewer} viewer */
  constructor(viewer) {
    this.viewer = viewer;
    // The tools that store nothing stand with the view's other controls, below the image.
    const [toolButtons, viewTools] = [false, true].map((isLine) =>
      tools.filter((tool) => (tool.draws === "line") === isLine).map((tool) => this.#tool(tool)),
    );
    toolButtons.splice(4, 0, this.#action("shapes", "Shapes"));
    this.toolbar = element(
      "div",
      { class: "ev-bar ev-tools", role: "toolbar", "aria-label": "Tools" },
      ...toolButtons,
      ...this.#tidyMenu(),
      element("span", { class: "ev-gap" }),
      ...["undo", "redo", "figure", "help"].map((name) => this.#action(name)),
    );
    const regions = this.#shownWhile(() => viewer.tool.name === "reviewed", this.#action("view-reviewed"));
    this.optionsBar = element("div", { class: "ev-options" }, this.#brushOptions(), regions, viewer.sheet.bar);
    const opacity = { min: 0.1, max: 1, "aria-label": "Opacity of the overlays", title: "Opacity of the overlays" };
    this.#upright = element("span", {}, this.#action("upright"));
    this.#upright.children[0].append(this.#angle);
    this.statusBar = element(
      "div",
      { class: "ev-bar ev-status" },
      ...layers.toReversed().flatMap((layer) => (layer.label ? [this.#layer(layer)] : [])),
      this.#slider(
        opacity,
        () => preferences.opacity,
        (value) => prefer({ opacity: value }),
      ),
      this.#action("filled"),
      this.#action("hide"),
      this.#hint,
      ...viewTools,
      this.#upright,
      this.#action("fit"),
      this.#magnification,
      this.#saved,
    );
    this.#fillHelp();
  }

  refresh() {
    const { viewer } = this;
    const { tool, sheet } = viewer;
    if (tool.options && !this.#options.has(tool))
      this.#options.set(tool, this.optionsBar.appendChild(tool.options(viewer)));
    for (const [owner, node] of this.#options) node.hidden = owner !== tool || sheet.isOpen;
    for (const update of this.#updates) update();
    this.optionsBar.hidden = [...this.optionsBar.children].every((child) => child.hasAttribute("hidden"));
    setText(this.#hint, sheet.isOpen ? "The pencil adjusts a shape" : (tool.hint ?? ""));
    this.#showSaving();
    this.showView();
  }

  showView() {
    const { stage, pointer, onStage } = this.viewer;
    const { scale, angle } = stage.view;
    this.#upright.hidden = !onStage || angle === 0;
    if (!onStage) return;
    const { image } = onStage.known;
    const unit = image.microns_per_pixel ?? 1;
    const longest = (SCALE_BAR_PX * unit) / scale;
    const decade = 10 ** Math.floor(Math.log10(longest));
    const barPx = (decade * ([5, 2].find((step) => step * decade <= longest) ?? 1)) / unit;
    this.scaleBar.style.width = `${barPx * scale}px`;
    setText(this.scaleBar, lengthText(image, barPx * (1 + 1e-9)));
    setText(this.#brushSize, lengthText(image, pointer.diameter / scale));
    setText(this.#magnification, `${image.microns_per_pixel ? "" : "≈ "}×${rounded(image.magnification * scale)}`);
    setText(this.#angle, `${Math.round(angle)}°`);
  }

  #showSaving() {
    const { outbox, sheet, root } = this.viewer;
    const { unsent, asked, failures } = outbox;
    let [state, text] = asked.length ? ["asking", `${asked.length} not saved`] : ["yes", "Saved"];
    if (sheet.hasOpenPolygon) [state, text] = ["drawing", "Polygon open"];
    if (unsent.length || sheet.isReportDue) [state, text] = ["sending", "Saving…"];
    if (unsent.length && failures) [state, text] = ["retrying", `${unsent.length} unsaved`];
    setState(root, "saved", state);
    setText(this.#saved, text);
  }

  /**
   * @param {Control & Pick<Action, "enabled" | "pressed">} control @param {(event: Event) => void} onclick
   * @param {(Node | string)[]} content
   */
  #button(control, onclick, ...content) {
    const title = `${control.label} (${control.keys?.[0]})${control.hint ? `: ${control.hint}` : ""}`;
    const node = element("button", { type: "button", title, "aria-label": `${control.label}`, onclick }, ...content);
    this.#updates.push(() => {
      const { onStage } = this.viewer;
      // Between two images the buttons stay as they are, or the bars would flicker.
      if (onStage) node.toggleAttribute("hidden", !isAvailable(control, onStage));
      if (onStage) node.toggleAttribute("disabled", !(control.enabled?.(onStage) ?? true));
      const pressed = control.pressed && `${control.pressed(this.viewer)}`;
      if (pressed && node.getAttribute("aria-pressed") !== pressed) node.setAttribute("aria-pressed", pressed);
    });
    return node;
  }

  /** @param {Tool} tool */
  #tool(tool) {
    const pressed = (/** @type {Viewer} */ viewer) => viewer.tool === tool && !viewer.sheet.isOpen;
    return this.#button(
      { ...tool, pressed },
      () => this.viewer.choose(tool),
      icon(`${tool.icon}`),
      label(`${tool.label}`),
    );
  }

  /** @param {string} name @param {string} [text] */
  #action(name, text) {
    const action = named(actions, name);
    const content = action.icon ? [icon(action.icon)] : [`${action.label}`, element("kbd", {}, `${action.keys?.[0]}`)];
    return this.#button(action, (event) => this.viewer.run(action, event), ...content, ...(text ? [label(text)] : []));
  }

  /** @param {Layer} layer */
  #layer(layer) {
    const swatch = element("span", { class: "ev-swatch", style: `background: ${layer.swatch}` });
    return this.#button(
      { ...layer, pressed: () => isOn(layer) },
      () => this.viewer.toggle(layer),
      swatch,
      `${layer.label}`,
    );
  }

  /** @param {Record<string, string | number>} attributes @param {() => number} get @param {(value: number) => void} set */
  #slider(attributes, get, set) {
    const slider = element("input", { type: "range", step: "any", ...attributes });
    slider.addEventListener("input", () => {
      set(slider.valueAsNumber);
      this.viewer.refresh();
    });
    this.#updates.push(() => slider.valueAsNumber !== get() && Object.assign(slider, { value: get() }));
    return slider;
  }

  /** @param {() => boolean | undefined} condition @param {HTMLElement[]} children */
  #shownWhile(condition, ...children) {
    const group = element("span", { class: "ev-group" }, ...children);
    this.#updates.push(() => group.toggleAttribute("hidden", !condition() || this.viewer.sheet.isOpen));
    return group;
  }

  #brushOptions() {
    const [min, max] = [Math.log(DIAMETERS.least), Math.log(DIAMETERS.most)];
    const size = this.#slider(
      { min, max, "aria-label": "Brush size", title: "Brush size ([ and ])" },
      () => Math.log(preferences.diameter),
      (value) => prefer({ diameter: Math.round(Math.exp(value)) }),
    );
    const loops = this.#shownWhile(() => this.viewer.tool.loops, this.#action("loops"));
    return this.#shownWhile(() => this.viewer.tool.draws === "path", size, this.#brushSize, loops);
  }

  #tidyMenu() {
    const area = element("input", { type: "number", min: 1, value: preferences.tidyArea });
    area.addEventListener("input", () => area.valueAsNumber > 0 && prefer({ tidyArea: area.valueAsNumber }));
    const unit = element("span");
    const choices = [this.#action("holes"), this.#action("specks"), element("label", {}, "Up to", area, unit)];
    const menu = element("div", { class: "ev-menu", popover: "auto" }, ...choices);
    const attributes = { type: "button", title: "Fill holes and remove specks", "aria-label": "Tidy" };
    const opener = element("button", attributes, icon("cleaning_services"), label("Tidy"));
    attachMenu(opener, menu);
    this.#updates.push(() => setText(unit, this.viewer.onStage?.known.image.microns_per_pixel ? "µm²" : "px²"));
    return [opener, menu];
  }

  #fillHelp() {
    /** @param {Control} control */
    const row = ({ keys, label, hint }) => {
      const detail = hint?.replace(/^(?!Alt|Shift)./, (first) => first.toLowerCase());
      return keys && label ? [[keys[0], detail ? `${label}: ${detail}` : label]] : [];
    };
    const rows = [...tools.flatMap(row), ...HELD_KEYS, ...layers.toReversed().flatMap(row), ...actions.flatMap(row)];
    const lines = rows.map(([key, text]) => element("div", {}, element("span", {}, element("kbd", {}, key)), text));
    this.help.append(element("h3", {}, "Keys"), element("section", {}, ...lines));
  }
}
