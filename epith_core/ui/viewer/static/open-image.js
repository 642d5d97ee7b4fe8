// An image that is on screen, was a moment ago, or is about to be: what the server says of it, and commands about it.

/** @import { Viewer } from "./viewer.js" */

import { Layers } from "./layers.js";
import { newId } from "./outbox.js";
import { Poster } from "./poster.js";
import { recall, store } from "./storage.js";

const RETRY_MS = 500;
const POLL_MS = { picture: 80, slide: 400 };

/** @param {Entry} entry */
const changesOutline = ({ envelope }) => envelope.revision !== null || envelope.command.kind === "withdraw";

/** @param {Desk} one @param {Desk} other */
export const isSameDesk = (one, other) => one.reviewer === other.reviewer && !one.consensus === !other.consensus;

/** @param {number} id @param {string | null} name */
export const rememberModel = (id, name) => store(sessionStorage, `epith-model:${id}`, name);

export class OpenImage {
  /** @type {ImageState | null} */
  state = null;
  /** Why it cannot be shown. @type {{text: string, isGone: boolean} | null} */
  problem = null;
  /** Counts the changes of its outline that the reader could not foresee. */
  surprises = 0;
  layers = new Layers(this);
  poster = new Poster();
  /** The job that outlines it. @type {number | "asking" | null} */
  #job = null;
  #loads = 0;
  #answers = 0;
  #timer = 0;

  /** @param {Viewer} viewer @param {number} id */
  constructor(viewer, id) {
    this.viewer = viewer;
    this.id = id;
  }

  /** The state, for callers that run only once it is there. */
  get known() {
    if (!this.state) throw new Error(`Image ${this.id} has not been loaded.`);
    return this.state;
  }

  /** @returns {Shown} */
  get shown() {
    const { image, reviewer, consensus, prediction } = this.known;
    const { preset, thresholds } = this.viewer.page.settings;
    return {
      image_id: this.id,
      content_hash: image.content_hash,
      reviewer,
      prediction_id: prediction?.id ?? null,
      preset: prediction && preset,
      threshold: (prediction && thresholds[prediction.model_hash]) ?? null,
      outlining: this.isOutlining,
      consensus,
    };
  }

  get isOutlining() {
    const { prediction, hides_prediction, outlining } = this.known;
    return !prediction && !hides_prediction && (outlining?.active ?? true);
  }

  /** The model whose prediction is wanted: the workspace's, unless the reader chose another for this image. */
  get model() {
    return recall(sessionStorage, `epith-model:${this.id}`) ?? this.viewer.page.settings.model;
  }

  /** @param {string | null} name */
  chooseModel(name) {
    rememberModel(this.id, name);
    this.outlineAgain();
  }

  outlineAgain() {
    this.#job = null;
    return this.load();
  }

  stopOutlining() {
    return this.viewer.page.ask(`/outlining/${this.#job}`, "DELETE");
  }

  get unsent() {
    return this.viewer.outbox.unsent.filter((entry) => this.isSubjectOf(entry));
  }

  get asked() {
    return this.viewer.outbox.asked.filter((entry) => this.isSubjectOf(entry));
  }

  /** @param {Entry} entry */
  isSubjectOf({ envelope: { shown } }) {
    return shown.content_hash === this.state?.image.content_hash && isSameDesk(shown, this.state);
  }

  /** The grade or the note as it will be once the outbox is empty. @param {"grade" | "note"} kind */
  given(kind) {
    const last = this.unsent.findLast(({ envelope }) => envelope.command.kind === kind);
    return /** @type {string | null} */ (last ? last.envelope.command[kind] : this.known.grading[kind]);
  }

  /**
   * Queue a command that holds only for the outline on screen: this revision, with the edits that are still unsent.
   * @param {Command} command @param {Pick<Entry, "preview" | "unforeseen">} appearance
   */
  edit(command, appearance = {}) {
    const after = this.unsent.findLast(changesOutline)?.envelope.id ?? null;
    return this.#queue({ revision: this.known.outline.revision, after, command }, appearance);
  }

  /**
   * Queue a command that holds whatever the outline is.
   * @param {Command} command @param {Pick<Entry, "preview" | "unforeseen">} appearance
   */
  record(command, appearance = {}) {
    return this.#queue({ revision: null, after: null, command }, appearance);
  }

