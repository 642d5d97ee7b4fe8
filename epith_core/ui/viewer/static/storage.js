// Remembering things in the browser.

/**
 * A full or forbidden storage must not stop the work.
 * @param {Storage} storage @param {string} key @param {unknown} value
 */
export function store(storage, key, value) {
  try {
    storage.setItem(key, JSON.stringify(value));
  } catch (error) {
    console.warn(`${key} could not be kept in the browser`, error);
  }
}

/** @param {Storage} storage @param {string} key */
export const recall = (storage, key) => JSON.parse(storage.getItem(key) ?? "null");

const DEFAULTS = {
  diameter: 30,
  opacity: 1,
  filled: false,
  fillLoops: false,
  tidyArea: 1000,
  shape: "Lasso",
  label: "CIN1",
  labelsPixels: false,
  teachNear: false,
  teachCarry: false,
  /** @type {Record<string, boolean>} */
  layers: {},
};

/** @type {typeof DEFAULTS} */
export const preferences = { ...DEFAULTS, ...recall(localStorage, "epith-preferences") };

/** @param {Partial<typeof DEFAULTS>} changes */
export function prefer(changes) {
  store(localStorage, "epith-preferences", Object.assign(preferences, changes));
}
