// The image itself, on OpenSeadragon. A view is {x, y, scale}: the image pixel at the centre, and screen pixels to each.

import { recall, store } from "./dom.js";

export const TILE_SIDE = 512;
const MAX_SCALE = 32;
const SLOW_FRAME_MS = 24;
const AT_REST_MS = 150;
const DIRECT = { clickToZoom: false, dblClickToZoom: false, dblClickDragToZoom: false, flickEnabled: false };

const topLevel = (image) => Math.max(0, Math.ceil(Math.log2(Math.max(image.width, image.height) / TILE_SIDE)));
/** The fewest device pixels to a tile's pixel. On a slide, where one pans a lot, fewer tiles matter more. */
const leastRatio = (image) => (image.isSlide ? 0.65 : 0.5);
const tileUrl = (image, level, column, row) => `${image.tiles}/${level},${column},${row}.jpg?v=${image.hash.slice(0, 16)}`;

/** The column and row of each tile in a box of image pixels, where a tile's pixel is `cell` of them across. */
export function tilesIn(image, cell, [left, top, right, bottom]) {
  const [side, places] = [TILE_SIDE * cell, []];
  for (let row = Math.floor(Math.max(0, top) / side); row * side < Math.min(bottom, image.height); row++) {
    for (let column = Math.floor(Math.max(0, left) / side); column * side < Math.min(right, image.width); column++) {
      places.push([column, row]);
    }
  }
  return places;
}

export class Stage {
  size = [1, 1];
  image = null;
  /** Without a graphics card, smoothing takes most of a frame, so it waits until the view is at rest. */
  smooths = true;
  #fitted = true;
  #restTimer = 0;

