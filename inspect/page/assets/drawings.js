// Fetches and keeps the cells and objects of the loaded chunks that are large enough on the map.

import {boxAround} from './camera.js';
import {sum} from './format.js';

/** @import {Camera} from './camera.js' */
/** @import {Session} from './session.js' */
/** @import {Drawing, HeldChunk, Scene} from './types.js' */

/** A chunk that is smaller than this, in pixels, is only a patch of its state's colour. */
const leastSize = 56;
const perRequest = 32;

/** @param {HeldChunk} chunk */
const stampOf = ({Stamp, Bounds}) => `${Stamp} ${Bounds}`;

export class Drawings {
  #session;
  /** By the chunk's name. @type {Map<string | undefined, {stamp: string, drawing: Drawing}>} */
  #kept = new Map();

  /** @param {Session} session */
  constructor(session) {
    this.#session = session;
  }

  clear() {
    this.#kept.clear();
  }

  /** @param {Scene | null} scene @param {Camera} camera */
  #wanted(scene, camera) {
    const loaded = (scene?.Chunks ?? []).filter(({Stamp}) => Stamp);
    // Among large chunks a small one is drawn too, or it would look like a hole.
    const least = sum(loaded, ({Bounds}) => camera.sizeOf(Bounds)) >= leastSize * loaded.length ? leastSize / 4 : leastSize;
    return loaded.filter(({Bounds}) => camera.sizeOf(Bounds) >= least);
  }

  /** An outdated drawing is shown until the new one has come. @param {Scene | null} scene @param {Camera} camera */
  shown(scene, camera) {
    return this.#wanted(scene, camera).flatMap(chunk => {
      const drawing = this.#kept.get(chunk.Name)?.drawing;
      return drawing ? [{chunk, drawing}] : [];
    });
  }

  /** Reports whether it has fetched anything. @param {Scene | null} scene @param {Camera} camera */
  async refresh(scene, camera) {
    const held = new Set(scene?.Chunks?.filter(({Stamp}) => Stamp).map(({Name}) => Name));
    for (const name of this.#kept.keys()) if (!held.has(name)) this.#kept.delete(name);
    const missing = this.#wanted(scene, camera).filter(chunk => this.#kept.get(chunk.Name)?.stamp !== stampOf(chunk)).slice(0, perRequest);
    if (missing.length === 0) return false;
    /** @type {Drawing[] | null} */
    const drawings = await this.#session.ask('content', {chunk: missing.map(({Name = ''}) => Name)});
    for (const chunk of missing) {
      const drawing = drawings?.find(({Name}) => Name === chunk.Name);
      if (!drawing) continue;
      for (const object of drawing.Objects ?? []) object.Bounds = boxAround(object.Outline ?? [object.At]);
      this.#kept.set(chunk.Name, {stamp: stampOf(chunk), drawing});
    }
    return true;
  }
}
