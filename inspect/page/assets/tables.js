// The tabs, each with a table. The address says which is open, and how it is sorted and searched.

import {amend, go, onAddress, read} from './address.js';
import {byID, element, fill, find, onAction} from './dom.js';
import {count} from './format.js';
import {Table} from './table.js';

/** @import {Layout} from './table.js' */
/** @import {Facts} from './types.js' */

/**
 * @template Row
 * @typedef {object} Listing
 * @property {Row[]} [rows] Left out until the server has been asked for them.
 * @property {number} [total] How many rows there are, if that may be more.
 * @property {boolean} [done] Whether the server has searched and sorted them.
 * @property {string} [search] What it has searched for then, which may lag behind the address.
 * @property {string} [sort] How it has sorted them.
 * @property {string} [note] What to say under them.
 * @property {boolean} [alarming] Whether any row is bad news.
 */

/**
 * @template Row
 * @param {string} title
 * @param {(facts: Facts) => Listing<Row> | null | undefined} list Returns nothing while the tab has no meaning.
 * @param {Layout<NoInfer<Row>>} layout
 */
export function tab(title, list, layout) {
  const name = title.toLowerCase(), table = new Table(layout, sort => go({sort}));
  const button = element('button', {role: 'tab', id: `tab-${name}`, 'data-action': 'tab', 'data-subject': name}, title, element('span', {}));

  /** @param {Facts} facts @param {boolean} open @param {boolean} occasional */
  function show(facts, open, occasional) {
    const listing = list(facts), {rows, total = rows?.length, done, note, alarming, search = read('find'), sort = read('sort')} = listing ?? {};
    button.hidden = occasional && !listing && !open;
    button.ariaSelected = String(open);
    button.tabIndex = open ? 0 : -1;
    fill(button, title, element('span', {'data-tone': alarming && total ? 'bad' : ''}, total !== undefined && count(total)));
    if (open && rows) table.show(rows, {search, sort, total, done, note});
    else table.clear(listing ? 'Asking…' : 'There is nothing to list here.');
  }
  return {name, button, root: table.root, show};
}

export class Tables {
  #tabs;
  #occasional;
  #facts;
  #search = find('search', HTMLInputElement);

  /**
   * @param {ReturnType<typeof tab>[]} usual
   * @param {ReturnType<typeof tab>[]} occasional These come and go, so they stand last, where they move no other.
   * @param {() => Facts} facts
   */
  constructor(usual, occasional, facts) {
    this.#tabs = [...usual, ...occasional];
    this.#occasional = occasional;
    this.#facts = facts;
    byID('tabs').append(...this.#tabs.map(({button}) => button));
    byID('tabs').addEventListener('keydown', ({key}) => this.#step({ArrowLeft: -1, ArrowRight: 1}[key]));
    this.#search.addEventListener('input', () => amend({find: this.#search.value}));
    onAction('tab', name => {
      if (name !== this.open.name) go({tab: name, sort: null, find: null});
      byID('tabs').scrollIntoView({block: 'nearest'});
    });
    onAddress(() => this.show());
  }

  get open() {
    return this.#tabs.find(({name}) => name === read('tab')) ?? this.#tabs[0];
  }

  /** @param {number | undefined} step */
  #step(step) {
    if (!step) return;
    const shown = this.#tabs.filter(({button}) => !button.hidden);
    const next = shown.at((shown.indexOf(this.open) + step) % shown.length);
    next?.button.focus();
    next?.button.click();
  }

  show() {
    const {open} = this, panel = byID('table'), facts = this.#facts();
    if (this.#search.value !== read('find')) this.#search.value = read('find');
    if (panel.firstChild !== open.root) {
      panel.replaceChildren(open.root);
      panel.scrollTo(0, 0);
    }
    byID('manifest').hidden = open.name !== 'pools' && open.name !== 'preloads';
    panel.setAttribute('aria-labelledby', open.button.id);
    for (const each of this.#tabs) each.show(facts, each === open, this.#occasional.includes(each));
  }
}
