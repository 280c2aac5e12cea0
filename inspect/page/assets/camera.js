// Converts between the level's ground and the map's pixels.

/** @import {Point, Rectangle} from './types.js' */

/** @param {Rectangle} bounds @returns {Point} */
export const middleOf = ([left, top, right, bottom]) => [(left + right) / 2, (top + bottom) / 2];

/** @param {Rectangle} bounds @param {number} margin @returns {Rectangle} */
export const widen = ([left, top, right, bottom], margin) => [left - margin, top - margin, right + margin, bottom + margin];

/** @param {Rectangle} outer @param {Rectangle} inner */
export const encloses = (outer, inner) => outer[0] <= inner[0] && outer[1] <= inner[1] && outer[2] >= inner[2] && outer[3] >= inner[3];

/** @param {Rectangle} a @param {Rectangle} b */
export const overlap = (a, b) => a[0] < b[2] && b[0] < a[2] && a[1] < b[3] && b[1] < a[3];

/** @param {Rectangle} bounds */
export const areaOf = ([left, top, right, bottom]) => (right - left) * (bottom - top);

/** @param {Point} point @returns {Rectangle} */
export const boxAt = ([x, y]) => [x, y, x, y];

/** @param {Point[]} points @returns {Rectangle} */
export function boxAround(points) {
  const box = boxAt(points[0]);
  for (const [x, y] of points) {
    box[0] = Math.min(box[0], x);
    box[1] = Math.min(box[1], y);
    box[2] = Math.max(box[2], x);
    box[3] = Math.max(box[3], y);
  }
  return box;
}

/** A window, as the server's parameters. @param {Rectangle} bounds */
export const edgesOf = ([left, top, right, bottom]) => ({left, top, right, bottom});

export class Camera {
  /** @type {Point} */
  middle = [0, 0];
  /** Pixels per unit of the level. */
  scale = 1;
  width = 1;
  height = 1;

  /** @param {Point} point @returns {Point} */
  toPixels([x, y]) {
    return [(x - this.middle[0]) * this.scale + this.width / 2, (y - this.middle[1]) * this.scale + this.height / 2];
  }

  /** @param {Point} pixel @returns {Point} */
  toGround([x, y]) {
    return [(x - this.width / 2) / this.scale + this.middle[0], (y - this.height / 2) / this.scale + this.middle[1]];
  }

  /** What is in view, and a margin around it. @param {number} margin In pixels. @returns {Rectangle} */
  view(margin) {
    return [...this.toGround([-margin, -margin]), ...this.toGround([this.width + margin, this.height + margin])];
  }

  /** @param {Rectangle} bounds @param {number} share How much of the map they are to fill. */
  fit(bounds, share) {
    const wide = bounds[2] - bounds[0], high = bounds[3] - bounds[1];
    this.middle = middleOf(bounds);
    this.#setScale(wide > 0 || high > 0 ? share * Math.min(this.width / wide, this.height / high) : 20);
  }

  /** The middle, and how much ground the shorter side shows. That means the same on any screen. */
  get address() {
    const decimals = Math.min(Math.max(Math.ceil(Math.log10(this.scale)) + 1, 0), 10);
    return [...this.middle, Math.min(this.width, this.height) / this.scale].map(number => Number(number.toFixed(decimals))).join();
  }

  /** Reports whether the text was such an address. @param {string} address */
  restore(address) {
    const [x, y, span] = address.split(',').map(Number);
    if (!(Number.isFinite(x + y + span) && span > 0)) return false;
    this.middle = [x, y];
    this.#setScale(Math.min(this.width, this.height) / span);
    return true;
  }

  /** The shorter side of a rectangle, in pixels. @param {Rectangle} bounds */
  sizeOf([left, top, right, bottom]) {
    return Math.min(right - left, bottom - top) * this.scale;
  }

  /** @param {number} right @param {number} down Both in pixels. */
  pan(right, down) {
    this.middle = [this.middle[0] + right / this.scale, this.middle[1] + down / this.scale];
  }

  /** @param {number} factor @param {Point} pixel What stays where it is. */
  zoom(factor, pixel = [this.width / 2, this.height / 2]) {
    const held = this.toGround(pixel);
    this.#setScale(this.scale * factor);
    const [x, y] = this.toPixels(held);
    this.pan(x - pixel[0], y - pixel[1]);
  }

  /** @param {number} scale */
  #setScale(scale) {
    this.scale = Math.min(Math.max(scale, 1e-13), 1e6);
  }
}
