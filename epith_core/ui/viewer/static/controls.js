// The toolbar above the image, the status bar below it, the scale bar, and the help.

import { DIAMETERS } from "./actions.js";
import { element, icon, prefer, preferences } from "./dom.js";
import { isOn } from "./overlay.js";
import { actions, isAvailable, layers, tools } from "./registry.js";

const SCALE_BAR_PX = 130;
const HELD_KEYS = [
  ["Space", "Hold to move with any tool (or drag with the right button)"],
  ["Alt", "Hold to erase"],
  ["Shift", "Hold to fill a closed loop"],
  ["Arrows", "Move the view"],
  ["Escape", "Drop the stroke, or leave Draw shapes"],
];

const rounded = (number) => Number(number.toPrecision(number < 100 ? 2 : 3)).toLocaleString("en");
const setText = (node, text) => node.textContent !== text && (node.textContent = text);

export class Controls {
  #updates = [];
  #options = new Map();
  #brushSize = element("span", { class: "ev-brush-size" });
  #magnification = element("span", { class: "ev-magnification", title: "Magnification" });
  #hint = element("span", { class: "ev-hint" });
  #saved = element("span", { class: "ev-saved", role: "status" });
  scaleBar = element("div", { class: "ev-scale" });
  help = element("div", { class: "ev-help", popover: "auto" });

