// Paints the map.

import {areaOf, overlap} from './camera.js';
import {colour} from './canvas.js';
import {count} from './format.js';

/** @import {Camera} from './camera.js' */
/** @import {HeldChunk, NamedRectangle, Observer, Outline, Point, Rectangle, Scene} from './types.js' */

/**
 * @typedef {object} Picture
 * @property {number} floor
 * @property {Outline | null} backdrop The whole floor, for what outline doesn't cover yet.
 * @property {(Outline & {covers: Rectangle}) | null} outline
 * @property {Scene | null} scene
 * @property {Rectangle | null} selected
 * @property {Rectangle | null} hovered
 * @property {Observer | null} dragged An observer at the place that it is being dragged to.
 * @property {boolean} aiming Whether to mark the middle, for the keyboard.
 */

const leastPixels = 3;
const maxLabels = 1500;

/** @param {Observer} observer */
const toneOf = ({Stalled, Scout}) => Stalled ? 'failed' : Scout ? 'loading' : 'observer';

export class MapPainter {
  #pen;
  #camera;
  /** @type {Rectangle[]} */
  #labelled = [];

  /** @param {CanvasRenderingContext2D} pen @param {Camera} camera */
  constructor(pen, camera) {
    this.#pen = pen;
    this.#camera = camera;
  }

  /** @param {Picture} picture */
  paint({floor, backdrop, outline, scene, selected, hovered, dragged, aiming}) {
    if (backdrop) this.#backdrop(backdrop, outline?.covers);
    if (outline) this.#chunks(outline.Chunks ?? [], 'unloaded', outline.Merged);
    for (const [state, chunks] of Map.groupBy(scene?.Chunks ?? [], chunk => chunk.State)) this.#chunks(chunks, state, scene?.Merged ?? false);
    for (const chunk of scene?.Chunks ?? []) this.#entities(chunk);
    const observers = (scene?.Observers ?? []).map(observer => observer.Seat === dragged?.Seat ? dragged : observer);
    for (const observer of observers) if (observer.Floor === floor) this.#radii(observer, observers.length);
    for (const {At} of scene?.Warps ?? []) this.#warp(At);
    if (hovered) this.#frame(hovered, 'dim', 1);
    if (selected) this.#frame(selected, 'text', 2);
    for (const observer of observers) this.#observer(observer, observer.Floor === floor);
    // Whatever is labelled first keeps its label.
    for (const observer of observers) this.#observerName(observer, observer.Floor === floor);
    for (const trigger of outline?.Triggers ?? []) this.#trigger(trigger);
    this.#names(outline, scene);
    if (aiming) this.#crosshair();
  }

