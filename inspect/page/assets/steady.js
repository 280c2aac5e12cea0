// Keeps the rows of a live list from moving while the user points at one.

/** @template Row @typedef {{key: string, row: Row, gone: boolean}} Placed */

/** @template Row */
export class SteadyOrder {
  #list;
  #keyOf;
  #pointedAt = false;
  /** @type {Placed<Row>[]} */
  #shown = [];

  /** @param {HTMLElement} list @param {(row: Row) => string} keyOf Rows may share a key. */
  constructor(list, keyOf) {
    this.#list = list;
    this.#keyOf = keyOf;
    list.addEventListener('pointerenter', () => {
      this.#pointedAt = true;
    });
    list.addEventListener('pointerleave', () => {
      this.#pointedAt = false;
    });
  }

  /** Lets the next rows come in their own order, as when the user has asked for another. */
  forget() {
    this.#shown = [];
  }

  /**
   * While the list is held, a row that has gone stays in its place, and new ones come last.
   * @param {Row[]} rows @param {number} limit
   */
  arrange(rows, limit) {
    const fresh = this.#byKey(rows);
    const held = this.#pointedAt || this.#list.querySelector(':focus-visible') !== null;
    const kept = held ? this.#shown.map(old => fresh.get(old.key) ?? {...old, gone: true}) : [];
    for (const {key} of kept) fresh.delete(key);
    this.#shown = [...kept, ...fresh.values()].slice(0, limit);
    return this.#shown;
  }

  /** @param {Row[]} rows */
  #byKey(rows) {
    /** @type {Map<string, Placed<Row>>} */
    const placed = new Map();
    /** @type {Map<string, number>} */
    const namesakes = new Map();
    for (const row of rows) {
      const name = this.#keyOf(row), number = namesakes.get(name) ?? 0, key = `${number} ${name}`;
      namesakes.set(name, number + 1);
      placed.set(key, {key, row, gone: false});
    }
    return placed;
  }
}
