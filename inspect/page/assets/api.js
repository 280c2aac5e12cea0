// Talks to the server.

/** @import {Query} from './types.js' */

const patience = 15_000;
const processHeader = 'Greenroom-Process';
const restartMark = 'restarted';

/** The server's process, once it has answered. */
let process = '';

/** Whether the page has loaded itself anew because the server restarted. */
export const restarted = history.state === restartMark;
history.replaceState(null, '');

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

/** @param {unknown} error */
export const isGone = error => error instanceof Refusal && (error.status === 404 || error.status === 410);

/** @param {Query} query */
const encode = query => new URLSearchParams(Object.entries(query).flatMap(([name, values]) => [values].flat().map(value => [name, String(value)])));

/** Loading the page anew drops all that it knew of the old process, and fetches the new one's scripts. */
function startAfresh() {
  history.replaceState(restartMark, '');
  location.reload();
  // Nothing may go on with the new process's answer.
  return new Promise(() => undefined);
}

/** @param {string} address @param {RequestInit} [options] */
async function request(address, options) {
  const response = await fetch(`api/${address}`, {...options, headers: {[processHeader]: process}, signal: AbortSignal.timeout(patience)});
  // A proxy's own error has no such header.
  const answering = response.headers.get(processHeader) ?? process;
  process ||= answering;
  if (answering !== process) await startAfresh();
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
  /** In milliseconds. A change counts from the next run. */
  interval;
  #timer = 0;
  #running = false;
  #wanted = false;

  /** @param {number} interval In milliseconds. @param {() => Promise<void>} task */
  constructor(interval, task) {
    this.#task = task;
    this.interval = interval;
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
      this.#timer = setTimeout(() => this.now(), this.#wanted ? 50 : this.interval);
    }
  }
}
