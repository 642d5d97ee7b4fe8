// The image itself, on OpenSeadragon. A view is {x, y, scale}: the image pixel at the centre, and screen pixels to each.

import { recall, store } from "./dom.js";

export const TILE_SIDE = 512;
const MAX_SCALE = 32;
const DIRECT = { clickToZoom: false, dblClickToZoom: false, dblClickDragToZoom: false, flickEnabled: false };

const topLevel = (image) => Math.max(0, Math.ceil(Math.log2(Math.max(image.width, image.height) / TILE_SIDE)));
const tileUrl = (image, level, column, row) => `${image.tiles}/${level},${column},${row}.jpg?v=${image.hash.slice(0, 16)}`;

export class Stage {
  size = [1, 1];
  image = null;
  #fitted = true;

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
    this.osd.open({
      width: image.width,
      height: image.height,
      tileSize: TILE_SIDE,
      minLevel: 0,
      maxLevel,
      getTileUrl: (level, column, row) => tileUrl(image, maxLevel - level, column, row),
    });
  }

  /** Have the browser fetch the tiles that another image will open with. */
  async prefetch(image) {
    const fit = Math.min(this.size[0] / image.width, this.size[1] / image.height);
    const level = Math.min(topLevel(image), Math.max(0, Math.floor(-Math.log2(fit * devicePixelRatio))));
    const side = TILE_SIDE * 2 ** level;
    for (let row = 0; row * side < image.height; row++) {
      for (let column = 0; column * side < image.width; column++) {
        await fetch(tileUrl(image, level, column, row), { priority: "low" }).then((tile) => tile.blob(), () => null);
      }
    }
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
