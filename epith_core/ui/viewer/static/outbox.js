// Gestures on their way to the server: one at a time, in order, and kept in the browser until they are answered.
// Each has an id that the server remembers, so sending one twice, or from two tabs, does no harm.

import { recall, store } from "./dom.js";

const PREFIX = "epith-unsent:";
const RETRY_MS = [200, 500, 1000];
const REFUSALS = [400, 404, 409, 413, 422];
const MAX_CRASHES = 3;

export const newId = () => crypto.getRandomValues(new BigUint64Array(2)).reduce((id, part) => id + part.toString(36), "");

export class Outbox {
  /** Each is {key, url, shown, imageName, gesture}. */
  entries = [];
  failures = 0;
  #refusals = 0;
  #lastTime = 0;
  #sending = null;

  constructor({ onAnswer, onRefusal, onChange }) {
    Object.assign(this, { onAnswer, onRefusal, onChange });
    addEventListener("beforeunload", (event) => this.entries.length && event.preventDefault());
  }

  add(entry) {
    this.#lastTime = Math.max(Date.now(), this.#lastTime + 1);
    const gesture = { ...entry.gesture, id: newId() };
    const kept = { ...entry, gesture, key: `${PREFIX}${this.#lastTime}-${gesture.id}` };
    store(localStorage, kept.key, kept);
    this.entries.push(kept);
    this.#start();
  }

  /** Take over what an earlier page, or another tab, has left unsent. */
  adopt() {
    const own = new Set(this.entries.map((entry) => entry.key));
    const keys = Object.keys(localStorage).filter((key) => key.startsWith(PREFIX) && !own.has(key));
    this.entries.push(...keys.sort().map((key) => recall(localStorage, key)).filter(Boolean));
    this.#start();
  }

  /** Resolves once nothing is left: to true, unless a gesture was refused in the meantime. */
  async emptied() {
    const refusals = this.#refusals;
    this.adopt();
    await this.#sending;
    return refusals === this.#refusals;
  }

  #start() {
    if (this.entries.length) this.#sending ??= this.#sendAll();
    this.onChange();
  }

  async #sendAll() {
    while (this.entries.length) {
      const entry = this.entries[0];
      const { answer, error } = await this.#deliver(entry);
      this.entries.shift();
      localStorage.removeItem(entry.key);
      this.failures = 0;
      if (!answer) this.#refusals += 1;
      // On its own, so that a fault in drawing cannot stop the sending.
      queueMicrotask(() => {
        if (answer) this.onAnswer(entry, answer);
        else this.onRefusal(entry, error);
        this.onChange();
      });
    }
    this.#sending = null;
  }

  async #deliver(entry) {
    const request = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(entry.gesture) };
    for (let crashes = 0; ; ) {
      try {
        const response = await fetch(entry.url, { ...request, redirect: "error", signal: AbortSignal.timeout(90_000) });
        if (response.ok) return { answer: await response.json() };
        const { error } = await response.json().catch(() => ({}));
        if (REFUSALS.includes(response.status) && (error || response.status === 413)) return { error: error ?? "It is too long." };
        if (response.status === 500 && ++crashes === MAX_CRASHES) return { error: "The server failed on it." };
        this.trouble = error ?? (response.status === 401 ? "Sign in again in another tab." : "The server is not ready.");
      } catch {
        this.trouble = "The server does not answer.";
      }
      const wait = RETRY_MS[Math.min(this.failures++, RETRY_MS.length - 1)];
      this.onChange();
      await new Promise((resolve) => setTimeout(resolve, wait));
    }
  }
}
