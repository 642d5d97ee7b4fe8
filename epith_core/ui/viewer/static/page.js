// The Streamlit page around the viewer. It sends settings, and draws details of whatever the viewer reports to be on
// screen. Nothing that is stored passes through it, so a run may be late, cut short or lost.

import { newId } from "./outbox.js";

const REPEAT_MS = 2000;
const TIMEOUT_MS = 60_000;

export class Page {
  /** @type {Component<PageData>} */
  #component;
  /** @type {{id: string} | null} */
  #report = null;
  #timer = 0;
  #isDue = false;
  #compose;

  /** @param {Component<PageData>} component @param {() => object | null} compose Gives a report, or null for later. */
  constructor(component, compose) {
    this.#component = component;
    this.#compose = compose;
  }

  get data() {
    return this.#component.data;
  }

  get routes() {
    return this.data.routes;
  }

  get settings() {
    return this.data.settings;
  }

  /** @param {Component<PageData>} component */
  update(component) {
    this.#component = component;
    // Streamlit forgets the last report at the browser's Back, and when the server restarts.
    if (this.data.received === null && !this.#isDue) this.reportIn(0);
  }

  /** A run takes time from the viewer, so it waits for a pause. @param {number} delay */
  reportIn(delay) {
    clearTimeout(this.#timer);
    this.#isDue = true;
    this.#timer = setTimeout(() => this.#send(), delay);
  }

  #send() {
    const content = this.#compose();
    this.#isDue = false;
    if (content) {
      this.#report = { id: newId(), ...content };
      this.#component.setStateValue("report", this.#report);
    }
    this.#timer = setTimeout(() => (!content || this.data.received !== this.#report?.id) && this.#send(), REPEAT_MS);
  }

  /**
   * A request to the app's own routes. There is neither an answer nor an error if the server is out of reach.
   * @param {string} path
   */
  async ask(path, method = "GET") {
    try {
      const url = new URL(this.routes + path, location.href);
      url.searchParams.set("reviewer", this.settings.reviewer);
      const response = await fetch(url, { method, signal: AbortSignal.timeout(TIMEOUT_MS) });
      const content = await response.json();
      return response.ok ? { answer: content } : { error: `${content.error}`, status: response.status };
    } catch {
      return {};
    }
  }
}
