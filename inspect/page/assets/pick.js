// Finds what lies under a pixel of the map.

import {areaOf, boxAt, encloses, widen} from './camera.js';

/** @import {Camera} from './camera.js' */
/** @import {Picture} from './map-paint.js' */
/** @import {DrawnObject, NamedRectangle, Point} from './types.js' */

/** @typedef {{chunk: string, id: string, name: string, class: string}} PickedObject */

/** How many pixels a click may be off. */
export const reach = 5;
/** In a chunk that is smaller than this, in pixels, a click means the chunk. */
const leastSize = 110;

/** @param {Point} a @param {Point} b */
const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);

/** @param {Point} point @param {Point} from @param {Point} to */
function distanceToLine(point, from, to) {
  const x = to[0] - from[0], y = to[1] - from[1];
  const along = Math.min(Math.max(((point[0] - from[0]) * x + (point[1] - from[1]) * y) / (x * x + y * y || 1), 0), 1);
  return distance(point, [from[0] + along * x, from[1] + along * y]);
}

/** @param {Point[]} polygon @param {Point} point */
function surrounds(polygon, [x, y]) {
  let inside = false;
  for (const [index, from] of polygon.entries()) {
    const to = polygon[(index + 1) % polygon.length];
    if (from[1] > y !== to[1] > y && x < from[0] + (y - from[1]) / (to[1] - from[1]) * (to[0] - from[0])) inside = !inside;
  }
  return inside;
}

/** @param {DrawnObject} object @param {Point} point @param {number} margin */
function touches({Bounds, Outline, Open}, point, margin) {
  if (!encloses(widen(Bounds, margin), boxAt(point))) return false;
  if (!Outline) return true;
  if (Open) return Outline.some((to, index) => index > 0 && distanceToLine(point, Outline[index - 1], to) <= margin);
  return surrounds(Outline, point) || Math.min(Bounds[2] - Bounds[0], Bounds[3] - Bounds[1]) < margin;
}

/**
 * The marks within some pixels of a pixel, nearest first.
 * @template {{At: Point}} T @param {T[] | null | undefined} marks @param {Camera} camera @param {Point} pixel @param {number} pixels
 */
export function marksAt(marks, camera, pixel, pixels) {
  const point = camera.toGround(pixel);
  return (marks ?? []).filter(({At}) => distance(At, point) * camera.scale <= pixels).sort((a, b) => distance(a.At, point) - distance(b.At, point));
}

/** Entities first, and then the level's objects from the smallest up. @param {Picture} picture @param {Camera} camera @param {Point} pixel */
export function objectsAt({scene, drawn, filter}, camera, pixel) {
  const point = camera.toGround(pixel), large = (/** @type {NamedRectangle} */ {Bounds}) => camera.sizeOf(Bounds) >= leastSize;
  const live = (scene?.Chunks ?? []).filter(large).flatMap(chunk => marksAt(chunk.Marks, camera, pixel, reach).map(object => ({chunk, object})));
  const placed = drawn.filter(({chunk}) => large(chunk)).flatMap(({chunk, drawing}) =>
    (drawing.Objects ?? []).filter(object => touches(object, point, reach / camera.scale)).map(object => ({chunk, object})));
  placed.sort((a, b) => areaOf(a.object.Bounds) - areaOf(b.object.Bounds));
  /** @type {Map<string, PickedObject>} */
  const found = new Map();
  for (const {chunk, object: {ID, Name = '', Class}} of [...live, ...placed]) {
    if (filter.showsClass(Class) && !found.has(ID)) found.set(ID, {chunk: chunk.Name ?? '', id: ID, name: Name, class: Class});
  }
  return [...found.values()];
}

/** The chunks under a pixel, smallest first, or else those within reach of it. @param {Picture} picture @param {Camera} camera @param {Point} pixel */
export function chunksAt({outline, scene}, camera, pixel) {
  const point = boxAt(camera.toGround(pixel));
  const under = (/** @type {number} */ margin) => [...outline?.Chunks ?? [], ...scene?.Chunks ?? []]
    .filter(({Name, Bounds}) => Name && encloses(widen(Bounds, margin), point));
  const exact = under(0), found = exact.length > 0 ? exact : under(reach / camera.scale);
  /** @type {Map<string | undefined, NamedRectangle & {State?: string}>} */
  const unique = new Map(found.map(chunk => [chunk.Name, chunk]));
  return [...unique.values()].sort((a, b) => areaOf(a.Bounds) - areaOf(b.Bounds));
}
