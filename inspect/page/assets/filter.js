// Which classes and layers the map shows. The address lists those that the user has switched.

import {amend, onAddress, readAll} from './address.js';
import {byID, element, fill, heading, onAction, part, remark, swatch} from './dom.js';
import {compareNames, count} from './format.js';
import {classColour, layerColour} from './palette.js';

/** @import {Child} from './dom.js' */
/** @import {Layer} from './types.js' */

/** @param {string} name */
const classKey = name => `class:${name}`;

/** @param {string} key @param {boolean} on @param {Child[]} children */
const toggle = (key, on, ...children) =>
  element('button', {role: 'checkbox', 'aria-checked': String(on), 'data-action': 'toggle', 'data-subject': key}, ...children);

export class Filter {
  #switched = new Set(readAll('toggled'));
  /** The classes in view, with their counts. @type {Map<string, number>} */
  #classes = new Map();

  /** @param {() => void} changed */
  constructor(changed) {
    const menu = byID('filter'), button = byID('filter-button');
    const open = (/** @type {boolean} */ wanted) => {
      menu.hidden = !wanted;
      button.ariaExpanded = String(wanted);
      changed();
    };
    button.addEventListener('click', () => open(Boolean(menu.hidden)));
    for (const each of [menu, button]) {
      each.addEventListener('keydown', event => {
        if (event.key !== 'Escape' || menu.hidden) return;
        event.preventDefault();
        open(false);
        button.focus();
      });
    }
    onAction('toggle', key => this.#write(this.#switched.has(key) ? [...this.#switched].filter(each => each !== key) : [...this.#switched, key]));
    onAction('only', name => {
      const layers = [...this.#switched].filter(key => !key.startsWith(classKey('')));
      this.#write([...layers, ...[...this.#classes.keys()].filter(each => each !== name).map(classKey)]);
    });
    onAction('unfilter', () => this.#write([]));
    onAddress(() => {
      this.#switched = new Set(readAll('toggled'));
      changed();
    });
  }

  /** @param {string[]} toggled */
  #write(toggled) {
    amend({toggled});
  }

  /** @param {string} name */
  showsClass(name) {
    return this.#switched.size === 0 || !this.#switched.has(classKey(name));
  }

  /** A layer that is hidden in the editor begins hidden here. @param {Layer} layer */
  showsLayer({Path, Hidden = false}) {
    return this.#switched.has(`layer:${Path}`) === Hidden;
  }

  /** @param {() => {classes: Map<string, number>, layers: Layer[]}} inView Only called while the menu is open. */
  show(inView) {
    fill(byID('filter-button'), this.#switched.size > 0 ? `Show (${this.#switched.size} switched)` : 'Show');
    if (byID('filter').hidden) return;
    const {classes, layers} = inView();
    this.#classes = classes;
    fill(byID('filter'),
      part('classes', heading('Classes'), classes.size === 0 && remark('No objects are in view.'),
        ...[...classes].sort(([a], [b]) => compareNames(a, b)).map(([name, number]) => element('p', {'data-key': name},
          toggle(classKey(name), this.showsClass(name), swatch(classColour(name)), name || 'no class', element('span', {class: 'dim'}, count(number))),
          element('button', {class: 'link', 'data-action': 'only', 'data-subject': name, 'aria-label': `Only ${name || 'no class'}`}, 'only')))),
      part('layers', heading('Layers'), layers.length === 0 && remark('Zoom in on a loaded chunk for its cells.'),
        ...layers.map(layer => element('p', {'data-key': layer.Path},
          toggle(`layer:${layer.Path}`, this.showsLayer(layer), swatch(layerColour(layer.Path)), layer.Path)))),
      element('button', {class: 'link', 'data-key': 'reset', 'data-action': 'unfilter'}, 'Reset'));
  }
}
