// Talks to the server.

/** @import {Query} from './types.js' */

const patience = 15_000;

/** Refusal is an answer of the server's that is not a success. */
export class Refusal extends Error {
  /** @param {string} message @param {number} status */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** @param {unknown} error */
export const explain = error => error instanceof Refusal ? error.message : 'the server does not answer';

/** @param {Query} query */
const encode = query => new URLSearchParams(Object.entries(query).flatMap(([name, values]) => [values].flat().map(value => [name, String(value)])));

/** @param {string} address @param {RequestInit} [options] */
async function request(address, options) {
  const response = await fetch(`api/${address}`, {...options, signal: AbortSignal.timeout(patience)});
  if (!response.ok) throw new Refusal((await response.text()).trim(), response.status);
  return response;
}

/** @template T @param {string} view @param {Query} query @returns {Promise<T>} */
export const get = async (view, query) => (await request(`${view}?${encode(query)}`)).json();

/** Returns the server's remark, if it has one. @param {string} control @param {Query} query */
export const post = async (control, query) => (await request(control, {method: 'POST', body: encode(query)})).text();

/** Poller repeats a task, never two at a time, and not while the page is hidden. */
export class Poller {
  #task;
  #interval;
  #timer = 0;
  #running = false;
  #wanted = false;

  /** @param {number} interval In milliseconds. @param {() => Promise<void>} task */
  constructor(interval, task) {
    this.#task = task;
    this.#interval = interval;
    document.addEventListener('visibilitychange', () => this.now());
  }

  /** Runs the task without waiting for the interval. */
  async now() {
    this.#wanted = this.#running;
    if (this.#running || document.hidden) return;
    clearTimeout(this.#timer);
    this.#running = true;
    try {
      await this.#task();
    } finally {
      this.#running = false;
      this.#timer = setTimeout(() => this.now(), this.#wanted ? 50 : this.#interval);
    }
  }
}
