// Telling the second half of a double click. A click's own count will not do: taps, and some browsers, leave it at one.

const WITHIN = { ms: 500, px: 8 };

/** @type {(MouseEvent | undefined)[]} */
let [previous, latest] = [];
addEventListener("click", (event) => ([previous, latest] = [latest, event]), true);

/** The first half, if this click is the second. @param {MouseEvent} click */
export function firstHalfOf(click) {
  const isByKey = click.detail === 0;
  if (!previous || isByKey) return undefined;
  const isNear = Math.hypot(click.clientX - previous.clientX, click.clientY - previous.clientY) < WITHIN.px;
  return isNear && (click.detail > 1 || click.timeStamp - previous.timeStamp < WITHIN.ms) ? previous : undefined;
}
