// The keyboard. It works wherever the focus is, except in a field or a dialog.

/** @import { Control } from "./registry.js" */
/** @import { Viewer } from "./viewer.js" */

import { actions, isAvailable, layers, tools } from "./registry.js";

const FIELDS =
  "textarea, select, [contenteditable], [role=dialog], [role=listbox], " +
  "input:not([type=range], [type=checkbox], [type=radio])";
const CLOSED_LIST = "[role=combobox][aria-expanded=false]:not([role=dialog] *)";
const SLIDERS = "input[type=range], [role=slider]";
const PANEL_FIELDS = ":is(.st-key-review-panel, .st-key-name-box) input[type=text]:not([role=combobox])";

/** Such as "B", "?", "Enter", "Shift+1" or "Ctrl+Shift+Z". Command counts as Ctrl. @param {KeyboardEvent} event */
function keyName({ key, code, ctrlKey, metaKey, altKey, shiftKey }) {
  const control = (ctrlKey || metaKey) && !altKey; // Both together are AltGr.
  // By its place, as each layout has its own signs there. On a French one, it is the key without Shift.
  if (/^Digit[1-5]$/.test(code) && !/^\d$/.test(key) && !(ctrlKey || metaKey || altKey)) return `Shift+${code.at(-1)}`;
  if (!/^[a-z]$/i.test(key)) return (control ? "Ctrl+" : "") + key;
  return [control && "Ctrl", altKey && "Alt", shiftKey && "Shift", key.toUpperCase()].filter(Boolean).join("+");
}

/** @param {Event} event */
function targetOf(event) {
  const [target] = event.composedPath();
  return target instanceof HTMLElement ? target : document.body;
}

/** @param {Event} event */
function swallow(event) {
  event.preventDefault();
  event.stopImmediatePropagation();
}

/** @param {Viewer} viewer */
export function listenToKeys(viewer) {
  // Someone who reached a control with Tab means Enter, Space and the arrows for it, until she uses a key of ours.
  let tabbing = false;
  addEventListener("pointerdown", () => (tabbing = false), true);

  /** @param {KeyboardEvent} event */
  function isOurs(event) {
    const target = targetOf(event);
    // A list keeps the focus after a choice with the mouse, and would take the next key for a search.
    const isLeftOver = !tabbing && target.matches(CLOSED_LIST);
    if (!viewer.isActive || (target.closest(FIELDS) && !isLeftOver)) return false;
    if (event.key.startsWith("Arrow") && target.closest(SLIDERS)) return false;
    return !(tabbing && target !== document.body && /^(Enter| |Arrow.*)$/.test(event.key));
  }

  /** Returns whether the key is ours. @param {KeyboardEvent} event */
  function press(event) {
    const name = keyName(event);
    /** @template {Control} Kind @param {Kind[]} controls */
    const find = (controls) => controls.find((each) => each.keys?.includes(name) && isAvailable(each, viewer.onStage));
    const [action, tool, layer] = [find(actions), find(tools), find(layers)];
    if (name === " " || name === "Alt") viewer.pointer.hold(name, true);
    else if (!(action ?? tool ?? layer))
      return /^[A-Z]$/.test(name); // Streamlit has its own, such as R to run again.
    else if (event.repeat && !action?.repeats) return true;
    else if (action) viewer.run(action, event);
    else if (tool) viewer.choose(tool);
    else if (layer) viewer.toggle(layer);
    return true;
  }

  /** @param {KeyboardEvent} event */
  function down(event) {
    tabbing ||= event.key === "Tab";
    const target = targetOf(event);
    if (target === viewer.panel.note && /^(Enter|Escape)$/.test(event.key) && !event.isComposing) {
      tabbing = false;
      target.blur();
      swallow(event);
    } else if (event.key && isOurs(event)) {
      const wasTabbing = tabbing;
      if (!press(event)) return;
      swallow(event);
      if (wasTabbing && document.activeElement !== viewer.panel.note) target.blur();
      tabbing = false;
    }
  }

  /** @param {KeyboardEvent} event */
  function up(event) {
    // Streamlit's own fields take their value on Enter, so they are left only after it.
    if (/^(Enter|Escape)$/.test(event.key) && targetOf(event).matches(PANEL_FIELDS)) targetOf(event).blur();
    if (event.key !== " " && event.key !== "Alt") return;
    viewer.pointer.hold(event.key, false);
    if (isOurs(event)) swallow(event);
  }

  addEventListener("keydown", down, true);
  addEventListener("keyup", up, true);
  addEventListener("blur", () => {
    for (const key of [" ", "Alt"]) viewer.pointer.hold(key, false);
  });
}
