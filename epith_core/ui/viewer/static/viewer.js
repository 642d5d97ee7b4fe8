// The viewer as a whole. There is one for the page's lifetime, so Streamlit's reruns cannot disturb it.

/** @import { OpenImage } from "./open-image.js" */
/** @import { Action, Layer, Tool } from "./registry.js" */

import { Approval } from "./approval.js";
import { Browsing } from "./browsing.js";
import { firstHalfOf } from "./clicks.js";
import { Controls } from "./controls.js";
import { element, setState } from "./dom.js";
import { listenToKeys } from "./keys.js";
import { Legend } from "./labels.js";
import { isOn } from "./layers.js";
import { Notices } from "./notices.js";
import { Outbox } from "./outbox.js";
import { Overlay } from "./overlay.js";
import { Page } from "./page.js";
import { Panel } from "./panel.js";
import { Pointer } from "./pointer.js";
import { isAvailable, layers, named, tools } from "./registry.js";
import { Sheet } from "./sheet.js";
import { Sight } from "./sight.js";
import { Stage } from "./stage.js";
import { prefer, preferences } from "./storage.js";

/** How long Streamlit's part of the panel waits: for the reader to stay on an image, and for a pause in her strokes. */
const REPORT_MS = { image: 120, edit: 600 };

/** The settings that decide what the server says of an image. */
const DECIDING = /** @type {const} */ (["reviewer", "consensus", "hides_prediction", "model"]);

export class Viewer {
  tool = tools[0];
  notices = new Notices();
  /** What Streamlit has drawn beside the image. @type {Details} */
  details = { image_id: null, marks: [], suggestion: null };
  /** The piece last clicked on the Measure tab. @type {{image_id: number, point: Point, click: number} | null} */
  #selected = null;
  #reported = "";