  constructor(node, { onDraw, onLoading, ownsDrag }) {
    this.node = node;
    this.osd = OpenSeadragon({
      element: node,
      drawer: "canvas",
      autoResize: false,
      showNavigationControl: false,
      keyboardNavEnabled: false,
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
      minZoomImageRatio: 0.7,
      visibilityRatio: 0.3,
      immediateRender: true,
      maxTilesPerFrame: 4,
      maxImageCacheCount: 150,
      smoothTileEdgesMinZoom: Infinity,
      // A browser opens six connections to a host. The overlays take two, and one stays free for strokes.
      imageLoaderLimit: 3,
      tileRetryMax: 30,
      gestureSettingsMouse: DIRECT,
      gestureSettingsPen: DIRECT,
      gestureSettingsTouch: DIRECT,
    });
    this.viewport = this.osd.viewport;
    this.osd.addHandler("update-viewport", () => {
      this.#remember();
      onDraw();
      onLoading(!this.osd.world.getItemAt(0)?.getFullyLoaded());
    });
    this.osd.addHandler("viewport-change", () => this.#moved());
    this.osd.addHandler("open", () => {
      this.show(recall(sessionStorage, this.#viewKey));
      this.osd.world.getItemAt(0).addHandler("fully-loaded-change", (event) => onLoading(!event.fullyLoaded));
    });
    this.osd.addHandler("canvas-drag", (event) => {
      event.preventDefaultAction = true;
      if (!ownsDrag()) this.drag(event.delta.x, event.delta.y);
    });
    this.osd.addHandler("canvas-key", (event) => (event.preventDefaultAction = true));
    new ResizeObserver(() => this.#resize()).observe(node);
  }

  open(image) {
    this.image = image;
    const maxLevel = topLevel(image);
    this.osd.minPixelRatio = leastRatio(image);
    this.osd.open({
      width: image.width,
      height: image.height,
      tileSize: TILE_SIDE,
      minLevel: 0,
      maxLevel,
      getTileUrl: (level, column, row) => tileUrl(image, maxLevel - level, column, row),
    });
  }

  /** The scale at which another image will open. */
  fitOf(image) {
    return Math.min(this.size[0] / image.width, this.size[1] / image.height);
  }

  /** The addresses of the tiles that it will open with. */
  firstTiles(image) {
    const wanted = Math.ceil(Math.log2(leastRatio(image) / this.fitOf(image) / devicePixelRatio));
    const level = Math.min(topLevel(image), Math.max(0, wanted));
    const places = tilesIn(image, 2 ** level, [0, 0, image.width, image.height]);
    return [tileUrl(image, topLevel(image), 0, 0), ...places.map(([column, row]) => tileUrl(image, level, column, row))];
  }

  get isOpen() {
    return this.osd.world.getItemCount() > 0;
  }

  get view() {
    const bounds = this.viewport.getBoundsNoRotate(true);
    const { x, y } = bounds.getCenter().times(this.image.width);
    return { x, y, scale: this.size[0] / (bounds.width * this.image.width) };
  }

  get isFitted() {
    return this.#fitted;
  }

  /** Null shows the whole image. */
  show(view) {
    const { width } = this.image;
    this.viewport.maxZoomLevel = Math.max((MAX_SCALE * width) / this.size[0], this.viewport.getHomeZoom());
    this.#fitted = !view;
    if (view) {
      this.viewport.zoomTo((view.scale * width) / this.size[0], null, true);
      this.viewport.panTo(new OpenSeadragon.Point(view.x / width, view.y / width), true);
    } else {
      this.viewport.goHome(true);
    }
    this.osd.forceRedraw();
  }

  /** Left, top, right and bottom in image pixels. */
  visibleBox() {
    const { x, y, scale } = this.view;
    const [across, down] = this.size.map((side) => side / scale / 2);
    return [x - across, y - down, x + across, y + down];
  }

  imagePoint({ clientX, clientY }) {
    const { left, top } = this.node.getBoundingClientRect();
    const [x, y] = this.visibleBox();
    const { scale } = this.view;
    return [x + (clientX - left) / scale, y + (clientY - top) / scale];
  }

  zoom(factor) {
    this.viewport.zoomBy(factor).applyConstraints();
  }

  /** By a part of the view, in each direction. */
  pan(across, down) {
    const { width, height } = this.viewport.getBounds();
    this.viewport.panBy(new OpenSeadragon.Point((across * width) / 5, (down * height) / 5)).applyConstraints();
  }

  /** By screen pixels, with the image fixed to the pointer. */
  drag(across, down) {
    this.viewport.panBy(this.viewport.deltaPointsFromPixels(new OpenSeadragon.Point(-across, -down)), true);
  }

  get #viewKey() {
    return `epith-view:${this.image.hash}`;
  }

  #moved() {
    const frameTime = document.timeline.currentTime;
    if (this.#restTimer) requestAnimationFrame((next) => next - frameTime > SLOW_FRAME_MS && this.#restTimer && this.#smooth(false));
    clearTimeout(this.#restTimer);
    this.#restTimer = setTimeout(() => {
      this.#restTimer = 0;
      this.#smooth(true);
    }, AT_REST_MS);
  }

  #smooth(smooths) {
    if (smooths !== this.smooths) this.osd.drawer.setImageSmoothingEnabled((this.smooths = smooths));
  }

  #remember() {
    if (!this.isOpen) return;
    this.#fitted = this.viewport.getBoundsNoRotate(true).getCenter().distanceTo(this.viewport.getHomeBounds().getCenter()) < 1e-6 &&
      Math.abs(this.viewport.getZoom(true) / this.viewport.getHomeZoom() - 1) < 1e-6;
    store(sessionStorage, this.#viewKey, this.#fitted ? null : this.view);
  }

  #resize() {
    const size = [this.node.clientWidth, this.node.clientHeight];
    if (!size[0] || !size[1]) return;
    const view = this.isOpen && !this.#fitted ? this.view : null;
    this.size = size;
    this.viewport.resize(new OpenSeadragon.Point(...size), false);
    if (this.isOpen) this.show(view);
  }
}
