// The image itself, on OpenSeadragon.

/** @import { Poster } from "./poster.js" */

import { contextOf, element } from "./dom.js";
import { cornersInView, mapped, TILE_SIDE, toScreen, wholeView } from "./geometry.js";
import { leastRatio, tileUrl, topLevel } from "./poster.js";
import { recall, store } from "./storage.js";

const MAX_SCALE = 32;
const LOWEST_MAGNIFICATION = 2;
const SLOW_FRAME_MS = 24;
const AT_REST_MS = 150;
const DIRECT = { clickToZoom: false, dblClickToZoom: false, dblClickDragToZoom: false, flickEnabled: false };

/** @param {ImageFacts} image */
const viewKey = (image) => `epith-view:${image.content_hash}`;

/** @param {View} first @param {View} second */
function isSameView(first, second) {
  const shift = Math.hypot(first.x - second.x, first.y - second.y) * first.scale;
  return shift < 0.01 && Math.abs(first.scale / second.scale - 1) < 1e-6 && first.angle === second.angle;
}

export class Stage {
  /** @type {Point} */
  size = [1, 1];
  /** @type {ImageFacts | null} */
  image = null;
  /** Without a graphics card, smoothing takes most of a frame, so it waits until the view is at rest. */
  smooths = true;
  isFitted = true;
  posterCanvas = element("canvas", { class: "ev-poster", hidden: "" });
  /** The view for which the poster is up. @type {View | null} */
  #posterView = null;
  /** @type {OpenSeadragon.TiledImage | null} */
  #tiles = null;
  #openings = 0;
  #restTimer = 0;
  #owner;

