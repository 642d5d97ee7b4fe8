// The keyboard. It works wherever the focus is, except in a field or a dialog.

import { actions, isAvailable, layers, tools } from "./registry.js";

const FIELDS = "textarea, select, [contenteditable], [role=dialog], [role=listbox], " +
  "input:not([type=range], [type=checkbox], [type=radio])";
const CLOSED_LIST = "[role=combobox][aria-expanded=false]:not([role=dialog] *)";
const SLIDERS = "input[type=range], [role=slider]";

/** Such as "B", "?", "Enter" or "Ctrl+Shift+Z". Command counts as Ctrl. */
function keyName(event) {
  const control = (event.ctrlKey || event.metaKey) && !event.altKey; // Both together are AltGr.
  if (!/^[a-z]$/i.test(event.key)) return (control ? "Ctrl+" : "") + event.key;
  return [control && "Ctrl", event.altKey && "Alt", event.shiftKey && "Shift", event.key.toUpperCase()].filter(Boolean).join("+");
}

export function listenToKeys(viewer) {
  // Someone who reached a control with Tab means Enter, Space and the arrows for that control.
  let tabbing = false;
  addEventListener("pointerdown", () => (tabbing = false), true);

  function isOurs(event) {
    const [target] = event.composedPath();
    // A list keeps the focus after a choice with the mouse, and would take the next key for a search.
    const isLeftOver = !tabbing && target.matches?.(CLOSED_LIST);
    if (!viewer.root.isConnected || (target.closest?.(FIELDS) && !isLeftOver)) return false;
    if (event.key.startsWith("Arrow") && event.target.closest?.(SLIDERS)) return false;
    return !(tabbing && /^(Enter| |Arrow.*)$/.test(event.key));
  }

  function press(event) {
    const name = keyName(event);
    const find = (entries) => entries.find((entry) => entry.keys?.includes(name) && isAvailable(entry, viewer));
    const action = find(actions);
    if (viewer.data.drawingShapes && !action?.whileDrawing) return /^[A-Z]$/.test(name);
    if (name === " " || name === "Alt") viewer.pointer.hold(name, true);
    else if (event.repeat && !action?.repeats) return Boolean(action ?? find(tools) ?? find(layers));
    else if (action) viewer.run(action);
    else if (find(tools)) viewer.choose(find(tools));
    else if (find(layers)) viewer.toggle(find(layers));
    else return /^[A-Z]$/.test(name); // Streamlit has keys of its own, such as R to run the page again.
    return true;
  }

  function swallow(event) {
    event.preventDefault();
    event.stopImmediatePropagation();
  }

  addEventListener("keydown", (event) => {
    tabbing ||= event.key === "Tab";
    if (event.key && isOurs(event) && press(event)) swallow(event);
  }, true);
  addEventListener("keyup", (event) => {
    const leavesField = /^(Enter|Escape)$/.test(event.key) && event.target.matches?.(".st-key-review-panel input");
    if (leavesField && !tabbing) event.target.blur();
    if (event.key !== " " && event.key !== "Alt") return;
    viewer.pointer.hold(event.key, false);
    if (isOurs(event)) swallow(event);
  }, true);
  addEventListener("blur", () => [" ", "Alt"].forEach((key) => viewer.pointer.hold(key, false)));
}
