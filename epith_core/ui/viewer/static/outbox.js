// The one way in which Review stores anything. Commands go to the server one at a time and in order, and stay in the
// browser until they are applied, or until the reader has settled the question that one raised. Each has an id that the
// server remembers, so sending one twice, or from two tabs, does no harm.

import { recall, store } from "./storage.js";

const PREFIX = "epith-command:";
const RETRY_MS = [200, 500, 1000];
const REFUSALS = [400, 404, 409, 413, 422];
const MAX_CRASHES = 3;

export const newId = () =>
  crypto.getRandomValues(new BigUint64Array(2)).reduce((id, part) => id + part.toString(36), "");

/** @param {string} reason @returns {{question: Question}} */
const refusal = (reason) => ({ question: { topic: "refused", text: reason, answers: [] } });

/**
 * @typedef {object} Owner
 * @property {(entry: Entry) => string} addressOf
 * @property {(entry: Entry, answer: Answer) => void} onAnswer
 * @property {(entry: Entry) => void} onQuestion
 * @property {() => void} onChange
 */

export class Outbox {
  /** On their way, oldest first. @type {Entry[]} */
  unsent = [];
  /** Not applied, each with its question. @type {Entry[]} */
  asked = [];
  failures = 0;
  trouble = "";
  #lastTime = 0;
  #isSending = false;
  #owner;

  /** @param {Owner} owner */
  constructor(owner) {
    this.#owner = owner;
    addEventListener("storage", ({ key, newValue }) => {
      if (newValue === null) this.drop(this.asked.filter((entry) => entry.key === key));
    });
  }

  /** @param {Omit<Entry, "key">} unkept */
  add(unkept) {
    this.#lastTime = Math.max(Date.now(), this.#lastTime + 1);
    const entry = { ...unkept, key: `${PREFIX}${this.#lastTime}-${unkept.envelope.id}` };
    store(localStorage, entry.key, entry);
    this.unsent.push(entry);
    this.#start();
    return entry;
  }

  /** The last command, if it has not been tried yet, so that a newer one may take its place. */
  get replaceable() {
    return this.unsent.length > 1 ? this.unsent.at(-1) : undefined;
  }

  /** @param {Entry[]} entries */
  drop(entries) {
    if (!entries.length) return;
    for (const { key } of entries) localStorage.removeItem(key);
    this.unsent = this.unsent.filter((entry) => !entries.includes(entry));
    this.asked = this.asked.filter((entry) => !entries.includes(entry));
    this.#owner.onChange();
  }

  /** Take over what an earlier page, or another tab, has left. */
  adopt() {
    const own = new Set([...this.unsent, ...this.asked].map((entry) => entry.key));
    const keys = Object.keys(localStorage).filter((key) => key.startsWith(PREFIX) && !own.has(key));
    for (const key of keys.sort()) {
      /** @type {Entry | null} */
      const entry = recall(localStorage, key);
      if (entry) (entry.question ? this.asked : this.unsent).push(entry);
      // A clock that was put back must not sort new commands before these.
      this.#lastTime = Math.max(this.#lastTime, Number.parseInt(key.slice(PREFIX.length), 10));
    }
    this.#start();
  }

  #start() {
    if (!this.#isSending) this.#sendAll();
    this.#owner.onChange();
  }

  async #sendAll() {
    this.#isSending = true;
    while (this.unsent.length) {
      const entry = this.unsent[0];
      const outcome = await this.#deliver(entry);
      this.unsent.shift();
      this.failures = 0;
      try {
        if (outcome && "question" in outcome) {
          this.asked.push(Object.assign(entry, outcome));
          store(localStorage, entry.key, entry);
          this.#owner.onQuestion(entry);
        } else if (outcome) {
          localStorage.removeItem(entry.key);
          this.#owner.onAnswer(entry, outcome);
        }
        this.#owner.onChange();
      } catch (error) {
        reportError(error); // A fault in drawing must not stop the sending.
      }
    }
    this.#isSending = false;
  }

  /** @param {Entry} entry @returns {Promise<Answer | {question: Question} | null>} Null if it must wait for its author. */
  async #deliver(entry) {
    const body = JSON.stringify(entry.envelope);
    const request = { method: "POST", headers: { "Content-Type": "application/json" }, body };
    for (let crashes = 0; ;) {
      try {
        const signal = AbortSignal.timeout(90_000);
        const response = await fetch(this.#owner.addressOf(entry), { ...request, redirect: "error", signal });
        if (response.ok) return await response.json();
        const { error, question, is_foreign } = await response.json().catch(() => ({}));
        if (is_foreign) return null;
        if (question) return { question };
        if (response.status === 413) return refusal("It is too long.");
        if (error && REFUSALS.includes(response.status)) return refusal(error);
        if (response.status === 500 && ++crashes === MAX_CRASHES) return refusal("The server failed on it.");
        this.trouble =
          error ?? (response.status === 401 ? "Sign in again in another tab." : "The server is not ready.");
      } catch {
        this.trouble = "The server does not answer.";
      }
      const wait = RETRY_MS[Math.min(this.failures++, RETRY_MS.length - 1)];
      this.#owner.onChange();
      await new Promise((resolve) => setTimeout(resolve, wait));
    }
  }
}
