// Building elements.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | number | ((event: never) => unknown)>} attributes Those named "on…" are listeners.
 * @param {(Node | string)[]} children
 */
export function element(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name.slice(2), /** @type {EventListener} */ (value));
    else node.setAttribute(name, String(value));
  }
  node.append(...children);
  return node;
}

/**
 * @param {string} label
 * @param {(event: MouseEvent) => unknown} onclick
 * @param {Record<string, string>} attributes
 */
export const button = (label, onclick, attributes = {}) =>
  element("button", { type: "button", onclick, ...attributes }, label);

/**
 * Setting an attribute, even to what it is, has the browser work out styles again.
 * @param {HTMLElement} node
 * @param {string} name
 * @param {string} value
 */
export function setState(node, name, value) {
  if (node.dataset[name] !== value) node.dataset[name] = value;
}

/** @param {HTMLElement} node @param {string} text */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/** A Material symbol, from the font that Streamlit serves. @param {string} name */
export const icon = (name) => element("span", { class: "ev-icon", "aria-hidden": "true", translate: "no" }, name);

/** @param {HTMLCanvasElement} canvas */
export const contextOf = (canvas) => /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));

/** Give a canvas a device pixel for each one that it covers. @param {HTMLCanvasElement} canvas @param {Point} size */
export function fitCanvas(canvas, size) {
  const [width, height] = size.map((side) => Math.round(side * devicePixelRatio));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
}

/** A button that opens a menu below itself. @param {HTMLButtonElement} opener @param {HTMLElement} menu */
export function attachMenu(opener, menu) {
  opener.popoverTargetElement = menu;
  opener.addEventListener("click", () => {
    const { left, bottom } = opener.getBoundingClientRect();
    Object.assign(menu.style, { left: `${Math.min(left, innerWidth - 260)}px`, top: `${bottom + 4}px` });
  });
}
