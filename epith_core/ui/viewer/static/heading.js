// The top of the panel: which image this is, how far its review has come, its scale, and the way to the others.

/** @import { Viewer } from "./viewer.js" */

import { attachMenu, button, element, icon, setState, setText } from "./dom.js";

export class Heading {
  #name = element("strong", { class: "ev-name" });
  #status = element("span", { class: "ev-badge" });
  #place = element("span", { class: "ev-place" });
  #case = element("span");
  #scale = element("button", { type: "button", class: "ev-link", title: "Correct the scale" });
  #doubt = element("p", { class: "ev-caption ev-doubt" });
  #microns = element("input", { type: "number", min: 0.02, max: 16, step: "any", required: "" });
  #magnifications = element("div", { class: "ev-magnifications" });
  #menu = element("div", { class: "ev-menu", popover: "auto" });
  #viewer;

  /** @param {Viewer} viewer */
  constructor(viewer) {
    this.#viewer = viewer;
    /** @param {string} label @param {string} key @param {string} symbol @param {number} direction */
    const arrow = (label, key, symbol, direction) => {
      const attributes = { type: "button", title: `${label} (${key})`, "aria-label": label };
      return element("button", { ...attributes, onclick: () => viewer.step(direction) }, icon(symbol));
    };
    const arrows = [arrow("Previous image", "P", "chevron_left", -1), arrow("Next image", "N", "chevron_right", +1)];
    this.root = element(
      "div",
      { class: "ev-heading" },
      this.#name,
      element("div", { class: "ev-row" }, this.#status, this.#place, ...arrows),
      element("div", { class: "ev-facts" }, this.#case, this.#scale),
      this.#doubt,
      this.#menu,
    );
    this.#fillScaleMenu();
  }

  refresh() {
    const { current, browsing } = this.#viewer;
    const state = current?.state;
    setText(this.#name, state?.image.name ?? "\u00a0");
    this.#name.title = state?.image.name ?? "";
    setText(this.#status, state?.outline.status ?? "");
    setState(this.#status, "status", state?.outline.status ?? "");
    setText(this.#place, current ? browsing.queue.placeOf(current.id) : "");
    setText(this.#case, state?.image.case ? `Case ${state.image.case} · ` : "");
    setText(this.#scale, state?.image.scale_text ?? "");
    setText(this.#doubt, state?.image.scale_doubt ?? "");
  }

  close() {
    if (this.#menu.matches(":popover-open")) this.#menu.hidePopover();
  }

  #fillScaleMenu() {
    for (const magnification of this.#viewer.page.data.magnifications) {
      this.#magnifications.append(button(`×${magnification}`, () => this.#correct({ magnification })));
    }
    /** @param {Event} event */
    const onsubmit = (event) => {
      event.preventDefault();
      this.#correct({ microns_per_pixel: this.#microns.valueAsNumber });
    };
    const label = element("label", {}, this.#microns, "µm per pixel");
    this.#menu.append(this.#magnifications, element("form", { onsubmit }, label, element("button", {}, "Set")));
    this.#menu.append(button("As the file says, or as estimated", () => this.#correct({})));
    attachMenu(this.#scale, this.#menu);
    this.#scale.addEventListener("click", () => {
      this.#microns.value = `${this.#viewer.current?.state?.image.microns_per_pixel ?? ""}`;
    });
  }

  /** @param {{magnification?: number, microns_per_pixel?: number}} scale */
  #correct(scale) {
    this.close();
    this.#microns.blur();
    this.#viewer.sight.forPointer()?.record({ kind: "scale", ...scale });
  }
}
