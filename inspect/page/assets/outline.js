// Fetches the level's chunks, maps and triggers: all of a floor, and in more detail what is in view.

import {edgesOf, encloses} from './camera.js';

/** @import {WorldMap} from './map.js' */
/** @import {Session} from './session.js' */
/** @import {Outline} from './types.js' */

/** Pixels beyond the map's edge that are asked for, so that a small pan shows no gap. */
const margin = 200;

export class Outlines {
  #session;
  #map;
  /** What the backdrop was fetched for. */
  #key = '';
  /** The camera's scale when the outline was fetched. */
  #scale = 0;

  /** @param {Session} session @param {WorldMap} map */
  constructor(session, map) {
    this.#session = session;
    this.#map = map;
  }

  /** Asks only if the level, the floor or the view has changed enough, and reports whether it did. @param {string} levelStamp */
  async refresh(levelStamp) {
    const {picture, camera} = this.#map, key = `${this.#session.key} ${levelStamp}`, before = picture.outline;
    if (this.#key !== key || !picture.backdrop) {
      /** @type {Outline | null} */
      const whole = await this.#session.ask('map', {});
      if (!whole) return false;
      this.#key = key;
      this.#map.setLevel(whole);
    }
    const {backdrop, outline} = picture, covers = camera.view(margin);
    if (backdrop && !backdrop.Merged && !backdrop.MoreTriggers && !backdrop.MoreMaps) {
      picture.outline ??= {...backdrop, covers: [-Infinity, -Infinity, Infinity, Infinity]};
    } else if (!outline || !encloses(outline.covers, camera.view(margin / 4)) || camera.scale > 1.3 * this.#scale) {
      this.#scale = camera.scale;
      /** @type {Outline | null} */
      const near = await this.#session.ask('map', edgesOf(covers));
      if (near) picture.outline = {...near, covers};
    }
    return picture.outline !== before;
  }
}