  /** @param {Component<PageData>} component */
  constructor(component) {
    const picture = element("div", { class: "ev-picture" });
    this.page = new Page(component, () => this.#report());
    this.outbox = new Outbox({
      addressOf: (entry) => this.#addressOf(entry),
      onAnswer: (entry, answer) => this.#answered(entry, answer),
      onQuestion: (entry) => this.#asked(entry),
      onChange: () => this.refresh(),
    });
    this.browsing = new Browsing(this);
    this.sight = new Sight(this);
    this.approval = new Approval(this);
    this.overlay = new Overlay(this);
    this.pointer = new Pointer(this, picture);
    this.sheet = new Sheet(this);
    this.panel = new Panel(this);
    this.controls = new Controls(this);
    this.legend = new Legend(this);
    const { toolbar, optionsBar, scaleBar, statusBar, help } = this.controls;
    const parts = [
      picture,
      this.pointer.ring,
      scaleBar,
      this.legend.root,
      this.sheet.root,
      optionsBar,
      this.notices.root,
    ];
    this.root = element(
      "div",
      { class: "epith-viewer" },
      toolbar,
      element("div", { class: "ev-stage" }, ...parts),
      statusBar,
      help,
    );
    component.parentElement.append(this.root);
    this.stage = new Stage(picture, {
      onDraw: () => this.#viewChanged(),
      onResize: () => this.sheet.closeThen(),
      ownsDrag: () => this.pointer.isDrawing,
    });
    this.stage.osd.canvas.append(this.overlay.canvas);
    this.root.remove();
    listenToKeys(this);
    addEventListener("focus", () => this.isActive && this.current?.load());
    addEventListener("click", (event) => this.#pressed(event));
    addEventListener("beforeunload", (event) => {
      if (this.outbox.unsent.length || this.sheet.isReportDue || this.sheet.hasOpenPolygon) event.preventDefault();
    });
  }

  /** The Review screen is up. */
  get isActive() {
    return this.root.isConnected && location.pathname === this.browsing.path;
  }

  get current() {
    return this.browsing.current;
  }

  /** The current image, once the stage has it. */
  get onStage() {
    return this.stage.image ? this.current : null;
  }

  /** With what Python has just sent. @param {Component<PageData>} component */
  update(component) {
    const [before, isArriving] = [this.page.settings, !this.root.isConnected];
    if (this.root.parentNode !== component.parentElement) component.parentElement.append(this.root);
    this.page.update(component);
    const { settings } = this.page;
    if (isArriving) {
      this.sheet.closeThen(() => this.browsing.arrive());
      this.outbox.adopt();
      return;
    }
    if (DECIDING.some((name) => settings[name] !== before[name])) {
      this.browsing.forgetOthers();
      this.current?.outlineAgain().then(() => this.browsing.fetchAhead());
    }
    if (this.browsing.queue.isOutdated) this.browsing.reloadQueue();
    this.browsing.keepAddress();
    this.refresh();
  }

  /** @param {Details} details */
  takeDetails(details) {
    const hadMarks = this.details.marks.length > 0;
    this.details = details;
    this.overlay.marks.set(details.image_id === this.current?.id ? details.marks : []);
    // Marks are there to be clicked, which a brush would take for a dab.
    if (details.marks.length && !hadMarks) this.tool = tools[0];
    this.refresh();
  }

  imageChanged() {
    this.approval.stay();
    this.stage.close();
    this.panel.clear();
    this.overlay.marks.set(this.details.image_id === this.current?.id ? this.details.marks : []);
    Object.assign(this.root.dataset, { image: this.current?.id ?? "", tiles: "loading", overlays: "loading" });
    this.sight.reset();
    this.#showCurrent();
    this.overlay.draw();
  }

  /** @param {OpenImage} image */
  imageLoaded(image) {
    if (image.problem?.isGone) this.browsing.pass(image);
    if (image === this.current) this.#showCurrent();
  }

  /** Once for each image that comes up. What else there is to fetch has waited for this. */
  async pictureShown() {
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    await this.browsing.fetchAhead();
    this.sheet.load();
  }

  refresh() {
    const { outbox, notices, onStage: image } = this;
    if (image && !isAvailable(this.tool, image)) this.tool = tools[0];
    const kept = `${outbox.trouble} Your unsaved work is kept in this browser and sent again.`;
    notices.show("unsent", outbox.unsent.length && outbox.failures > 1 ? kept : null);
    notices.show("problem", this.current?.problem?.text ?? null);
    this.#showOutlining(image);
    for (const tool of tools) tool.onRefresh?.(this);
    this.controls.refresh();
    this.legend.refresh();
    this.panel.refresh();
    setState(this.panel.root, "details", this.details.image_id === this.current?.id ? "current" : "behind");
    this.pointer.refresh();
    this.overlay.refresh();
  }

  /** @param {Tool} tool */
  choose(tool) {
    this.sheet.closeThen(() => {
      this.tool = tool;
      this.refresh();
    });
  }

  /** @param {Layer} layer */
  toggle(layer) {
    prefer({ layers: { ...preferences.layers, [layer.name]: this.overlay.hidden || !isOn(layer) } });
    this.overlay.hidden = false;
    this.refresh();
  }

  /** Nobody should edit or approve what they cannot see. */
  showOutline() {
    const isBlank = this.onStage?.known.outline.is_blank;
    for (const layer of [named(layers, "truth"), ...(isBlank ? [named(layers, "prediction")] : [])]) {
      if (this.overlay.hidden || !isOn(layer)) this.toggle(layer);
    }
    this.refresh();
  }

  /** @param {Action} action @param {Event} event */
  run(action, event) {
    this.notices.clearFlashes();
    if (action.onSheet || !this.sheet.isOpen) action.run(this, event);
    else this.notices.flash("The view stays still while you draw shapes. Press Done or Escape first.");
    this.refresh();
  }

  /** To the next (+1) or previous (-1) image. @param {number} direction */
  step(direction) {
    this.sheet.closeThen(() => this.browsing.step(direction));
  }

  /**
   * An edit or an approval by the reader. It takes the place of any approval that was not given.
   * @param {OpenImage} image @param {Command} command @param {Pick<Entry, "preview" | "unforeseen">} [appearance]
   */
  edit(image, command, appearance) {
    const entry = image.edit(command, appearance);
    this.approval.stay();
    this.outbox.drop(image.asked.filter(({ question }) => question?.topic === "approval"));
    if (command.kind !== "approve") this.showOutline();
    return entry;
  }

  /** With the Move tool. @param {Point} point */
  click(point) {
    const mark = this.overlay.hidden ? undefined : this.overlay.marks.at(point);
    const image = mark && this.sight.forPointer();
    if (!mark?.selects || !image) return;
    this.#selected = { image_id: image.id, point: mark.selects, click: Date.now() };
    if (mark.command) image.record(mark.command);
    else this.page.reportIn(0);
  }

  #showCurrent() {
    const { current, stage } = this;
    if (current?.problem && stage.image) {
      stage.close();
      this.sight.reset();
    } else if (current?.state && !current.problem && !stage.image) {
      stage.open(this.page.routes, current.state.image, current.poster);
    }
    this.refresh();
    const now = JSON.stringify(this.onStage ? [this.onStage.shown, this.onStage.surprises] : current?.problem);
    if (now !== this.#reported) this.page.reportIn(REPORT_MS.image);
    this.#reported = now;
  }

  /** @param {OpenImage | null} image */
  #showOutlining(image) {
    const job = image?.known.outlining;
    if (image?.isOutlining) {
      const share = job && job.share >= 0.01 ? ` ${Math.floor(100 * job.share)}%` : "";
      this.notices.show("outlining", `Outlining the epithelium…${share}`, [
        "Stop",
        () => this.current?.stopOutlining(),
      ]);
    } else {
      const text = job && !image.known.prediction ? `This image was not outlined. ${job.message}` : null;
      this.notices.show("outlining", text, ["Outline it now", () => this.current?.outlineAgain()]);
    }
  }

  #viewChanged() {
    this.overlay.draw();
    this.controls.showView();
    this.root.classList.toggle("ev-fitted", this.stage.isFitted);
  }

