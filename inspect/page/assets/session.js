// The way to the chosen stream of the chosen room.

import {get} from './api.js';

/** @import {Query} from './types.js' */

export class Session {
  /** The room's id, or 0 for none. */
  room = 0;
  /** The stream's id, or 0 while none has been chosen. */
  stream = 0;
  floor = 0;

  /** Differs once another room, stream or floor has been chosen. */
  get key() {
    return `${this.room} ${this.stream} ${this.floor}`;
  }

  /** Resolves to null if the choice has changed meanwhile. @template T @param {string} view @param {Query} query */
  async ask(view, query) {
    const {key, room, stream, floor} = this;
    try {
      const answer = /** @type {T} */ (await get(view, {room, stream, floor, ...query}));
      return key === this.key ? answer : null;
    } catch (error) {
      if (key === this.key) throw error;
      return null;
    }
  }
}
