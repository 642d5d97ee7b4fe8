// Draw shapes: streamlit-drawable-canvas, laid over the view. The viewer mounts it as Streamlit would, so that what it
// reports goes into the outbox, and not into a widget's state, which an outage or a reload would lose.

/** @import { OpenImage } from "./open-image.js" */
/** @import { Viewer } from "./viewer.js" */

import { button, element, setText } from "./dom.js";
import { toScreen } from "./geometry.js";
import { newId } from "./outbox.js";
import { prefer, preferences } from "./storage.js";

/** @typedef {{type: string, fill: string | null, stroke: string, path?: [string, number, number][]}} FabricObject */
/** @typedef {(component: Component<object>) => () => void} MountCanvas */

/** @type {Record<string, {mode: string, hint: string}>} */
const SHAPES = {
  Lasso: { mode: "freedraw", hint: "Draw around the area" },
  Polygon: { mode: "polygon", hint: "Click each corner, then the first again," },
  Rectangle: { mode: "rect", hint: "Drag from corner to corner" },
};
/** @type {Record<string, string>} */
const COLOURS = { Add: "#0069ff", Erase: "#ff3b30" };
/** The canvas reports a change 200 ms after the button is let go, and says nothing if there was none. */
const REPORT_MS = 220;
const STYLE = `
  .dc-root > .dc-toolbar.dc-toolbar.dc-toolbar { top: -2px; right: 6px; opacity: 1; }
  .dc-scroll { overflow: hidden !important; }
  .dc-toolbar-card > :first-child { display: none; }`;

/** @param {FabricObject} shape */
const isOpenPolygon = (shape) => shape.type === "Path" && Boolean(shape.fill);

export class Sheet {
  root = element("div", { class: "ev-sheet", hidden: "" });
  bar = element("span", { class: "ev-group", hidden: "" });
  /** @type {{image: OpenImage, id: string, frame: number[], unmount: () => void} | null} */
  #open = null;
  /** What the canvas has shown, oldest first, and the place in that of what the draft has. @type {FabricObject[][]} */
  #steps = [];
  #position = 0;
  /** @type {FabricObject | undefined} */
  #openPolygon;
  #loaded = {};
  /** A drawing that takes another's place is reported back once, in the canvas's own words. */
  #isEchoDue = false;
  #effect = "Add";
  #reportTimer = 0;
  /** What the reader asked for while a report was due. @type {(() => void)[]} */
  #waiting = [];
  /** @type {MountCanvas | null} */
  #mount = null;
  #shadow = this.root.attachShadow({ mode: "open" });
  #hint = element("span", { class: "ev-sheet-hint" });
  #choices;
  #viewer;

