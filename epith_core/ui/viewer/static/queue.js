// The order in which images come up. It is a snapshot, so that an image keeps its place when approving it takes it
// out of the filter.

/** @import { Page } from "./page.js" */

const RETRY_MS = 1000;

export class Queue {
  /** Null until the server has answered. @type {number[] | null} */
  ids = null;
  #filter = "";
  #reviewer = "";
  #page;

  /** @param {Page} page */
  constructor(page) {
    this.#page = page;
  }

  get isOutdated() {
    const { filter, reviewer } = this.#page.settings;
    return this.#filter !== JSON.stringify(filter) || this.#reviewer !== reviewer;
  }

  async reload() {
    const filter = JSON.stringify(this.#page.settings.filter);
    [this.#filter, this.#reviewer, this.ids] = [filter, this.#page.settings.reviewer, null];
    while (filter === this.#filter && !this.ids) {
      if (!(await this.extend())) await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }

  /** Add the images that have come in since. Returns whether the server answered. */
  async extend() {
    const [filter, reviewer] = [this.#filter, this.#reviewer];
    const { answer } = await this.#page.ask(`/queue?${new URLSearchParams({ filter })}`);
    if (answer && filter === this.#filter && reviewer === this.#reviewer)
      this.ids = [...new Set([...(this.ids ?? []), ...answer])];
    return Boolean(answer);
  }

  /** An image outside the queue comes before its first. @param {number} id @param {number} direction */
  neighbour(id, direction) {
    return this.ids?.[this.ids.indexOf(id) + direction];
  }

  /** @param {number} id */
  placeOf(id) {
    if (!this.ids) return "";
    const [number, count] = [this.ids.indexOf(id) + 1, this.ids.length];
    return number ? `${number.toLocaleString("en")} of ${count.toLocaleString("en")}` : "outside the filter";
  }

  /** @param {number} id */
  forget(id) {
    this.ids &&= this.ids.filter((other) => other !== id);
  }
}
