// Building elements, and remembering a reviewer's choices in the browser.

export function element(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else node.setAttribute(name, value);
  }
  node.append(...children);
  return node;
}

/** Setting an attribute, even to what it is, has the browser work out styles again. */
export function setState(node, name, value) {
  if (node.dataset[name] !== value) node.dataset[name] = value;
}

/** A Material symbol, from the font that Streamlit serves. */
export const icon = (name) => element("span", { class: "ev-icon", "aria-hidden": "true", translate: "no" }, name);

/** A full or forbidden storage must not stop the work. */
export function store(storage, key, value) {
  try {
    storage.setItem(key, JSON.stringify(value));
  } catch (error) {
    console.warn(`${key} could not be kept in the browser`, error);
  }
}

export const recall = (storage, key) => JSON.parse(storage.getItem(key));

const DEFAULTS = { diameter: 30, opacity: 1, filled: false, fillLoops: false, tidyArea: 1000, layers: {} };

export const preferences = { ...DEFAULTS, ...recall(localStorage, "epith-preferences") };

export function prefer(changes) {
  store(localStorage, "epith-preferences", Object.assign(preferences, changes));
}
