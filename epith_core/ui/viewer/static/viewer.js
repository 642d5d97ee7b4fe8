// The viewer as a whole. There is one for the page's lifetime, so Streamlit's reruns cannot disturb it.

import { Controls } from "./controls.js";
import { element, prefer, preferences, setState } from "./dom.js";
import { listenToKeys } from "./keys.js";
import { flushShapesCanvas, Link } from "./link.js";
import { Outbox } from "./outbox.js";
import { isOn, Overlay } from "./overlay.js";
import { Pointer } from "./pointer.js";
import { isAvailable, layers, tools } from "./registry.js";
import { Stage } from "./stage.js";

const PANEL_DELAY_MS = 600;
const PREFETCH_DELAY_MS = 200;
const PREDICTION_POLL_MS = 80;

export class Viewer {
  tool = tools[0];
  /** As the server last told it: {revision, canUndo, canRedo}. */
  draft = {};
  #link = new Link();
  #notices = element("div", { class: "ev-notices", role: "alert" });
  #noticeNodes = new Map();
  #awaited = new Set();
  #answers = 0;
  #panelTimer = 0;

  constructor({ data, parentElement }) {
    this.data = data;
    const picture = element("div", { class: "ev-picture" });
    this.overlay = new Overlay(this);
    this.pointer = new Pointer(this, picture);
    this.controls = new Controls(this);
    const { toolbar, optionsBar, scaleBar, statusBar, help } = this.controls;
    const view = element("div", { class: "ev-stage" }, picture, this.pointer.ring, scaleBar, optionsBar, this.#notices);
    this.root = parentElement.appendChild(element("div", { class: "epith-viewer" }, toolbar, view, statusBar, help));
    this.stage = new Stage(picture, {
      onDraw: () => this.#viewChanged(),
      onLoading: (loading) => this.#tilesLoading(loading),
      ownsDrag: () => this.pointer.isDrawing,
    });
    this.stage.osd.canvas.append(this.overlay.canvas);
    this.outbox = new Outbox({
      onAnswer: (entry, answer) => this.#answered(entry, answer),
      onRefusal: (entry, error) => {
        this.notify(entry.key, `An edit to ${entry.imageName} was not saved. ${error}`, { closable: true });
        this.overlay.drawSoon();
      },
      onChange: () => this.#refreshControls(),
    });
    listenToKeys(this);
    addEventListener("focus", () => this.root.isConnected && this.#checkDraft());
    addEventListener("popstate", () => {
      const image = new URLSearchParams(location.search).get("image");
      if (image && this.root.isConnected) this.emit("address", { image });
    });
    addEventListener("pointerup", (event) => {
      if (event.target.closest?.(".st-key-shapes-canvas")) setTimeout(flushShapesCanvas, 50);
    });
  }

  /** With what Python has just sent. */
  update(component) {
    const { data, parentElement } = component;
    const isNew = data.shown.image_id !== this.shown?.image_id || data.image.hash !== this.data.image.hash;
    const previous = this.data;
    if (this.root.parentElement !== parentElement) parentElement.append(this.root);
    if (isNew) this.pointer.finish();
    this.#link.update(component);
    if (isNew || !data.predictingJob) this.predictionId = null;
    this.data = data;
    this.shown = { ...data.shown, prediction_id: data.shown.prediction_id ?? this.predictionId };
    this.root.hidden = data.drawingShapes;
    this.overlay.shapes.set(data.shapes);
    if (isNew) this.#open();
    else if (data.draft.revision !== this.draft.revision || data.shown.reviewer !== previous.shown.reviewer) this.#checkDraft();
    if (data.request && data.request.id !== this.requestId) {
      this.requestId = data.request.id;
      this.emitWhenSaved(data.request.name, data.request.details);
    }
    // Shapes are there to be clicked, which a brush would take for a dab.
    if (!isAvailable(this.tool, this) || (data.shapes.length && !previous.shapes.length)) this.tool = tools[0];
    if (data.predictingJob) this.#awaitPrediction();
    this.refresh();
  }

  /** This image's gestures that the server has not yet answered. */
  get unsent() {
    return this.outbox.entries.filter((entry) => entry.shown.content_hash === this.shown.content_hash);
  }

  /** There is neither a draft nor a truth. */
  get isBlank() {
    return this.draft.revision === "blank";
  }

  query(parameters = {}) {
    return new URLSearchParams({ shown: JSON.stringify(this.shown), ...parameters }).toString();
  }

  refresh() {
    this.#refreshControls();
    this.overlay.drawSoon();
  }

  #refreshControls() {
    const { entries, failures, trouble } = this.outbox;
    const waiting = this.#awaited.size ? " Epith will go on once they are saved." : "";
    const kept = `${trouble} Your unsaved edits are kept in this browser and sent again.${waiting}`;
    this.notify("unsent", entries.length && failures > 1 ? kept : null);
    for (const tool of tools) tool.onRefresh?.(this);
    this.controls.refresh();
    this.pointer.refresh();
  }

  choose(tool) {
    this.tool = tool;
    this.refresh();
  }

  toggle(layer) {
    prefer({ layers: { ...preferences.layers, [layer.name]: this.overlay.hidden || !isOn(layer) } });
    this.overlay.hidden = false;
    this.refresh();
  }

  run(action) {
    action.run(this);
    this.refresh();
  }

  /** Queue a gesture. It is previewed in `colour`, if any, until the layers show it. */
  send(gesture, { route = "/gestures", colour } = {}) {
    // Nobody should edit what they cannot see.
    const truth = layers.find((layer) => layer.name === "truth");
    if (this.overlay.hidden || !isOn(truth)) this.toggle(truth);
    clearTimeout(this.#panelTimer);
    const url = `${this.data.routes}${route}?${this.query()}`;
    this.outbox.add({ url, shown: this.shown, imageName: this.data.image.name, gesture, colour });
  }

  /** Have Python run the page with this event. */
  emit(name, details = {}, shown = this.shown) {
    clearTimeout(this.#panelTimer);
    this.#link.emit({ name, details, shown });
  }

  async emitWhenSaved(name, details) {
    if (this.#awaited.has(name)) return;
    const { shown } = this;
    this.#awaited.add(name);
    this.pointer.finish();
    const allSaved = await this.outbox.emptied();
    this.#awaited.delete(name);
    flushShapesCanvas();
    if (allSaved && this.root.isConnected) this.emit(name, details, shown);
  }

  leave(direction) {
    flushShapesCanvas();
    this.emit(direction);
  }

  escape() {
    this.root.querySelector(":popover-open")?.hidePopover();
    this.pointer.cancel();
    if (this.data.drawingShapes) this.emitWhenSaved("close-shapes");
  }

  click(point) {
    const shape = !this.overlay.hidden && this.overlay.shapes.at(point, this.stage.view.scale);
    if (shape) this.emit("shape", { id: shape.id, x: point[0], y: point[1] });
  }

  /** Show a line over the image, in place of any with that id. Null takes it away. */
  notify(id, text, { closable = false } = {}) {
    const present = this.#noticeNodes.get(id);
    if ((present?.firstChild.textContent ?? null) === text) return;
    present?.remove();
    this.#noticeNodes.delete(id);
    if (text === null) return;
    const close = element("button", { type: "button", onclick: () => this.notify(id, null) }, "Close");
    const notice = element("div", { class: `ev-notice ev-notice-${closable ? "error" : id}` }, text, ...(closable ? [close] : []));
    this.#noticeNodes.set(id, this.#notices.appendChild(notice));
  }

  #open() {
    clearTimeout(this.#panelTimer);
    this.draft = this.data.draft;
    this.prefetched = false;
    Object.assign(this.root.dataset, { image: this.shown.image_id, tiles: "loading", overlays: "loading" });
    this.overlay.clear();
    this.stage.open(this.data.image);
    this.outbox.adopt();
    for (const tool of tools) tool.onOpen?.(this);
  }

  #viewChanged() {
    this.overlay.draw();
    this.controls.showScale();
    this.root.classList.toggle("ev-fitted", this.stage.isFitted);
  }

  #tilesLoading(loading) {
    setState(this.root, "tiles", loading ? "loading" : "ready");
    if (loading || this.prefetched) return;
    this.prefetched = true;
    setTimeout(() => this.#prefetch(), PREFETCH_DELAY_MS);
  }

  async #prefetch() {
    const { next } = this.data;
    for (const url of next ? [...this.stage.firstTiles(next.image), ...this.overlay.firstTiles(next)] : []) {
      if (this.data.next?.image.hash !== next.image.hash) return;
      await fetch(url, { priority: "low" }).then((tile) => tile.blob()).catch(() => null);
    }
  }

  #answered(entry, answer) {
    if (entry.shown.content_hash !== this.shown.content_hash || entry.shown.reviewer !== this.shown.reviewer) return;
    this.#answers += 1;
    this.#takeDraft(answer);
    this.overlay.merge(entry);
    for (const tool of tools) tool.onDraft?.(this, answer);
  }

  #takeDraft(draft) {
    const [known, wasBlank] = [this.draft.revision, this.isBlank];
    this.draft = draft;
    if (draft.revision === known) return;
    this.overlay.outdate(draft.before === known && !wasBlank ? draft.changed : null);
    this.#refreshPanelSoon();
  }

