// Whether the reader has seen what a key would store. A key that comes too soon is turned away with a word, never
// kept for later: by then it would be about something that she had not looked at.

/** @import { OpenImage } from "./open-image.js" */
/** @import { Viewer } from "./viewer.js" */

import { setState } from "./dom.js";

/** Nobody answers a picture sooner than this, so a quicker key was meant for what came before. */
const GLANCE_MS = 250;

export class Sight {
  /** When the picture, and the outline that approving would take, came on screen. */
  #since = { picture: Infinity, outline: Infinity };
  /** The rest of a burst of keys is as blind as its first. */
  #turnedAwayAt = -Infinity;
  #outlineShown = "";
  /** @type {unknown[]} */
  #predictionShown = [];
  #timer = 0;
  #viewer;

  /** @param {Viewer} viewer */
  constructor(viewer) {
    this.#viewer = viewer;
  }

  reset() {
    this.#since = { picture: Infinity, outline: Infinity };
    this.#show();
  }

  /** After each drawing of the overlay. @param {OpenImage} image */
  drawn(image) {
    this.#noteChange(image);
    const [{ outline, prediction }, since, now] = [image.known, this.#since, performance.now()];
    if (since.outline < Infinity) return;
    if (since.picture === Infinity && this.#viewer.stage.isComplete) {
      since.picture = now;
      this.#viewer.pictureShown();
    }
    const isDrawn = outline.is_blank ? !prediction || image.layers.has("prediction") : image.layers.has("truth");
    if (since.picture < Infinity && isDrawn && !image.unsent.some((entry) => entry.unforeseen)) since.outline = now;
    this.#show();
  }

  /** The image, if its picture is up. A stroke needs no more, as it is aimed at what is there. */
  forPointer() {
    return this.#since.picture < Infinity ? this.#viewer.onStage : this.turnAway("the image was not on screen yet");
  }

  /**
   * The image, if the reader had had a glance at that much of it when she pressed.
   * @param {"picture" | "outline"} part @param {Event} event
   */
  forKey(part, { timeStamp }) {
    const image = this.#viewer.onStage;
    if (image) this.#noteChange(image);
    if (timeStamp >= Math.max(this.#since[part], this.#turnedAwayAt) + GLANCE_MS) return image;
    this.#turnedAwayAt = timeStamp;
    const what = timeStamp >= this.#since.picture + GLANCE_MS && part === "outline" ? "outline" : "image";
    return this.turnAway(
      `the ${what} ${this.#since[part] < Infinity ? "had only just come up" : "was not on screen yet"}`,
    );
  }

  /** @param {string} reason */
  turnAway(reason) {
    this.#viewer.notices.flash(`Nothing was stored: ${reason}. Look, then try again.`, "too-soon");
    this.#show();
    return null;
  }

  /** @param {OpenImage} image */
  #noteChange(image) {
    const { outlining, prediction_id, preset, threshold, ...shown } = image.shown;
    const { is_blank, awaits_prediction } = image.known.outline;
    // Once there is a draft or a truth, approving takes that, whatever prediction comes up behind it.
    if (is_blank || awaits_prediction) this.#predictionShown = [prediction_id, preset, threshold];
    const unforeseen = image.unsent.findLast((entry) => entry.unforeseen)?.key;
    const now = JSON.stringify([shown, this.#predictionShown, image.surprises, unforeseen]);
    if (now !== this.#outlineShown) this.#since.outline = Infinity;
    this.#outlineShown = now;
  }

  /** The buttons that store are dimmed until they would work. */
  #show() {
    clearTimeout(this.#timer);
    const { picture, outline } = this.#since;
    const now = performance.now();
    const waits = [picture, outline].map((since) => Math.max(since, this.#turnedAwayAt) + GLANCE_MS - now);
    const seen = waits[0] > 0 ? "nothing" : waits[1] > 0 ? "picture" : "all";
    for (const node of [this.#viewer.root, this.#viewer.panel.root]) setState(node, "seen", seen);
    const next = waits.find((wait) => wait > 0) ?? Infinity;
    if (next < Infinity) this.#timer = setTimeout(() => this.#show(), next);
  }
}
