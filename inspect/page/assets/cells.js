// Paints a layer's cells once, into bitmaps that the map then only has to place.

import {boxAround} from './camera.js';
import {cellColour} from './palette.js';

/** @import {Block, Lattice, Layer, Point} from './types.js' */

/** @typedef {{image: OffscreenCanvas, toGround: DOMMatrix}} Bitmap */

const pixelsPerHexagon = 16, longestSide = 2048;

/** @type {WeakMap<Layer, Bitmap[]>} */
const painted = new WeakMap();

/** @param {Lattice} lattice @param {number} column @param {number} row @returns {Point} */
function centerOf({Centers, Across, Down}, column, row) {
  const [x, y] = Centers[(column & 1) + 2 * (row & 1)];
  return [x + (column >> 1) * Across[0] + (row >> 1) * Down[0], y + (column >> 1) * Across[1] + (row >> 1) * Down[1]];
}

/** Yields the stretches of equal cells that are not empty, cut at the ends of rows. @param {Block} block */
function* stretchesOf({Width, Runs}) {
  let at = 0;
  for (let run = 0; run < Runs.length; run += 2) {
    const end = at + Runs[run], tile = Runs[run + 1];
    while (at < end) {
      const column = at % Width, length = Math.min(end - at, Width - column);
      if (tile !== 0) yield {column, row: Math.floor(at / Width), length, tile};
      at += length;
    }
  }
}

/** @param {number} width @param {number} height */
function blank(width, height) {
  const image = new OffscreenCanvas(Math.max(Math.ceil(width), 1), Math.max(Math.ceil(height), 1));
  return {image, pen: /** @type {OffscreenCanvasRenderingContext2D} */ (image.getContext('2d'))};
}

/** Rectangles and diamonds are pixels, stretched and slanted. @param {Layer} layer @param {Block} block @returns {Bitmap} */
function paintPixels({Path, Lattice: lattice}, block) {
  const {image, pen} = blank(block.Width, block.Height), {Across, Down} = lattice;
  for (const {column, row, length, tile} of stretchesOf(block)) {
    pen.fillStyle = cellColour(Path, tile);
    pen.fillRect(column, row, length, 1);
  }
  const toGround = new DOMMatrix([Across[0] / 2, Across[1] / 2, Down[0] / 2, Down[1] / 2, ...centerOf(lattice, block.X, block.Y)]);
  return {image, toGround: toGround.translate(-0.5, -0.5)};
}

/** @param {Layer} layer @param {Block} block @param {Point[]} corners @returns {Bitmap} */
function paintPolygons({Path, Lattice: lattice}, block, corners) {
  const {X, Y, Width, Height} = block;
  // Two cells beyond the block leave room for the halves of those at its edge, however they are shifted.
  const [left, top, right, bottom] = boxAround([centerOf(lattice, X - 2, Y - 2), centerOf(lattice, X + Width + 1, Y + Height + 1)]);
  const scale = Math.min(pixelsPerHexagon * (Width + 3) / (right - left), longestSide / Math.max(right - left, bottom - top)) || 1;
  const {image, pen} = blank((right - left) * scale, (bottom - top) * scale);
  const toGround = new DOMMatrix().translate(left, top).scale(1 / scale);
  pen.setTransform(toGround.inverse());
  for (const {column, row, length, tile} of stretchesOf(block)) {
    pen.fillStyle = cellColour(Path, tile);
    pen.beginPath();
    for (let step = 0; step < length; step++) {
      const [x, y] = centerOf(lattice, X + column + step, Y + row);
      pen.moveTo(x + corners[0][0], y + corners[0][1]);
      for (const corner of corners) pen.lineTo(x + corner[0], y + corner[1]);
    }
    pen.fill();
  }
  return {image, toGround};
}

/** @param {Layer} layer */
export function bitmapsOf(layer) {
  const corners = layer.Lattice.Corners;
  const bitmaps = painted.get(layer) ?? layer.Blocks.map(block => corners ? paintPolygons(layer, block, corners) : paintPixels(layer, block));
  painted.set(layer, bitmaps);
  return bitmaps;
}