  /**
   * Never too small to see, and cut off just outside the map, where a dashed line would be slow.
   * @param {Rectangle} bounds @returns {[x: number, y: number, width: number, height: number]}
   */
  #box(bounds) {
    const {width, height} = this.#camera;
    const [left, top] = this.#camera.toPixels([bounds[0], bounds[1]]), [right, bottom] = this.#camera.toPixels([bounds[2], bounds[3]]);
    const cut = (/** @type {number} */ at, /** @type {number} */ size) => Math.round(Math.min(Math.max(at, -200), size + 200));
    const x = cut(left, width), y = cut(top, height);
    return [x, y, Math.max(cut(right, width) - x, leastPixels), Math.max(cut(bottom, height) - y, leastPixels)];
  }

  /** @param {Outline} backdrop @param {Rectangle | undefined} covered */
  #backdrop(backdrop, covered) {
    this.#chunks(backdrop.Chunks ?? [], 'unloaded', backdrop.Merged);
    if (covered) this.#pen.clearRect(...this.#box(covered));
  }

  /** @param {NamedRectangle[]} chunks @param {string} state @param {boolean} merged */
  #chunks(chunks, state, merged) {
    const pen = this.#pen, idle = state === 'unloaded';
    pen.fillStyle = pen.strokeStyle = colour(state);
    pen.lineWidth = 1;
    for (const {Bounds} of chunks) {
      const [x, y, width, height] = this.#box(Bounds);
      const gap = Math.min(width, height) < 6 ? 0 : 1, edged = !merged && Math.min(width, height) >= 12;
      pen.globalAlpha = idle ? (edged ? 0.2 : 0.4) : (edged ? 0.3 : 0.85);
      pen.fillRect(x + gap, y + gap, width - gap, height - gap);
      pen.globalAlpha = idle ? 0.55 : 0.75;
      if (edged) pen.strokeRect(x + 1.5, y + 1.5, width - 2, height - 2);
    }
    pen.globalAlpha = 1;
  }

  /** The more closely they stand, the smaller they are. @param {HeldChunk} chunk */
  #entities({Marks = [], Bounds}) {
    const spacing = this.#camera.scale * Math.sqrt(areaOf(Bounds) / Marks.length);
    const pen = this.#pen, size = !spacing || spacing > 20 ? 3 : spacing > 7.5 ? 2 : 1;
    pen.fillStyle = colour('entity');
    pen.globalAlpha = 0.6;
    for (const {At} of Marks) {
      const [x, y] = this.#camera.toPixels(At);
      pen.fillRect(Math.round(x - size / 2), Math.round(y - size / 2), size, size);
    }
    pen.globalAlpha = 1;
  }

  /** @param {Point} pixel @param {number} radius */
  #circle([x, y], radius) {
    this.#pen.beginPath();
    this.#pen.arc(x, y, radius, 0, 2 * Math.PI);
  }

  /** @param {Observer} observer @param {number} crowd The more there are, the fainter each is. */
  #radii(observer, crowd) {
    const pen = this.#pen, pixel = this.#camera.toPixels(observer.At), strength = Math.min(Math.max(2 / Math.sqrt(crowd), 0.3), 1);
    pen.strokeStyle = colour('observer');
    pen.lineWidth = 1;
    /** @type {[radius: number, alpha: number, dashes: number[]][]} */
    const rings = [[observer.Active, 0.8, []], [observer.Preload, 0.5, [5, 4]], [observer.Unload, 0.35, [1, 4]]];
    for (const [radius, alpha, dashes] of rings) {
      const pixels = radius * this.#camera.scale;
      if (pixels < 6 || pixels > 1e5) continue;
      pen.globalAlpha = alpha * strength;
      pen.setLineDash(pixels < 3000 && crowd < 100 ? dashes : []);
      this.#circle(pixel, pixels);
      pen.stroke();
    }
    pen.setLineDash([]);
    pen.globalAlpha = 1;
  }

  /** @param {Observer} observer @param {boolean} onFloor */
  #observer(observer, onFloor) {
    const pen = this.#pen, [x, y] = this.#camera.toPixels(observer.At);
    pen.fillStyle = colour(onFloor ? toneOf(observer) : 'ground');
    pen.strokeStyle = colour(onFloor ? 'ground' : 'dim');
    pen.lineWidth = 2;
    this.#circle([x, y], onFloor ? 6 : 4);
    pen.fill();
    pen.stroke();
    this.#labelled.push([x - 4, y - 4, x + 4, y + 4]);
  }

  /** @param {Observer} observer @param {boolean} onFloor */
  #observerName(observer, onFloor) {
    const [x, y] = this.#camera.toPixels(observer.At);
    const remark = !onFloor ? ` (floor ${observer.Floor})` : observer.Stalled ? ' (stalled)' : '';
    this.#label(observer.Name + remark, [x + 11, y], 160, onFloor ? toneOf(observer) : 'dim');
  }

  /** @param {Point} at */
  #warp(at) {
    const pen = this.#pen, [x, y] = this.#camera.toPixels(at);
    pen.fillStyle = colour('warp');
    pen.beginPath();
    for (const [right, down] of [[0, -5], [5, 0], [0, 5], [-5, 0]]) pen.lineTo(x + right, y + down);
    pen.fill();
  }

  /** @param {NamedRectangle} trigger */
  #trigger({Name = '', Bounds}) {
    const [x, y, , height] = this.#box(Bounds);
    this.#pen.setLineDash([4, 3]);
    this.#frame(Bounds, 'trigger', 1.5);
    this.#pen.setLineDash([]);
    this.#label(Name, [x, y + height + 9], 160, 'trigger');
  }

  /** @param {Rectangle} bounds @param {string} tone @param {number} thickness */
  #frame(bounds, tone, thickness) {
    this.#pen.strokeStyle = colour(tone);
    this.#pen.lineWidth = thickness;
    this.#pen.strokeRect(...this.#box(bounds));
  }

  /** @param {Outline | null} outline @param {Scene | null} scene */
  #names(outline, scene) {
    const byHand = new Map(scene?.Overrides?.map(({Chunk, Effect}) => [Chunk, Effect === 'pin' ? 'pinned' : 'kept out']));
    const held = new Map(scene?.Chunks?.map(chunk => [chunk.Name, chunk]));
    for (const {Name, Bounds} of [...held.values(), ...outline?.Chunks?.filter(chunk => !held.has(chunk.Name)) ?? []]) {
      const [x, y, width, height] = this.#box(Bounds), live = held.get(Name)?.Entities;
      if (!Name || width < 44 || height < 22) continue;
      this.#label(Name, [x + 5, y + 11], width - 8, held.has(Name) ? 'text' : 'dim');
      const remark = byHand.get(Name) ?? (live && !scene?.WithMarks ? `${count(live)} live` : '');
      if (remark && height >= 40) this.#label(remark, [x + 5, y + height - 10], width - 8, byHand.has(Name) ? 'loading' : 'dim');
    }
  }

  /**
   * Writes text unless it would cover another label, or too little of it would fit.
   * @param {string} text @param {Point} pixel @param {number} room @param {string} tone
   */
  #label(text, [x, y], room, tone) {
    const pen = this.#pen, {width, height} = this.#camera;
    if (this.#labelled.length >= maxLabels || !overlap([x, y - 6, x + room, y + 6], [0, 0, width, height])) return;
    const full = pen.measureText(text).width;
    // The canvas squeezes text that is a little too wide.
    if (full > 1.2 * room) {
      const kept = Math.floor(text.length * (room - 8) / full);
      if (kept < 7) return;
      // Names in one level tend to begin alike.
      text = `…${text.slice(-kept)}`;
    }
    /** @type {Rectangle} */
    const taken = [x - 2, y - 7, x + Math.min(full, room) + 2, y + 6];
    if (this.#labelled.some(other => overlap(taken, other))) return;
    this.#labelled.push(taken);
    pen.fillStyle = `${colour('ground')}${tone === 'dim' ? '00' : 'a0'}`;
    pen.beginPath();
    pen.roundRect(taken[0], taken[1], taken[2] - taken[0], taken[3] - taken[1], 3);
    pen.fill();
    pen.fillStyle = colour(tone);
    pen.fillText(text, x, y, room);
  }

  #crosshair() {
    const x = Math.round(this.#camera.width / 2), y = Math.round(this.#camera.height / 2);
    this.#pen.fillStyle = colour('text');
    this.#pen.fillRect(x - 9, y - 1, 18, 2);
    this.#pen.fillRect(x - 1, y - 9, 2, 18);
  }
}
