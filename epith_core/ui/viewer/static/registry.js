// Tools, layers and actions register here; the toolbar, the keys and the help are built from these lists.

/** @import { OpenImage } from "./open-image.js" */
/** @import { Viewer } from "./viewer.js" */

/**
 * @typedef {object} Control
 * @property {string} [name]
 * @property {string} [label]
 * @property {string} [icon]
 * @property {string} [hint]
 * @property {string[]} [keys] As from `keyName` in keys.js. The first is the one shown.
 * @property {(image: OpenImage) => boolean} [available]
 */

/**
 * A press of the pointer, in image pixels.
 * @typedef {{points: Point[], radius: number, angle: number, erase: boolean, shift: boolean}} Stroke
 */

/**
 * @typedef {object} ToolParts
 * @property {"path" | "box" | "line" | "point"} [draws] A tool without it moves the view.
 * @property {(stroke: Stroke) => Command} [command] The edit that a stroke makes.
 * @property {(stroke: Stroke) => Preview} [preview]
 * @property {(image: OpenImage, stroke: Stroke) => void} [finish] In place of an edit.
 * @property {boolean} [loops] It can fill closed loops.
 * @property {number} [reach] Its ring is that many times the brush's.
 * @property {(viewer: Viewer) => HTMLElement} [options] For the bar over the image, while the tool is chosen.
 * @property {(viewer: Viewer) => void} [onRefresh] Whenever the controls are brought up to date.
 * @property {(context: CanvasRenderingContext2D, image: OpenImage) => void} [draw] Over the layers, in image pixels.
 * @typedef {Control & ToolParts} Tool
 */

/**
 * @typedef {object} LayerParts
 * @property {string} name Its tiles are at /layers/NAME.
 * @property {boolean} on At first.
 * @property {(image: OpenImage) => boolean} exists
 * @property {string} [swatch]
 * @property {boolean} [followsDraft] Its tiles are fetched again where the draft changes.
 * @property {boolean} [fillable] It has outlines that can be filled in.
 * @property {Partial<Shown>} [ignores] What does not decide its tiles, with the values to send instead.
 * @property {(image: OpenImage) => Record<string, string>} [query] What else decides them.
 * @typedef {Control & LayerParts} Layer
 */

/**
 * @typedef {object} ActionParts
 * @property {(viewer: Viewer, event: Event) => unknown} run
 * @property {boolean} [repeats] While its key is held.
 * @property {boolean} [onSheet] It works during Draw shapes too.
 * @property {(image: OpenImage) => boolean} [enabled]
 * @property {(viewer: Viewer) => boolean} [pressed]
 * @typedef {Control & ActionParts} Action
 */

/** @type {Tool[]} */
export const tools = [];
/** Later layers lie on top. @type {Layer[]} */
export const layers = [];
/** @type {Action[]} */
export const actions = [];

/** @param {Control} control @param {OpenImage | null} image */
export const isAvailable = ({ available }, image) => !available || (image !== null && available(image));

/** @template {Control} Kind @param {Kind[]} controls @param {string} name */
export const named = (controls, name) => /** @type {Kind} */ (controls.find((control) => control.name === name));

/** @param {OpenImage} image */
export const hasPrediction = (image) => image.known.prediction !== null;
