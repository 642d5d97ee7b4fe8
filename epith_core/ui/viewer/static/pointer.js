// Mouse, pen and touch on the image. OpenSeadragon sees the same events, and pans unless a stroke is under way.

import { element, preferences } from "./dom.js";

const CLICK_SLACK_PX = 5;
const POINT_SPACING_PX = 1;
const MAX_POINTS = 10_000;
const PEN_ERASER = 5;

export class Pointer {
  ring = element("div", { class: "ev-ring" });
  #held = new Set();
  #stroke = null;
  #pressed = null;
  #penSeen = false;

  constructor(viewer, node) {
    Object.assign(this, { viewer, node });
    node.addEventListener("pointerdown", (event) => this.#down(event), true);
    node.addEventListener("contextmenu", (event) => event.preventDefault());
    addEventListener("pointermove", (event) => this.#move(event), true);
    addEventListener("pointerup", (event) => this.#up(event), true);
    addEventListener("pointercancel", (event) => event.pointerId === this.#stroke?.pointerId && this.cancel(), true);
  }

  get isDrawing() {
    return this.#stroke !== null;
  }

  /** The stroke under way, as {gesture, colour}. */
  get preview() {
    if (!this.#stroke) return null;
    const gesture = this.#stroke.tool.gesture(this.#stroke);
    return { gesture, colour: this.#stroke.tool.colour?.(gesture) };
  }

  /** In screen pixels, so that zooming in gives a finer brush, as in QuPath. */
  get diameter() {
    return preferences.diameter * (this.viewer.tool.reach ?? 1);
  }

  hold(key, isDown) {
    this.#held[isDown ? "add" : "delete"](key);
    this.refresh();
  }

  refresh() {
    const { tool } = this.viewer;
    this.node.dataset.draws = this.#held.has(" ") ? "" : (tool.draws ?? "");
    this.ring.classList.toggle("ev-erasing", this.#held.has("Alt") !== (tool.name === "eraser"));
    this.ring.style.width = this.ring.style.height = `${this.diameter}px`;
  }

  cancel() {
    this.#stroke = null;
    this.viewer.overlay.drawSoon();
  }

  finish() {
    if (!this.#stroke) return;
    const [{ tool }, { gesture, colour }] = [this.#stroke, this.preview];
    this.#stroke = null;
    if (tool.finish) {
      this.viewer.overlay.drawSoon();
      tool.finish(this.viewer, gesture);
    } else {
      this.viewer.send(gesture, { route: tool.route, colour });
    }
  }

  #down(event) {
    const { tool, stage } = this.viewer;
    if (!stage.isOpen || event.target.closest(".navigator")) return;
    document.activeElement?.blur();
    this.#penSeen ||= event.pointerType === "pen";
    if (this.#stroke) {
      // A second finger means a pinch; a palm beside a pen means nothing.
      if (this.#stroke.pointerType === "touch") this.cancel();
      else event.stopPropagation();
      if (event.pointerType !== "pen") return;
    }
    this.#pressed = event;
    const onlyMoves = this.#held.has(" ") || (event.pointerType === "touch" && (this.#penSeen || !event.isPrimary));
    if (!tool.draws || onlyMoves || (event.button !== 0 && event.button !== PEN_ERASER)) return;
    this.#stroke = {
      tool,
      pointerId: event.pointerId,
      pointerType: event.pointerType,
      points: [stage.imagePoint(event)],
      radius: this.diameter / 2 / stage.view.scale,
      erase: event.altKey || event.button === PEN_ERASER,
      shift: event.shiftKey,
    };
    this.viewer.overlay.drawSoon();
  }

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

  #extend(point) {
    const stroke = this.#stroke;
    const [x, y] = stroke.points.at(-1);
    if (Math.hypot(point[0] - x, point[1] - y) * this.viewer.stage.view.scale < POINT_SPACING_PX) return;
    stroke.points.push(point);
    if (stroke.points.length === MAX_POINTS && stroke.tool.draws === "path") {
      this.finish();
      this.#stroke = { ...stroke, points: [point] };
    }
  }

  #up(event) {
    const pressed = this.#pressed;
    if (event.pointerId !== pressed?.pointerId) return;
    this.#pressed = null;
    const isClick = Math.hypot(event.clientX - pressed.clientX, event.clientY - pressed.clientY) < CLICK_SLACK_PX;
    if (!this.#stroke) {
      if (isClick && event.button === 0 && !this.viewer.tool.draws) this.viewer.click(this.viewer.stage.imagePoint(event));
    } else if (this.#stroke.tool.draws === "box" && isClick) {
      this.cancel();
    } else {
      this.#extend(this.viewer.stage.imagePoint(event));
      this.#stroke.shift ||= event.shiftKey;
      this.finish();
    }
  }
}