  /** @param {Omit<Envelope, "id" | "shown">} parts @param {Pick<Entry, "preview" | "unforeseen">} appearance */
  #queue(parts, appearance) {
    const envelope = { id: newId(), shown: this.shown, ...parts };
    return this.viewer.outbox.add({ envelope, imageName: this.known.image.name, ...appearance });
  }

  /** @param {Entry} entry @param {Answer} answer */
  takeAnswer(entry, { before, after, changed, repaint, state }) {
    this.#answers += 1;
    const known = this.known.outline;
    const isOwn = before === known.revision && after === state.outline.revision;
    if (state.outline.revision !== known.revision) {
      if (!isOwn || entry.unforeseen) this.surprises += 1;
      this.layers.outdate(isOwn && !known.is_blank ? changed : null, repaint);
    }
    this.state = { ...this.known, ...state };
    if (entry.preview) this.layers.merging.push(entry.preview);
    if (entry.envelope.command.kind === "scale") this.outlineAgain();
    else this.#follow();
  }

  /**
   * Ask the server how things stand. The image on screen goes on asking while there is no answer.
   * @returns {Promise<void>}
   */
  async load() {
    clearTimeout(this.#timer);
    const { page } = this.viewer;
    const query = new URLSearchParams({ model: this.model, ...(page.settings.consensus && { consensus: "1" }) });
    if (typeof this.#job === "number") query.set("job", `${this.#job}`);
    const [loads, answers] = [++this.#loads, this.#answers];
    const { answer, error, status } = await page.ask(`/review/${this.id}?${query}`);
    if (loads !== this.#loads) return;
    // It may be older than the answer that overtook it.
    if (answers !== this.#answers) return this.load();
    this.problem = answer || (this.state && !error) ? null : problemOf(error, status);
    if (answer) this.#take(answer);
    else this.#loadIn(RETRY_MS, status !== 404 && status !== 410);
    this.viewer.imageLoaded(this);
  }

  /** @param {ImageState} state */
  #take(state) {
    const known = this.state;
    // The edits under way will tell of the outline themselves, and in the order in which they were made.
    const isBusy = known && isSameDesk(known, state) && this.unsent.some(changesOutline);
    if (known && isBusy) state.outline = known.outline;
    if (known && known.outline.revision !== state.outline.revision) {
      this.surprises += 1;
      this.layers.outdate(null, null);
    }
    this.state = state;
    this.#follow();
  }

  /** Have a missing prediction made, and keep up with the jobs that concern the image on screen. */
  async #follow() {
    const { image, outline, prediction, teaching } = this.known;
    if (this.viewer.current !== this) return;
    if (prediction) this.#job = null;
    const isSettled = !this.unsent.length && this.asked.every((entry) => entry.question?.topic === "approval");
    if (prediction && outline.awaits_prediction && isSettled) {
      this.edit({ kind: "begin" }, { unforeseen: true });
    }
    if (this.isOutlining && this.#job === null) {
      this.#job = "asking";
      const query = new URLSearchParams({ image: `${this.id}`, model: this.model });
      const { answer } = await this.viewer.page.ask(`/outlining?${query}`, "POST");
      if (this.#job === "asking") this.#job = answer?.job ?? null;
    }
    this.#loadIn(POLL_MS[image.is_slide ? "slide" : "picture"], this.isOutlining || Boolean(teaching.job?.active));
  }

  /** @param {number} delay @param {boolean} isNeeded */
  #loadIn(delay, isNeeded) {
    if (!isNeeded) return;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.viewer.current === this && this.viewer.isActive && this.load(), delay);
  }

  /** Fetch all that it will open with. */
  async prepare() {
    await this.load();
    if (!this.state) return;
    const { stage, page } = this.viewer;
    const view = stage.openingView(this.state.image);
    await Promise.all([this.poster.load(page.routes, this.state.image, view, stage.size), this.layers.prepare(view)]);
  }

  close() {
    this.layers.close();
    this.poster.close();
  }
}

/** @param {string | undefined} error @param {number | undefined} status */
const problemOf = (error, status) => ({ text: error ?? "The server does not answer.", isGone: status === 410 });