  constructor(viewer) {
    this.viewer = viewer;
    const gap = () => element("span", { class: "ev-gap" });
    const sizes = { min: Math.log(DIAMETERS.least), max: Math.log(DIAMETERS.most), "aria-label": "Brush size", title: "Brush size ([ and ])" };
    const loops = this.#action("loops");
    const brush = element(
      "span", { class: "ev-group" },
      this.#slider(sizes, () => Math.log(preferences.diameter), (value) => prefer({ diameter: Math.round(Math.exp(value)) })),
      this.#brushSize, loops,
    );
    this.#updates.push(() => (brush.hidden = viewer.tool.draws !== "path"), () => (loops.hidden = !viewer.tool.loops));
    const toolButtons = tools.map((tool) => this.#tool(tool));
    toolButtons.splice(4, 0, this.#action("shapes", "Shapes"));
    this.toolbar = element(
      "div", { class: "ev-bar ev-tools", role: "toolbar", "aria-label": "Tools" },
      ...toolButtons, ...this.#tidyMenu(), gap(), this.#action("undo"), this.#action("redo"), this.#action("help"),
    );
    this.optionsBar = element("div", { class: "ev-options" }, brush, this.#regionButton());
    const opacity = { min: 0.1, max: 1, "aria-label": "Opacity of the overlays", title: "Opacity of the overlays" };
    this.statusBar = element(
      "div", { class: "ev-bar ev-status" },
      ...layers.toReversed().filter((layer) => layer.label).map((layer) => this.#layer(layer)),
      this.#slider(opacity, () => preferences.opacity, (value) => prefer({ opacity: value })),
      this.#action("filled"), this.#action("hide"), this.#hint, this.#action("fit"), this.#magnification, this.#saved,
    );
    this.#fillHelp();
  }

  refresh() {
    const { viewer } = this;
    const { tool, outbox } = viewer;
    if (tool.options && !this.#options.has(tool)) this.#options.set(tool, this.optionsBar.appendChild(tool.options(viewer)));
    this.#options.forEach((node, owner) => (node.hidden = owner !== tool));
    this.#updates.forEach((update) => update());
    this.optionsBar.hidden = [...this.optionsBar.children].every((child) => child.hidden);
    setText(this.#hint, tool.hint);
    setText(this.#saved, outbox.entries.length === 0 ? "Saved" : outbox.failures ? `${outbox.entries.length} unsaved` : "Saving…");
    viewer.root.dataset.saved = outbox.entries.length === 0 ? "yes" : outbox.failures ? "retrying" : "sending";
    this.showScale();
  }

  showScale() {
    const { stage, data, pointer } = this.viewer;
    if (!stage.isOpen) return;
    const { micronsPerPixel, magnification } = data.image;
    const { scale } = stage.view;
    const unitsPerScreenPixel = (micronsPerPixel ?? 1) / scale;
    const length = (units) => {
      if (!micronsPerPixel) return `${rounded(units)} px`;
      return units >= 1000 ? `${rounded(units / 1000)} mm` : `${rounded(units)} µm`;
    };
    const longest = SCALE_BAR_PX * unitsPerScreenPixel;
    const decade = 10 ** Math.floor(Math.log10(longest));
    const bar = decade * ([5, 2].find((step) => step * decade <= longest) ?? 1);
    this.scaleBar.style.width = `${bar / unitsPerScreenPixel}px`;
    setText(this.scaleBar, length(bar));
    setText(this.#brushSize, length(pointer.diameter * unitsPerScreenPixel));
    setText(this.#magnification, magnification ? `×${rounded(magnification * scale)}` : `${rounded(100 * scale)}%`);
  }

  #button(entry, onclick, pressed, ...content) {
    const title = `${entry.label} (${entry.keys[0]})${entry.hint ? `: ${entry.hint}` : ""}`;
    const button = element("button", { type: "button", title, "aria-label": entry.label, onclick }, ...content);
    this.#updates.push(() => {
      button.hidden = !isAvailable(entry, this.viewer);
      button.disabled = !(entry.enabled?.(this.viewer) ?? true);
      if (pressed) button.setAttribute("aria-pressed", pressed(this.viewer));
    });
    return button;
  }

  #tool(tool) {
    const label = element("span", { class: "ev-label" }, tool.label);
    return this.#button(tool, () => this.viewer.choose(tool), (viewer) => viewer.tool === tool, icon(tool.icon), label);
  }

  #action(name, label) {
    const action = actions.find((entry) => entry.name === name);
    const content = action.icon ? [icon(action.icon)] : [action.label, element("kbd", {}, action.keys[0])];
    if (label) content.push(element("span", { class: "ev-label" }, label));
    return this.#button(action, () => this.viewer.run(action), action.pressed, ...content);
  }

  #layer(layer) {
    const swatch = element("span", { class: "ev-swatch" });
    swatch.style.background = layer.swatch;
    return this.#button(layer, () => this.viewer.toggle(layer), () => isOn(layer), swatch, layer.label);
  }

  #slider(attributes, get, set) {
    const oninput = () => {
      set(slider.valueAsNumber);
      this.viewer.refresh();
    };
    const slider = element("input", { type: "range", step: "any", ...attributes, oninput });
    this.#updates.push(() => (slider.value = get()));
    return slider;
  }

  #regionButton() {
    const group = element("span", { class: "ev-group" }, this.#action("view-reviewed"));
    this.#updates.push(() => (group.hidden = this.viewer.tool.name !== "reviewed"));
    return group;
  }

  #tidyMenu() {
    const oninput = () => area.valueAsNumber > 0 && prefer({ tidyArea: area.valueAsNumber });
    const area = element("input", { type: "number", min: 1, value: preferences.tidyArea, oninput });
    const unit = element("span");
    const menu = element(
      "div", { class: "ev-menu", popover: "auto" },
      this.#action("holes"), this.#action("specks"), element("label", {}, "Up to", area, unit),
    );
    const onclick = () => {
      const { left, bottom } = button.getBoundingClientRect();
      Object.assign(menu.style, { left: `${left}px`, top: `${bottom + 4}px` });
    };
    const button = element(
      "button", { type: "button", title: "Fill holes and remove specks", "aria-label": "Tidy", onclick },
      icon("cleaning_services"), element("span", { class: "ev-label" }, "Tidy"),
    );
    button.popoverTargetElement = menu;
    this.#updates.push(() => setText(unit, this.viewer.data.image.micronsPerPixel ? "µm²" : "px²"));
    return [button, menu];
  }

  #fillHelp() {
    const rows = [
      ...tools.map((tool) => [tool.keys[0], `${tool.label}: ${tool.hint.replace(/^(?!Alt|Shift)./, (first) => first.toLowerCase())}`]),
      ...HELD_KEYS,
      ...layers.toReversed().filter((layer) => layer.keys).map((layer) => [layer.keys[0], `${layer.label}: ${layer.hint}`]),
      ...actions.filter((action) => action.label).map((action) => [action.keys[0], action.label]),
    ];
    const lines = rows.map(([key, text]) => element("div", {}, element("span", {}, element("kbd", {}, key)), text));
    this.help.append(element("h3", {}, "Keys"), element("section", {}, ...lines));
  }
}
