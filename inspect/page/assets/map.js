// The map: its camera, and what the pointer and the keyboard do to it.

import {areaOf, Camera, encloses, widen} from './camera.js';
import {painter} from './canvas.js';
import {byID, element, fill, find} from './dom.js';
import {position} from './format.js';
import {MapPainter} from './map-paint.js';

/** @import {Picture} from './map-paint.js' */
/** @import {NamedRectangle, Observer, Point, Rectangle} from './types.js' */

/**
 * @typedef {object} MapListener
 * @property {() => void} moved The view or the floor has changed.
 * @property {(name: string | null) => void} selected
 * @property {(observer: Observer) => Promise<unknown>} dropped
 */

const legend = ['unloaded', 'loading', 'warming', 'preloaded', 'activating', 'active', 'deactivating', 'failed', 'observer', 'object', 'trigger', 'warp'];
const clickSlop = 4, observerReach = 10, keyStep = 60, zoomStep = 1.5;

export class WorldMap {
  camera = new Camera();
  /** @type {Picture} */
  picture = {floor: 0, backdrop: null, outline: null, scene: null, selected: null, hovered: null, dragged: null, aiming: false};
  /** Whether observers may be dragged. */
  controls = false;
  /** The name of the selected chunk. @type {string | null} */
  selection = null;

  #canvas = find('map', HTMLCanvasElement);
  #floor = find('floor', HTMLInputElement);
  #listener;
  /** @type {{from: Point, last: Point, moved: boolean, observer: Observer | undefined} | null} */
  #press = null;
  /** @type {Point | null} */
  #pointer = null;

  /** @param {MapListener} listener */
  constructor(listener) {
    const canvas = this.#canvas;
    this.#listener = listener;
    this.repaint = painter(canvas, pen => new MapPainter(pen, this.camera).paint(this.picture));
    new ResizeObserver(() => {
      [this.camera.width, this.camera.height] = [canvas.clientWidth, canvas.clientHeight];
      listener.moved();
    }).observe(canvas);
    fill(byID('legend'), ...legend.map(key => element('li', {'data-key': key}, key)));

    canvas.addEventListener('pointerdown', event => this.#pressed(event));
    canvas.addEventListener('pointermove', event => this.#pointed([event.offsetX, event.offsetY]));
    canvas.addEventListener('pointerup', () => this.#released());
    canvas.addEventListener('pointercancel', () => this.#cancel());
    canvas.addEventListener('pointerleave', () => this.#hover(null));
    canvas.addEventListener('keydown', event => this.#typed(event));
    canvas.addEventListener('blur', () => this.#aim(false));
    canvas.addEventListener('wheel', event => {
      event.preventDefault();
      const pixels = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30);
      this.#zoom(Math.exp(-pixels / 400), [event.offsetX, event.offsetY]);
    }, {passive: false});
    byID('zoom-in').addEventListener('click', () => this.#zoom(zoomStep));
    byID('zoom-out').addEventListener('click', () => this.#zoom(1 / zoomStep));
    byID('fit').addEventListener('click', () => this.fit());
    this.#floor.addEventListener('change', () => this.setFloor(Math.round(this.#floor.valueAsNumber) || 0));
  }

  /** Shows the whole level. */
  fit() {
    const level = this.picture.backdrop;
    if (level) this.show(level.Bounds, this.picture.floor, 0.9);
  }

  /** @param {Rectangle} bounds @param {number} floor @param {number} share How much of the map they are to fill. */
  show(bounds, floor, share) {
    this.camera.fit(bounds, share);
    this.setFloor(floor);
  }

  /** @param {number} wanted */
  setFloor(wanted) {
    const picture = this.picture, level = picture.backdrop;
    const floor = level ? Math.min(Math.max(wanted, level.LowFloor), level.HighFloor) : wanted;
    if (floor !== picture.floor) Object.assign(picture, {floor, outline: null, scene: null, selected: null, hovered: null});
    this.#floor.value = String(floor);
    this.#moved();
  }

  /** Shows a picture that has changed. */
  refresh() {
    this.#hover(this.#pointer);
  }

  #moved() {
    this.refresh();
    this.#listener.moved();
  }

  /** @param {number} factor @param {Point} [pixel] */
  #zoom(factor, pixel) {
    this.camera.zoom(factor, pixel);
    this.#moved();
  }

  /** @template {{At: Point}} T @param {T[] | null | undefined} marks @param {Point} pixel @param {number} reach */
  #nearest(marks, pixel, reach) {
    let nearest;
    for (const mark of marks ?? []) {
      const [x, y] = this.camera.toPixels(mark.At), distance = Math.hypot(x - pixel[0], y - pixel[1]);
      if (distance <= reach) [nearest, reach] = [mark, distance];
    }
    return nearest;
  }

  /** @param {Point} pixel */
  #observerAt(pixel) {
    return this.#nearest(this.picture.scene?.Observers?.filter(({Floor}) => Floor === this.picture.floor), pixel, observerReach);
  }

  /** The chunks under a pixel, smallest first, or else those within reach of it. @param {Point} pixel */
  #chunksAt(pixel) {
    const {outline, scene} = this.picture, point = this.camera.toGround(pixel);
    const under = (/** @type {number} */ margin) => [...outline?.Chunks ?? [], ...scene?.Chunks ?? []]
      .filter(({Name, Bounds}) => Name && encloses(widen(Bounds, margin), [...point, ...point]));
    const exact = under(0), found = exact.length > 0 ? exact : under(clickSlop / this.camera.scale);
    /** @type {Map<string | undefined, NamedRectangle & {State?: string}>} */
    const unique = new Map(found.map(chunk => [chunk.Name, chunk]));
    return [...unique.values()].sort((a, b) => areaOf(a.Bounds) - areaOf(b.Bounds));
  }

  /** Where chunks overlap, each click selects the next. @param {Point} pixel */
  #select(pixel) {
    const chunks = this.#chunksAt(pixel);
    if (chunks.length === 0 && this.picture.outline?.Merged) {
      this.#zoom(4, pixel);
      return;
    }
    const next = chunks.at((chunks.findIndex(({Name}) => Name === this.selection) + 1) % chunks.length);
    this.#listener.selected(next?.Name ?? null);
  }

  /** @param {Point | null} pixel */
  #hover(pixel) {
    const {scene, backdrop} = this.picture, parts = [];
    this.#pointer = pixel;
    const chunks = pixel ? this.#chunksAt(pixel) : [];
    if (pixel && backdrop) {
      const [x, y] = this.camera.toGround(pixel);
      const warp = this.#nearest(scene?.Warps, pixel, 6), entity = this.#nearest(scene?.Chunks?.flatMap(({Marks}) => Marks ?? []), pixel, 5);
      parts.push(`x ${position(x)}, ${backdrop.YUp ? 'z' : 'y'} ${position(y)}`);
      if (chunks.length > 0) parts.push(`${chunks[0].Name}: ${chunks[0].State ?? 'unloaded'}`);
      if (chunks.length > 1) parts.push(`${chunks.length - 1} more below`);
      if (warp) parts.push(`warp ${warp.Name}`);
      if (entity) parts.push(entity.Class || 'object');
    }
    fill(byID('readout'), parts.length > 0 && parts.join('  ·  '));
    this.#canvas.classList.toggle('pointing', Boolean(this.controls && pixel && this.#observerAt(pixel)));
    this.picture.hovered = chunks.at(0)?.Bounds ?? null;
    this.repaint();
  }

  /** @param {boolean} aiming */
  #aim(aiming) {
    this.picture.aiming = aiming;
    this.#hover(aiming ? [this.camera.width / 2, this.camera.height / 2] : null);
  }

