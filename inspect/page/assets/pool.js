// The dialog of one pool, down to its objects.

import {explain, get, Poller} from './api.js';
import {byID, element, fill, find} from './dom.js';
import {ago, count, duration, since} from './format.js';
import {Table} from './table.js';

/** @import {Command, Holder, Item, Pool} from './types.js' */

/** @param {Pool} pool */
function summarise({Config, Idle, InUse, Peak, Hits, Misses}) {
  const limit = Config.count > 0 && !Config.autoExpand ? Config.count : Config.max;
  return `${count(Idle)} idle · ${count(InUse)} in use · peak ${count(Peak)} · ${count(Hits)} hits · ${count(Misses)} misses · ${limit ? `at most ${count(limit)}` : 'no maximum'}`;
}

export class PoolDialog {
  #dialog = find('pool', HTMLDialogElement);
  #search = find('item-search', HTMLInputElement);
  #poller = new Poller(1000, () => this.#refresh());
  #location = '';
  #sure = false;
  /** @type {Pool | null} */
  #pool = null;
  #now;

  /** @type {Table<Holder>} */
  #holders = new Table('Nobody holds any.', [
    {title: 'Holder', text: ({Name, Stale}) => Stale ? `${Name} (not ticking)` : Name},
    {title: 'Held', number: ({Held}) => Held},
    {title: 'In use', number: ({InUse}) => InUse},
    {title: 'Reserve', number: ({Reserve}) => Reserve},
    {title: 'Oldest lease', number: ({Age}) => Age, format: age => age ? duration(age) : ''},
  ]);

  /** @type {Table<Item>} */
  #items = new Table('The pool has no objects.', [
    {title: 'State', text: ({State}) => State},
    {title: 'Holder', text: ({Holder}) => Holder || 'the pool'},
    {title: 'Uses', number: ({Uses}) => Uses},
    {title: 'Made', number: ({Created}) => since(Created, this.#now()), format: ago},
    {title: 'Last used', number: ({LastUsed}) => since(LastUsed, this.#now()), format: ago},
  ]);

  /** @param {Command} command @param {() => string} now The server's time. */
  constructor(command, now) {
    this.#now = now;
    byID('holders').append(this.#holders.root);
    byID('items').append(this.#items.root);
    this.#search.addEventListener('input', () => this.#render());
    byID('pool-close').addEventListener('click', () => this.#dialog.close());
    byID('recall').addEventListener('click', () => command('recall', {location: this.#location}, `Recalled ${this.#location}`));
    byID('destroy').addEventListener('blur', () => this.#askAgain(false));
    byID('destroy').addEventListener('click', async () => {
      this.#askAgain(!this.#sure);
      if (!this.#sure && await command('destroy', {location: this.#location}, `Destroyed ${this.#location}`)) this.#dialog.close();
    });
  }

  /** @param {string} location */
  open(location) {
    [this.#location, this.#pool, this.#search.value] = [location, null, ''];
    fill(byID('pool-name'), location);
    this.#askAgain(false);
    this.#render();
    this.#dialog.showModal();
    this.#poller.now();
  }

  /** Destroying takes two clicks, since nothing undoes it. @param {boolean} sure */
  #askAgain(sure) {
    this.#sure = sure;
    fill(byID('destroy'), sure ? 'Destroy for good?' : 'Destroy');
  }

  async #refresh() {
    const location = this.#location;
    if (!this.#dialog.open) return;
    try {
      /** @type {Pool} */
      const pool = await get('pool', {location});
      if (location === this.#location) this.#pool = pool;
      this.#render();
    } catch (error) {
      fill(byID('pool-summary'), element('span', {class: 'bad'}, explain(error)));
    }
  }

  #render() {
    const pool = this.#pool, listed = pool?.Items?.length ?? 0;
    fill(byID('pool-summary'), pool ? summarise(pool) : 'Asking…');
    fill(byID('items-title'), pool && listed < pool.Total ? `Objects: ${count(listed)} of ${count(pool.Total)}` : 'Objects');
    this.#holders.show(pool?.Holders ?? null, '');
    this.#items.show(pool?.Items ?? null, this.#search.value);
  }
}
