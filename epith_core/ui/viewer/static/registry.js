// Tools, layers and actions register here; the toolbar, the keys and the help are built from these lists.
// Any entry may have `available(viewer)`. `keys` are as in `keyName` of keys.js, and the first is the one shown.

/**
 * {name, label, icon, keys, hint, and:}
 *   draws: "path", "box" or "point". A tool without it moves the view.
 *   gesture({points, radius, erase, shift}): what to send. It is also previewed, in `colour(gesture)`.
 *   loops: it can fill closed loops. reach: its ring is that many times the brush's.
 *   route: where gestures go, if not to /gestures. The answer is a draft's state.
 *   finish(viewer, gesture): in place of sending.
 *   onOpen(viewer), onDraft(viewer, answer): after a new image is opened, and after any gesture on it is answered.
 *   onRefresh(viewer): whenever the controls are brought up to date.
 *   options(viewer): an element for the toolbar while the tool is chosen.
 */
export const tools = [];

/**
 * {name, label, keys, swatch, on, and:}
 *   followsDraft: its tiles are fetched again where the draft changes.
 *   fillable: it has outlines that can be filled in.
 *   loops: it can fill closed loops. reach: its ring is that many times the brush's.
 *   route: where its tiles are, if not at /layers/NAME.
 *   query(viewer): more parameters for them. When these change, so do the tiles.
 * Later layers lie on top.
 */
export const layers = [];

/** {name, label, keys, run(viewer), and optionally icon, repeats, enabled(viewer), pressed(viewer), whileDrawing} */
export const actions = [];

export const isAvailable = (entry, viewer) => entry.available?.(viewer) ?? true;
