// Mouse, pen and touch on the image. OpenSeadragon sees the same events, and pans unless a stroke is under way.

/** @import { OpenImage } from "./open-image.js" */
/** @import { Stroke, Tool } from "./registry.js" */
/** @import { Viewer } from "./viewer.js" */

import { element, setState } from "./dom.js";
import { named, tools } from "./registry.js";
import { preferences } from "./storage.js";

const CLICK_SLACK_PX = 5;
const POINT_SPACING_PX = 1;
const MAX_POINTS = 10_000;
const PEN_ERASER = 5;

export class Pointer {
  ring = element("div", { class: "ev-ring" });
  /** @type {Set<string>} */
  #held = new Set();
  /** @type {(Stroke & {tool: Tool, image: OpenImage, pointerId: number, pointerType: string}) | null} */
  #stroke = null;
  /** @type {PointerEvent | null} */
  #pressed = null;
  #penSeen = false;

  /** @param {Viewer} viewer @param {HTMLElement} node */
  constructor(viewer, node) {
    this.viewer = viewer;
    this.node = node;
    node.addEventListener("pointerdown", (event) => this.#down(event), true);
    node.addEventListener("contextmenu", (event) => event.preventDefault());
    addEventListener("pointermove", (event) => this.#move(event), true);
    addEventListener("pointerup", (event) => this.#up(event), true);
    addEventListener("pointercancel", (event) => event.pointerId === this.#stroke?.pointerId && this.cancel(), true);
  }

  get isDrawing() {
    return this.#stroke !== null;
  }

  /** Of the stroke under way. */
  get preview() {
    return this.#stroke?.tool.preview?.(this.#stroke);
  }

  /** In screen pixels, so that zooming in gives a finer brush, as in QuPath. */
  get diameter() {
    return preferences.diameter * (this.viewer.tool.reach ?? 1);
  }

  /** The stroke under way, if it is this tool's. @param {Tool} tool */
  strokeOf(tool) {
    return this.#stroke?.tool === tool ? this.#stroke : null;
  }

  /** @param {string} key @param {boolean} isDown */
  hold(key, isDown) {
    this.#held[isDown ? "add" : "delete"](key);
    this.refresh();
  }

  refresh() {
    const { tool } = this.viewer;
    setState(this.node, "draws", this.#held.has(" ") ? "" : (tool.draws ?? ""));
    this.ring.classList.toggle("ev-erasing", this.#held.has("Alt") !== (tool.name === "eraser"));
    this.ring.style.width = this.ring.style.height = `${this.diameter}px`;
  }

  cancel() {
    this.#stroke = null;
    this.viewer.overlay.drawSoon();
  }

  finish() {
    const [stroke, preview] = [this.#stroke, this.preview];
    if (!stroke) return;
    const { tool, image } = stroke;
    this.#stroke = null;
    if (tool.command) this.viewer.edit(image, tool.command(stroke), { preview });
    else tool.finish?.(image, stroke);
    this.viewer.refresh();
  }

  /** @param {PointerEvent} event */
  #down(event) {
    const { stage, sight } = this.viewer;
    if (event.target instanceof Element && event.target.closest(".navigator")) return;
    if (document.activeElement instanceof HTMLElement) document.activeElement.blur();
    this.viewer.notices.clearFlashes();
    this.#penSeen ||= event.pointerType === "pen";
    if (this.#stroke) {
      // A second finger means a pinch; a palm beside a pen means nothing.
      if (this.#stroke.pointerType === "touch") this.cancel();
      else event.stopPropagation();
      if (event.pointerType !== "pen") return;
    }
    this.#pressed = event;
    // The pen's other end does what Alt does to a tool that paints. With any other, it is the eraser.
    const isPenEraser = event.button === PEN_ERASER;
    const [chosen, eraser] = [this.viewer.tool, named(tools, "eraser")];
    const tool = isPenEraser && chosen.draws !== "path" ? eraser : chosen;
    const onlyMoves = this.#held.has(" ") || (event.pointerType === "touch" && (this.#penSeen || !event.isPrimary));
    const image = tool.draws && !onlyMoves && (event.button === 0 || isPenEraser) && sight.forPointer();
    if (!image) return;
    const { scale, angle } = stage.view;
    this.viewer.approval.stay();
    this.#stroke = {
      tool,
      image,
      pointerId: event.pointerId,
      pointerType: event.pointerType,
      points: [stage.imagePoint(event)],
      radius: this.diameter / 2 / scale,
      angle,
      erase: isPenEraser ? tool !== eraser : event.altKey,
      shift: event.shiftKey,
    };
    this.viewer.overlay.drawSoon();
  }

  /** @param {PointerEvent} event */
  #move(event) {
    if (!this.viewer.root.isConnected) return;
    const { stage, overlay } = this.viewer;
    const { left, top } = this.node.getBoundingClientRect();
    this.ring.style.translate = `calc(${event.clientX - left}px - 50%) calc(${event.clientY - top}px - 50%)`;
    if (event.pointerId === this.#stroke?.pointerId) {
      const coalesced = event.getCoalescedEvents?.() ?? [];
      for (const step of coalesced.length ? coalesced : [event]) this.#extend(stage.imagePoint(step));
      overlay.drawSoon();
    } else if (event.pointerId === this.#pressed?.pointerId && event.buttons & 6) {
      stage.drag(event.clientX - this.#pressed.clientX, event.clientY - this.#pressed.clientY);
      this.#pressed = event;
    }
  }

  /** @param {Point} point */
  #extend(point) {
    const stroke = this.#stroke;
    if (!stroke) return;
    const [x, y] = stroke.points[stroke.points.length - 1];
    if (Math.hypot(point[0] - x, point[1] - y) * this.viewer.stage.view.scale < POINT_SPACING_PX) return;
    stroke.points.push(point);
    if (stroke.points.length === MAX_POINTS && stroke.tool.draws === "path") {
      this.finish();
      this.#stroke = { ...stroke, points: [point] };
    }
  }

  /** @param {PointerEvent} event */
  #up(event) {
    const pressed = this.#pressed;
    if (event.pointerId !== pressed?.pointerId) return;
    this.#pressed = null;
    const { viewer } = this;
    const isClick = Math.hypot(event.clientX - pressed.clientX, event.clientY - pressed.clientY) < CLICK_SLACK_PX;
    if (!this.#stroke) {
      if (isClick && event.button === 0 && !viewer.tool.draws) viewer.click(viewer.stage.imagePoint(event));
    } else if (this.#stroke.tool.draws === "box" && isClick) {
      this.cancel();
    } else {
      this.#extend(viewer.stage.imagePoint(event));
      this.#stroke.shift ||= event.shiftKey;
      this.finish();
    }
  }
}