  /** @param {PointerEvent} event */
  #pressed(event) {
    if (event.button !== 0 || !event.isPrimary) return;
    /** @type {Point} */
    const pixel = [event.offsetX, event.offsetY];
    this.#canvas.setPointerCapture(event.pointerId);
    this.#press = {from: pixel, last: pixel, moved: false, observer: this.controls ? this.#observerAt(pixel) : undefined};
    this.picture.aiming = false;
  }

  /** @param {Point} pixel */
  #pointed(pixel) {
    const press = this.#press;
    if (!press) {
      this.#hover(pixel);
      return;
    }
    press.moved ||= Math.hypot(pixel[0] - press.from[0], pixel[1] - press.from[1]) > clickSlop;
    if (!press.moved) return;
    if (press.observer) {
      this.picture.dragged = {...press.observer, At: this.camera.toGround(pixel)};
      this.repaint();
    } else {
      this.#pointer = pixel;
      this.camera.pan(press.last[0] - pixel[0], press.last[1] - pixel[1]);
      this.#moved();
    }
    press.last = pixel;
  }

  async #released() {
    const press = this.#press, {dragged} = this.picture;
    this.#press = null;
    if (press && !press.moved) this.#select(press.from);
    if (!press?.observer || !dragged) return;
    await this.#listener.dropped(dragged);
    if (this.picture.dragged === dragged) this.picture.dragged = null;
  }

  #cancel() {
    this.#press = this.picture.dragged = null;
    this.repaint();
  }

  /** @param {KeyboardEvent} event */
  #typed(event) {
    const camera = this.camera, step = event.shiftKey ? 4 * keyStep : keyStep;
    /** @type {Record<string, (() => void) | undefined>} */
    const keys = {
      ArrowLeft: () => camera.pan(-step, 0),
      ArrowRight: () => camera.pan(step, 0),
      ArrowUp: () => camera.pan(0, -step),
      ArrowDown: () => camera.pan(0, step),
      '+': () => camera.zoom(zoomStep),
      '=': () => camera.zoom(zoomStep),
      '-': () => camera.zoom(1 / zoomStep),
      '0': () => this.fit(),
      PageUp: () => this.setFloor(this.picture.floor + 1),
      PageDown: () => this.setFloor(this.picture.floor - 1),
      Enter: () => this.#select([camera.width / 2, camera.height / 2]),
      Escape: () => this.#press ? this.#cancel() : this.#listener.selected(null),
    };
    const act = keys[event.key];
    if (!act || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    act();
    this.#aim(true);
    this.#moved();
  }
}
