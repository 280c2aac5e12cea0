// Says whether what the page shows is live.

import {byID, label} from './dom.js';
import {duration} from './format.js';

/** The server is asked every second, and may take half a second to answer. */
const freshFor = 2500;
/** How long a page that has just been shown again waits before it blames the server. */
const catchingUpFor = 1500;

export class Status {
  #heard = -Infinity;
  #shownSince = performance.now();
  /** Why the last request failed, or empty. */
  #offline = '';
  #ofRoom;

  /** @param {() => [text: string, tone: string]} ofRoom What to say while the server answers. */
  constructor(ofRoom) {
    this.#ofRoom = ofRoom;
    // A server that has frozen ends no request, so only a timer can notice.
    setInterval(() => this.show(), 500);
    document.addEventListener('visibilitychange', () => {
      this.#shownSince = performance.now();
      this.show();
    });
  }

  answered() {
    this.#heard = performance.now();
    this.#offline = '';
  }

  /** @param {string} reason */
  failed(reason) {
    this.#offline = reason;
  }

  /** @returns {[text: string, tone: string] | null} */
  #ofServer() {
    const now = performance.now(), silence = now - this.#heard;
    if (this.#offline) return [`Offline: ${this.#offline}`, 'bad'];
    if (document.hidden) return ['Paused while hidden', 'warn'];
    if (silence < freshFor) return null;
    if (silence === Infinity) return ['Connecting', 'warn'];
    if (now - this.#shownSince < catchingUpFor) return ['Catching up', 'warn'];
    return [`No answer for ${duration(Math.floor(silence / 1000) * 1e9)}`, 'bad'];
  }

  show() {
    const trouble = this.#ofServer();
    document.body.classList.toggle('offline', trouble !== null);
    label(byID('status'), ...trouble ?? this.#ofRoom());
  }
}
