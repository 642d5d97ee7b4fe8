// Which image is on screen. This is the one place that knows: the address follows it, and Streamlit is told.

/** @import { Viewer } from "./viewer.js" */

import { OpenImage, rememberModel } from "./open-image.js";
import { Queue } from "./queue.js";

const KEPT_IMAGES = 4;

export class Browsing {
  /** @type {OpenImage | null} */
  current = null;
  /** With their tiles, least recently wanted first. @type {Map<number, OpenImage>} */
  kept = new Map();
  path = "";
  /** How the reader came to the current image, so that a deleted one can be passed. */
  #direction = 0;
  #viewer;

  /** @param {Viewer} viewer */
  constructor(viewer) {
    this.#viewer = viewer;
    this.queue = new Queue(viewer.page);
    addEventListener("popstate", () => {
      const id = addressed();
      if (viewer.isActive && id !== null) viewer.sheet.closeThen(() => this.#open(id));
    });
  }

  /** On coming to the Review screen. */
  async arrive() {
    this.path = location.pathname;
    this.#open(null);
    this.forgetOthers();
    takeModelFromAddress();
    this.#open(addressed());
    await this.reloadQueue();
  }

  async reloadQueue() {
    await this.queue.reload();
    if (!this.current) this.#open(this.queue.ids?.[0] ?? null);
    this.keepAddress();
    this.#viewer.refresh();
    if (this.#viewer.stage.isComplete) this.fetchAhead();
  }

  /** Streamlit rewrites the address when its own link to Review is clicked. */
  keepAddress() {
    if (this.current && this.#viewer.isActive && addressed() !== this.current.id) {
      history.replaceState({}, "", addressOf(this.current.id));
    }
  }

  /** @param {number} id */
  goTo(id, direction = 0) {
    if (id === this.current?.id) return;
    this.#open(id, direction);
    history.pushState({}, "", addressOf(id));
  }

  /** To the next (+1) or previous (-1) image. @param {number} direction @param {string} [atTheEnd] */
  async step(direction, atTheEnd = `There is no ${direction > 0 ? "next" : "previous"} image.`) {
    const from = this.current;
    if (!from) return;
    const isAnswered = this.queue.neighbour(from.id, direction) !== undefined || (await this.queue.extend());
    const id = this.queue.neighbour(from.id, direction);
    if (from !== this.current || !this.#viewer.isActive) return;
    if (id !== undefined) this.goTo(id, direction);
    else this.#viewer.notices.flash(isAnswered || this.queue.ids ? atTheEnd : "The server does not answer.");
  }

  async fetchAhead() {
    const id = this.current ? this.queue.neighbour(this.current.id, +1) : undefined;
    if (id !== undefined) await this.#image(id).prepare();
  }

  /** An image turned out to be deleted. @param {OpenImage} image */
  pass({ id }) {
    const isCurrent = id === this.current?.id;
    const beyond = isCurrent && this.#direction ? this.queue.neighbour(id, this.#direction) : undefined;
    if (beyond !== undefined) this.#open(beyond, this.#direction);
    if (id !== this.current?.id) this.queue.forget(id);
    this.keepAddress();
  }

  /** What was fetched for them may belong to other settings. */
  forgetOthers(most = 0) {
    for (const [id, image] of this.kept) {
      if (image === this.current || this.kept.size <= most) continue;
      image.close();
      this.kept.delete(id);
    }
  }

  /** @param {number | null} id */
  #open(id, direction = 0) {
    if (id === (this.current?.id ?? null)) return;
    this.#direction = direction;
    this.#viewer.pointer.finish();
    this.current = id === null ? null : this.#image(id);
    this.#viewer.imageChanged();
    this.current?.load();
  }

  /** @param {number} id */
  #image(id) {
    const image = this.kept.get(id) ?? new OpenImage(this.#viewer, id);
    this.kept.delete(id);
    this.kept.set(id, image);
    this.forgetOthers(KEPT_IMAGES);
    return image;
  }
}

function addressed() {
  const address = new URLSearchParams(location.search).get("image");
  return address === null ? null : Number(/^\d{1,9}$/.test(address) && address);
}

/** @param {number} id */
function addressOf(id) {
  const url = new URL(location.href);
  url.searchParams.set("image", `${id}`);
  return url;
}

/** A row of the metrics names its model. That holds for this image alone, so the address does not keep it. */
function takeModelFromAddress() {
  const [url, id] = [new URL(location.href), addressed()];
  if (id === null || !url.searchParams.has("model")) return;
  rememberModel(id, url.searchParams.get("model"));
  url.searchParams.delete("model");
  history.replaceState({}, "", url);
}
