// The panel of the selected chunk.

import {middleOf} from './camera.js';
import {barRow, byID, element, fill, fillSelect, find, heading, label, link, rows, stateMark} from './dom.js';
import {bytes, count, duration, plural, sum} from './format.js';

/** @import {Chunk, Command, Observer, Reason} from './types.js' */

const shownReasons = 6;

/** @param {Reason} reason */
function describe({Kind, Name, Want}) {
  if (Kind === 'grace') return 'the grace time';
  if (Kind === 'start') return 'the start rule';
  return Kind === 'pin' && Want === 'unloaded' ? `excluded by ${Name}` : `${Kind} ${Name}`;
}

/** @param {Chunk} chunk */
function why(chunk) {
  const reasons = (chunk.Reasons ?? []).slice(0, shownReasons), more = chunk.ReasonCount - reasons.length;
  return [
    heading(chunk.State === 'unloaded' ? 'Why it is not loaded' : 'Why it is loaded'),
    rows(reasons.map(reason => [describe(reason), stateMark(reason.Want)])),
    more > 0 && element('p', {class: 'dim'}, `and ${count(more)} more`),
    reasons.length === 0 && element('p', {class: 'dim'}, chunk.Manual ? 'The rules leave it to pins, triggers and events, and none wants it.' : 'Nothing wants it.'),
  ];
}

/** @param {Chunk} chunk */
function timeline({Phases}) {
  if (!Phases) return [];
  const longest = Math.max(...Phases.map(({Time}) => Time)), late = Phases.some(({Running}) => Running);
  return [
    heading(late ? 'Why it is late' : 'Where its time went', duration(sum(Phases, ({Time}) => Time))),
    element('ul', {class: 'bars', id: 'phases'}, ...Phases.map(({Name, Time, Running}) =>
      barRow(Running ? element('span', {class: 'warn'}, `${Name}, still`) : Name, Time / longest, duration(Time), Running ? 'warn' : 'preloaded'))),
  ];
}

/** @param {Chunk} chunk */
function contents({Objects, Entities, Classes, Layers, Bytes, Prefabs}) {
  return [
    heading('What it holds', `${plural(Objects, 'level object')}, ${count(Entities)} live`),
    element('ul', {class: 'chips'},
      ...(Classes ?? []).map(({Class, Count}) => element('li', {}, `${Class || 'no class'} `, element('span', {class: 'dim'}, count(Count)))),
      Layers && element('li', {class: 'dim', title: Layers.join('\n')}, plural(Layers.length, 'layer'))),
    Bytes > 0 && heading('What it costs', `${bytes(Bytes)}, shared by rooms`),
    rows((Prefabs ?? []).map(({Location, Count}) => [link('pool', Location), `${count(Count)} reserved`])),
  ];
}

export class ChunkPanel {
  /** @type {Chunk | null} */
  #chunk = null;
  #mover = find('mover', HTMLSelectElement);

  /** @param {Command} command */
  constructor(command) {
    for (const [effect, done] of [['pin', 'Pinned'], ['unload', 'Unloading']]) {
      byID(effect).addEventListener('click', () => {
        if (!this.#chunk) return;
        const {Name: chunk, Override} = this.#chunk;
        command(Override === effect ? 'release' : effect, {chunk}, `${Override === effect ? 'Released' : done} ${chunk}`);
      });
    }
    byID('move-here').addEventListener('click', () => {
      if (!this.#chunk) return;
      const {Name: chunk, Bounds} = this.#chunk, [x, y] = middleOf(Bounds);
      if (this.#mover.value) command('move', {...JSON.parse(this.#mover.value), x, y}, `Moved to ${chunk}`);
      else command('scout', {chunk}, `Observing from ${chunk}`);
    });
  }

  /** @param {Chunk | null} chunk @param {Observer[]} observers Those in view. */
  show(chunk, observers) {
    this.#chunk = chunk;
    byID('chunk').hidden = !chunk;
    byID('level').hidden = Boolean(chunk);
    if (!chunk) return;
    fill(byID('chunk-name'), chunk.Name);
    label(byID('chunk-state'), chunk.State, chunk.State);
    for (const effect of ['pin', 'unload']) byID(effect).ariaPressed = String(chunk.Override === effect);
    const movable = observers.filter(({Floor, Scout}) => Floor === chunk.Floor && !Scout);
    fillSelect(this.#mover, [['', 'Own observer'], ...movable.map(({Name, Seat}) => /** @type {[string, string]} */ ([JSON.stringify({observer: Name, seat: Seat}), Name]))]);
    fill(byID('chunk-body'),
      element('p', {class: 'dim'}, `${chunk.Location} · map ${chunk.Map} · floor ${chunk.Floor}`),
      chunk.Error !== undefined && element('p', {class: 'fault'}, chunk.Error),
      ...why(chunk), ...timeline(chunk), ...contents(chunk));
  }
}
