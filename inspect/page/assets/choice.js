// Finds the room or the stream that the address names.

import {amend, read} from './address.js';
import {restarted} from './api.js';
import {fillSelect} from './dom.js';

/** @typedef {{id: number, name: string}} Candidate */

/** How long a server that has restarted may take to open the same room again. */
const startingTime = 5000;

/**
 * The address has a name, which outlasts a restart, and an id, which tells namesakes apart. Once the
 * page has shown something, it never moves to another by itself.
 */
export class Choice {
  #select;
  #namePart;
  #idPart;
  /** @type {Set<string>} */
  #shown = new Set();

  /** @param {HTMLSelectElement} select @param {string} namePart @param {string} idPart */
  constructor(select, namePart, idPart) {
    this.#select = select;
    this.#namePart = namePart;
    this.#idPart = idPart;
  }

  get name() {
    return read(this.#namePart);
  }

  /** Zero until one has been chosen. */
  get id() {
    return Number.parseInt(read(this.#idPart), 10) || 0;
  }

  /** Whether nothing has been shown yet. */
  get untouched() {
    return this.#shown.size === 0;
  }

  /** Why the chosen one is not among the candidates. */
  get absence() {
    return this.#shown.has(`${this.id} ${this.name}`) ? 'ended' : 'not open';
  }

  /** Forgets what has been shown, for a list that is a new one altogether. */
  forget() {
    this.#shown.clear();
  }

  /**
   * Returns the id of the chosen candidate, or 0 if that has ended or there is none.
   * @param {(Candidate & {title: string})[]} candidates
   * @param {Candidate | undefined} usual The one to take if the address names none.
   */
  resolve(candidates, usual) {
    const found = candidates.find(({id, name}) => id === this.id && name === this.name) ?? this.#standIn(candidates, usual);
    /** @type {[string, string][]} */
    const options = candidates.map(({id, title}) => [String(id), title]);
    if (!found && this.name) options.unshift(['0', `${this.name} (${this.absence})`]);
    fillSelect(this.#select, options, String(found?.id ?? 0));
    if (!found) return 0;
    this.#shown.add(`${found.id} ${found.name}`);
    amend({[this.#namePart]: found.name, [this.#idPart]: found.id});
    return found.id;
  }

  /** @param {Candidate[]} candidates @param {Candidate | undefined} usual */
  #standIn(candidates, usual) {
    if (this.#shown.has(`${this.id} ${this.name}`)) return undefined;
    const namesake = candidates.find(({name}) => name === this.name);
    const free = !this.name || restarted && this.untouched && performance.now() > startingTime;
    return namesake ?? (free ? usual : undefined);
  }
}
