// Between the image's pixels and the screen's.

export const TILE_SIDE = 512;

/** From image pixels to those of a stage of that size. @param {View} view @param {Point} size */
export function toScreen({ x, y, scale, angle }, size) {
  return new DOMMatrix()
    .translate(size[0] / 2, size[1] / 2)
    .rotate(angle)
    .scale(scale)
    .translate(-x, -y);
}

/** @param {DOMMatrix} matrix @param {Point} point @returns {Point} */
export const mapped = ({ a, b, c, d, e, f }, [x, y]) => [a * x + c * y + e, b * x + d * y + f];

/** The stage's corners in image pixels. @param {View} view @param {Point} size */
export function cornersInView(view, size) {
  const toImage = toScreen(view, size).inverse();
  return rectangle([0, 0], size, 0).map((corner) => mapped(toImage, corner));
}

/**
 * The rectangle with these opposite corners that is upright on a view at that angle.
 * @param {Point} first @param {Point} last @param {number} angle @returns {Point[]}
 */
export function rectangle(first, last, angle) {
  const [turn, back] = [new DOMMatrix().rotate(angle), new DOMMatrix().rotate(-angle)];
  const [[x0, y0], [x1, y1]] = [mapped(turn, first), mapped(turn, last)];
  return [first, mapped(back, [x1, y0]), last, mapped(back, [x0, y1])];
}

/** @param {Point[]} points @returns {Box} */
export function boxAround(points) {
  /** @type {Box} */
  let box = [Infinity, Infinity, -Infinity, -Infinity];
  for (const [x, y] of points) {
    box = [Math.min(box[0], x), Math.min(box[1], y), Math.max(box[2], x), Math.max(box[3], y)];
  }
  return box;
}

/** @param {Box} first @param {Box} second */
export function overlap(first, second, margin = 0) {
  return [0, 1].every((axis) => first[axis] - margin < second[axis + 2] && second[axis] - margin < first[axis + 2]);
}

/** The view that shows all of an image. @param {ImageFacts} image @param {Point} size @returns {View} */
export function wholeView({ width, height }, size, angle = 0) {
  const turn = new DOMMatrix().rotate(angle);
  const corners = rectangle([0, 0], [width, height], 0).map((corner) => mapped(turn, corner));
  const [left, top, right, bottom] = boxAround(corners);
  return { x: width / 2, y: height / 2, scale: Math.min(size[0] / (right - left), size[1] / (bottom - top)), angle };
}

/**
 * The column and row of each tile in a box of image pixels, where a tile's pixel is `cell` of them across.
 * @param {ImageFacts} image @param {number} cell @param {Box} box
 */
export function tilesIn(image, cell, [left, top, right, bottom]) {
  const side = TILE_SIDE * cell;
  /** @type {Point[]} */
  const places = [];
  for (let row = Math.floor(Math.max(0, top) / side); row * side < Math.min(bottom, image.height); row++) {
    for (let column = Math.floor(Math.max(0, left) / side); column * side < Math.min(right, image.width); column++) {
      places.push([column, row]);
    }
  }
  return places;
}

/**
 * Set a canvas up for drawing tiles, and return what turns a box of image pixels into x, y, width and height on it.
 * @param {CanvasRenderingContext2D} context @param {View} view @param {Point} size
 */
export function placeTiles(context, view, size) {
  const [across, down] = size.map((side) => (side * devicePixelRatio) / 2);
  context.setTransform(new DOMMatrix().translate(across, down).rotate(view.angle).translate(-across, -down));
  const zoom = view.scale * devicePixelRatio;
  /** @param {Box} box @returns {Box} */
  return (box) => {
    // Whole pixels, or translucent tiles would show their seams.
    const [left, right] = [box[0], box[2]].map((edge) => Math.round((edge - view.x) * zoom + across));
    const [top, bottom] = [box[1], box[3]].map((edge) => Math.round((edge - view.y) * zoom + down));
    return [left, top, right - left, bottom - top];
  };
}

/** @param {number} number */
export const rounded = (number) => Number(number.toPrecision(number < 100 ? 2 : 3)).toLocaleString("en");

/** In microns only if the image is calibrated. @param {ImageFacts} image @param {number} pixels */
export function lengthText({ microns_per_pixel }, pixels, format = rounded) {
  if (!microns_per_pixel) return `${format(pixels)} px`;
  const microns = pixels * microns_per_pixel;
  return microns >= 1000 ? `${format(microns / 1000)} mm` : `${format(microns)} µm`;
}