  /** The answer to an edit can bring the changed part of the truth layer, if it knows how that is drawn. @param {Entry} entry */
  #addressOf(entry) {
    const image = this.onStage;
    const isDrawn = image?.isSubjectOf(entry) && image.layers.shown.has("truth");
    const query = image && isDrawn ? `?level=${image.layers.level}${preferences.filled ? "&filled=1" : ""}` : "";
    return `${this.page.routes}/commands${query}`;
  }

  /** @param {Entry} entry @param {Answer} answer */
  #answered(entry, answer) {
    const image = this.browsing.kept.get(entry.envelope.shown.image_id);
    // A state that is on its way may be from before the command.
    if (image?.isSubjectOf(entry)) image.takeAnswer(entry, answer);
    else if (image && !image.state) image.load();
    if (image === this.current)
      this.page.reportIn(entry.preview || entry.envelope.command.kind === "note" ? REPORT_MS.edit : 0);
    // The page counts the approvals, and may have been drawn for the next image before this one was stored.
    else this.page.reportIn(REPORT_MS.image);
    this.approval.answered(entry);
  }

  /** @param {Entry} entry */
  #asked(entry) {
    this.approval.forget(entry);
    const image = this.browsing.kept.get(entry.envelope.shown.image_id);
    const { kind } = entry.envelope.command;
    if (kind === "shapes") this.sheet.closeThen();
    // The reader did not ask for this one, and it is sent again if it is still needed.
    if (kind === "begin" && entry.question?.topic === "outline") this.outbox.drop([entry]);
    image?.load();
  }

  /** A button that Python has drawn in its part of the panel (see buttons.py). @param {MouseEvent} event */
  #pressed(event) {
    const { target } = event;
    const node = target instanceof Element ? target.closest("button[data-press]") : null;
    if (!(node instanceof HTMLElement) || firstHalfOf(event)) return;
    /** @type {Press} */
    const { image_id, action, command } = JSON.parse(`${node.dataset.press}`);
    this.sheet.closeThen(() => {
      const image =
        image_id === this.current?.id ? this.sight.forPointer() : this.sight.turnAway("that was about another image");
      if (!image) return;
      if (action === "model") image.chooseModel(/** @type {string | null} */ (command.name));
      else if (action === "edit") this.edit(image, command, { unforeseen: true });
      else image.record(command);
    });
  }

  /** For Streamlit. A run would make a stroke stutter, so there is none during one. */
  #report() {
    const image = this.onStage;
    if (!this.isActive || this.pointer.isDrawing || !(image ?? this.current?.problem)) return null;
    const selected = this.#selected?.image_id === image?.id ? this.#selected : null;
    return { shown: image?.shown ?? null, model: image?.model ?? null, selected };
  }
}