  #refreshPanelSoon() {
    clearTimeout(this.#panelTimer);
    this.#panelTimer = setTimeout(() => {
      if (this.pointer.isDrawing) this.#refreshPanelSoon();
      else if (this.root.isConnected && this.draft.revision !== this.data.draft.revision) this.emit("changed");
    }, PANEL_DELAY_MS);
  }

  /** Python, or another tab, may have changed the draft. What Python sends can be older than a stroke's answer. */
  async #checkDraft() {
    const [query, answers] = [this.query(), this.#answers];
    const draft = await this.#get(`/draft?${query}`);
    if (!draft || query !== this.query() || answers !== this.#answers) return;
    this.#takeDraft(draft);
    this.refresh();
  }

  async #awaitPrediction() {
    if (this.polling) return;
    this.polling = true;
    let told = null;
    while (this.data.predictingJob && this.root.isConnected) {
      const job = this.data.predictingJob;
      const progress = job === told ? null : await this.#get(`/predicting/${job}?${this.query()}`);
      if (progress && job === this.data.predictingJob) {
        const ended = progress.predictionId !== null || !progress.active;
        const share = progress.share >= 0.01 ? ` ${Math.floor(100 * progress.share)}%` : "";
        this.notify("predicting", ended ? null : `Outlining the epithelium…${share}`);
        if (ended) {
          told = job;
          this.predictionId = progress.predictionId;
          this.shown = { ...this.shown, prediction_id: progress.predictionId };
          this.refresh();
          this.overlay.draw();
          this.emit("changed");
        }
      }
      await new Promise((resolve) => setTimeout(resolve, PREDICTION_POLL_MS * (this.data.image.isSlide ? 5 : 1)));
    }
    this.notify("predicting", null);
    this.polling = false;
  }

  #get(path) {
    return fetch(this.data.routes + path).then((response) => (response.ok ? response.json() : null)).catch(() => null);
  }
}
