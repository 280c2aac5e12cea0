// Keeps the cells and objects of the loaded chunks that are large enough on the map.

import {boxAround} from './camera.js';
import {sum} from './format.js';

/** @import {Camera} from './camera.js' */
/** @import {Drawing, HeldChunk, Scene} from './types.js' */

/** A chunk that is smaller than this, in pixels, is only a patch of its state's colour. */
const leastSize = 56;
const perRequest = 32;

/** @param {HeldChunk} chunk */
const stampOf = ({Stamp, Bounds}) => `${Stamp} ${Bounds}`;

export class Drawings {
  /** By the chunk's name. @type {Map<string | undefined, {stamp: string, drawing: Drawing}>} */
  #kept = new Map();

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

  /** The chunks whose drawings to ask for. @param {Scene | null} scene @param {Camera} camera */
  missing(scene, camera) {
    const missing = this.#wanted(scene, camera).filter(chunk => this.#kept.get(chunk.Name)?.stamp !== stampOf(chunk));
    return missing.slice(0, perRequest).map(({Name = ''}) => Name);
  }

  /** Takes the drawings that have come with a scene, and drops those of chunks that it lacks. @param {Scene | null} scene */
  take(scene) {
    const loaded = (scene?.Chunks ?? []).filter(({Stamp}) => Stamp), names = new Set(loaded.map(({Name}) => Name));
    for (const name of this.#kept.keys()) if (!names.has(name)) this.#kept.delete(name);
    for (const chunk of loaded) {
      const drawing = chunk.Drawing;
      if (!drawing) continue;
      for (const object of drawing.Objects ?? []) object.Bounds = boxAround(object.Outline ?? [object.At]);
      this.#kept.set(chunk.Name, {stamp: stampOf(chunk), drawing});
    }
  }
}