  /** @param {HTMLElement} node @param {{onDraw(): void, onResize(): void, ownsDrag(): boolean}} owner */
  constructor(node, owner) {
    this.node = node;
    this.#owner = owner;
    this.osd = OpenSeadragon({
      element: node,
      drawer: "canvas",
      autoResize: false,
      preserveViewport: true,
      showNavigationControl: false,
      keyboardNavEnabled: false,
      tabIndex: -1,
      showNavigator: true,
      navigatorPosition: "TOP_RIGHT",
      navigatorAutoFade: false,
      navigatorOpacity: 1,
      navigatorWidth: 170,
      navigatorHeight: 110,
      navigatorDisplayRegionColor: "#e53935",
      animationTime: 0.25,
      zoomPerScroll: 1.3,
      minScrollDeltaTime: 20,
      visibilityRatio: 0.3,
      immediateRender: true,
      maxTilesPerFrame: 4,
      maxImageCacheCount: 150,
      smoothTileEdgesMinZoom: Infinity,
      // A browser opens six connections to a host. The overlays take two, and one stays free for commands.
      imageLoaderLimit: 3,
      tileRetryMax: 30,
      gestureSettingsMouse: DIRECT,
      gestureSettingsPen: DIRECT,
      gestureSettingsTouch: DIRECT,
    });
    this.viewport = this.osd.viewport;
    this.osd.canvas.append(this.posterCanvas);
    this.osd.addHandler("update-viewport", () => this.#drawn());
    this.osd.addHandler("viewport-change", () => this.#moved());
    this.osd.addHandler("canvas-drag", (event) => {
      event.preventDefaultAction = true;
      if (!owner.ownsDrag()) this.drag(event.delta.x, event.delta.y);
    });
    this.osd.addHandler("canvas-key", (event) => {
      event.preventDefaultAction = true;
    });
    new ResizeObserver(() => this.#resize()).observe(node);
  }

  /** At once, so that no image stays up under another's name. */
  close() {
    this.#openings += 1;
    [this.image, this.#tiles] = [null, null];
    this.#takePosterDown();
    this.osd.world.removeAll();
    const canvas = /** @type {HTMLCanvasElement} */ (this.osd.drawer.canvas);
    contextOf(canvas).clearRect(0, 0, canvas.width, canvas.height);
  }

  /** @param {string} routes @param {ImageFacts} image @param {Poster} poster */
  open(routes, image, poster) {
    if (this.size[0] === 1) this.#resize();
    const [view, opening] = [this.openingView(image), ++this.#openings];
    this.image = image;
    this.show(view);
    const addTiles = () => opening === this.#openings && this.#addTiles(routes, image, opening);
    if (poster.suits(view, this.size)) {
      poster.draw(this.posterCanvas, view, this.size);
      [this.#posterView, this.posterCanvas.hidden] = [view, false];
      requestAnimationFrame(() => setTimeout(addTiles));
    } else {
      addTiles();
    }
  }

  /** As the reader left it, or else whole. @param {ImageFacts} image @returns {View} */
  openingView(image) {
    const left = recall(sessionStorage, viewKey(image));
    return left?.scale ? left : wholeView(image, this.size, left?.angle);
  }

  /** Every tile in view is on screen. */
  get isComplete() {
    return this.#posterView !== null || Boolean(this.#tiles?.getFullyLoaded());
  }

  /** @returns {View} */
  get view() {
    const [bounds, width] = [this.viewport.getBoundsNoRotate(true), this.image?.width ?? 1];
    const { x, y } = bounds.getCenter().times(width);
    return { x, y, scale: this.size[0] / (bounds.width * width), angle: this.viewport.getRotation(true) };
  }

  /** @param {Partial<View>} changes */
  show(changes) {
    if (!this.image) return;
    const { image, viewport } = this;
    const { x, y, scale, angle } = { ...this.view, ...changes };
    const [zoom, whole] = [image.width / this.size[0], wholeView(image, this.size, angle)];
    const least = Math.min(0.7 * whole.scale, LOWEST_MAGNIFICATION / image.magnification);
    Object.assign(viewport, { minZoomLevel: least * zoom, maxZoomLevel: Math.max(MAX_SCALE, whole.scale) * zoom });
    viewport.setRotation(angle, true);
    viewport.zoomTo(scale * zoom, undefined, true);
    viewport.panTo(new OpenSeadragon.Point(x / image.width, y / image.width), true);
    this.#remember();
    this.osd.forceRedraw();
  }

  showWhole(angle = this.view.angle) {
    if (this.image) this.show(wholeView(this.image, this.size, angle));
  }

  /** @param {number} degrees Clockwise from the image's own orientation. */
  turnTo(degrees) {
    const angle = ((Math.round(degrees) % 360) + 360) % 360;
    if (this.isFitted) this.showWhole(angle);
    else this.show({ angle });
  }

  /** The corners of the view, in image pixels. */
  get corners() {
    return cornersInView(this.view, this.size);
  }

  /** @param {MouseEvent} event */
  imagePoint({ clientX, clientY }) {
    const { left, top } = this.node.getBoundingClientRect();
    return mapped(toScreen(this.view, this.size).inverse(), [clientX - left, clientY - top]);
  }

  /** @param {number} factor */
  zoom(factor) {
    this.viewport.zoomBy(factor).applyConstraints();
  }

  /** By a part of the view, in each direction. @param {number} across @param {number} down */
  pan(across, down) {
    const step = new OpenSeadragon.Point((across * this.size[0]) / 5, (down * this.size[1]) / 5);
    this.viewport.panBy(this.viewport.deltaPointsFromPixels(step)).applyConstraints();
  }

  /** By screen pixels, with the image fixed to the pointer. @param {number} across @param {number} down */
  drag(across, down) {
    this.viewport.panBy(this.viewport.deltaPointsFromPixels(new OpenSeadragon.Point(-across, -down)), true);
  }

  /** @param {string} routes @param {ImageFacts} image @param {number} opening */
  #addTiles(routes, image, opening) {
    const { width, height } = image;
    const maxLevel = topLevel(image);
    /** @param {number} level @param {number} column @param {number} row */
    const getTileUrl = (level, column, row) => tileUrl(routes, image, [maxLevel - level, column, row]);
    Object.assign(this.osd, { minPixelRatio: leastRatio(image) });
    this.osd.addTiledImage({
      tileSource: { width, height, tileSize: TILE_SIDE, minLevel: 0, maxLevel, getTileUrl },
      success: (event) => {
        const { item } = /** @type {{item: OpenSeadragon.TiledImage}} */ (/** @type {unknown} */ (event));
        if (opening !== this.#openings) return this.osd.world.removeItem(item);
        this.#tiles = item;
        item.addHandler("fully-loaded-change", () => this.osd.forceRedraw());
      },
    });
  }

  #drawn() {
    if (!this.image) return;
    if (this.#posterView && (this.#tiles?.getFullyLoaded() || !isSameView(this.#posterView, this.view))) {
      this.#takePosterDown();
    }
    this.#remember();
    this.#owner.onDraw();
  }

  #takePosterDown() {
    [this.#posterView, this.posterCanvas.hidden] = [null, true];
  }

  #moved() {
    const frameTime = Number(document.timeline.currentTime);
    if (this.#restTimer) {
      requestAnimationFrame((next) => next - frameTime > SLOW_FRAME_MS && this.#restTimer && this.#smooth(false));
    }
    clearTimeout(this.#restTimer);
    this.#restTimer = setTimeout(() => {
      this.#restTimer = 0;
      this.#smooth(true);
    }, AT_REST_MS);
  }

  /** @param {boolean} smooths */
  #smooth(smooths) {
    if (smooths === this.smooths) return;
    this.smooths = smooths;
    this.osd.drawer.setImageSmoothingEnabled(smooths);
  }

  #remember() {
    if (!this.image) return;
    const { view } = this;
    this.isFitted = isSameView(view, wholeView(this.image, this.size, view.angle));
    store(sessionStorage, viewKey(this.image), this.isFitted ? { angle: view.angle } : view);
  }

  #resize() {
    const { clientWidth, clientHeight } = this.node;
    if (!clientWidth || !clientHeight || (clientWidth === this.size[0] && clientHeight === this.size[1])) return;
    const { view, isFitted } = this;
    this.size = [clientWidth, clientHeight];
    this.viewport.resize(new OpenSeadragon.Point(clientWidth, clientHeight), false);
    this.#takePosterDown();
    if (isFitted) this.showWhole(view.angle);
    else this.show(view);
    this.#owner.onResize();
  }
}