  /** @param {Viewer} viewer */
  constructor(viewer) {
    this.#viewer = viewer;
    this.#choices = [...Object.keys(SHAPES), ...Object.keys(COLOURS)].map((name) =>
      button(name, () => this.#whenReported(() => this.#choose(name))),
    );
    const done = button("Done", () => this.closeThen(), { class: "ev-done" });
    this.bar.append(...this.#choices.slice(0, 3), "·", ...this.#choices.slice(3), "·", done, this.#hint);
    let isPressed = false;
    this.root.addEventListener("pointerdown", () => (isPressed = true), true);
    // On the window, and bubbling, so that this timer starts after the canvas's own.
    for (const type of ["mouseup", "touchend"]) {
      addEventListener(type, () => {
        if (isPressed) this.#expectReport();
        isPressed = false;
      });
    }
  }

  get isOpen() {
    return this.#open !== null;
  }

  get hasOpenPolygon() {
    return this.isOpen && this.#openPolygon !== undefined;
  }

  /** A shape is on screen that the outbox does not have yet. */
  get isReportDue() {
    return this.#reportTimer !== 0;
  }

  /** Ahead of need, so that it is there during an outage too. */
  async load() {
    const address = this.#viewer.page.data.files;
    this.#mount ??= (await import(`${address}/drawable-canvas.js`).catch(() => null))?.default ?? null;
    if (!this.#mount || this.#shadow.children.length) return;
    const sheet = element("link", { rel: "stylesheet", href: `${address}/drawable-canvas.css` });
    this.#shadow.append(sheet, element("style", {}, STYLE), element("div", { class: "canvas-root" }));
  }

  async open() {
    const { sight, stage, pointer, notices } = this.#viewer;
    const image = sight.forPointer();
    if (!this.#mount) await this.load();
    if (!this.#mount) return notices.flash("Draw shapes could not be loaded: the server does not answer.");
    if (!image || image !== this.#viewer.onStage || this.#open) return;
    pointer.finish();
    stage.show({}); // It may be in motion.
    const { a, b, c, d, e, f } = toScreen(stage.view, stage.size).inverse();
    this.#open = { image, id: newId(), frame: [a, b, c, d, e, f], unmount: () => {} };
    [this.#steps, this.#position, this.#effect] = [[[]], 0, "Add"];
    this.root.hidden = this.bar.hidden = false;
    this.#reload(true);
    this.#viewer.showOutline();
  }

  /**
   * Take the last shape, close the sheet if it is open, and go on.
   * @param {(hadOpenPolygon: boolean) => unknown} next
   */
  closeThen(next = () => {}) {
    this.#whenReported(() => {
      const hadOpenPolygon = this.#closePolygon();
      if (this.#open) {
        this.#open.unmount();
        this.#open = null;
        this.root.hidden = this.bar.hidden = true;
        this.#viewer.refresh();
      }
      next(hadOpenPolygon);
    });
  }

  /** Undo (-1) or redo (+1) a change on the sheet. @param {number} direction */
  step(direction) {
    this.#whenReported(() => {
      if (!this.#open) return;
      const before = this.#steps[this.#position];
      if (!this.#openPolygon && this.#steps[this.#position + direction]) this.#position += direction;
      this.#send(before);
      this.#reload();
    });
  }

  /** @param {string} name */
  #choose(name) {
    const hadOpenPolygon = this.#closePolygon();
    if (name in SHAPES) prefer({ shape: name });
    else this.#effect = name;
    if (hadOpenPolygon) this.#reload();
    else this.#render();
  }

  /** It is drawn filled, so it is kept as it looks. Returns whether there was one. */
  #closePolygon() {
    const open = this.#openPolygon;
    if (!open?.path || open.path.length < 3) return false;
    const { path, ...looks } = open;
    const closed = { ...looks, type: "Polygon", points: path.map(([, x, y]) => ({ x, y })) };
    this.#openPolygon = undefined;
    this.#take([...this.#steps[this.#position], closed]);
    return true;
  }

  #reload(isFirst = false) {
    // The canvas takes a drawing only if it differs from the last one given.
    this.#loaded = { objects: this.#steps[this.#position], load: newId() };
    this.#openPolygon = undefined;
    this.#isEchoDue = !isFirst;
    this.#render();
  }

  #render() {
    if (!this.#open || !this.#mount) return;
    const [{ mode, hint }, colour] = [SHAPES[preferences.shape], COLOURS[this.#effect]];
    const [canvasWidth, canvasHeight] = this.#viewer.stage.size;
    // These are the arguments of `st_canvas`, as it sends them.
    const data = {
      drawingMode: mode,
      strokeColor: colour,
      fillColor: `${colour}30`,
      strokeWidth: mode === "rect" ? 1 : 2, // A rectangle is offset by half of it.
      initialDrawing: this.#loaded,
      canvasWidth,
      canvasHeight,
      realtimeUpdateStreamlit: true,
      backgroundImageURL: null,
      backgroundImageFit: "stretch",
    };
    /** @param {string} name @param {unknown} value */
    const setStateValue = (name, value) => {
      if (name === "drawing") this.#reported(/** @type {{raw: {objects: FabricObject[]}}} */ (value).raw.objects);
    };
    this.#open.unmount = this.#mount({ data, parentElement: this.#shadow, setStateValue });
    for (const node of this.#choices) {
      node.setAttribute("aria-pressed", `${[preferences.shape, this.#effect].includes(node.textContent)}`);
    }
    setText(this.#hint, `${hint} to ${this.#effect.toLowerCase()}.`);
  }

  /** @param {FabricObject[]} objects */
  #reported(objects) {
    this.#openPolygon = objects.find(isOpenPolygon);
    const shapes = objects.filter((shape) => !isOpenPolygon(shape));
    if (this.#isEchoDue) this.#steps[this.#position] = shapes;
    else this.#take(shapes);
    this.#isEchoDue = false;
  }

  /** @param {FabricObject[]} shapes */
  #take(shapes) {
    const before = this.#steps[this.#position];
    if (JSON.stringify(before) === JSON.stringify(shapes)) return;
    this.#steps.splice(++this.#position, Infinity, shapes);
    this.#send(before);
  }

  /** @param {FabricObject[]} before */
  #send(before) {
    const after = this.#steps[this.#position];
    if (!this.#open || before === after) return;
    const { image, id, frame } = this.#open;
    /** @param {FabricObject[]} shapes */
    const described = (shapes) => shapes.map((shape) => ({ ...shape, erases: shape.stroke === COLOURS.Erase }));
    const isAdded = before.every((shape, place) => JSON.stringify(shape) === JSON.stringify(after[place]));
    const [shapes, replaces] = isAdded ? [after.slice(before.length), null] : [after, described(before)];
    this.#viewer.edit(image, { kind: "shapes", sheet: id, frame, shapes: described(shapes), replaces });
  }

  #expectReport() {
    clearTimeout(this.#reportTimer);
    this.#reportTimer = setTimeout(() => {
      this.#reportTimer = 0;
      for (const work of this.#waiting.splice(0)) work();
      this.#viewer.refresh();
    }, REPORT_MS);
    this.#viewer.refresh();
  }

  /** @param {() => void} work */
  #whenReported(work) {
    if (this.isReportDue) this.#waiting.push(work);
    else work();
  }
}
