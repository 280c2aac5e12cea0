// The chart of time used against the budget, and under it the causes of overruns.

import {colour, painter} from './canvas.js';
import {byID, element, fill, find, link} from './dom.js';
import {count, duration, plural, sum} from './format.js';
import {divisionOf, lengthOf, titleOf} from './overruns.js';
import {SteadyOrder} from './steady.js';

/** @import {Cause, Overruns, RoomView, Tick} from './types.js' */

/** @typedef {Overruns & {ticks: Tick[], newest: number}} History */

const shownTicks = 150, shownCauses = 3, axisWidth = 46;

/** @param {Tick} tick */
const overran = ({OverrunTime}) => OverrunTime > 0;

/** @param {Tick} tick */
function describe(tick) {
  if (overran(tick)) return `${lengthOf(tick)}: ${divisionOf(tick)}`;
  const {Steps, Backlog, Stalled, Loading, InDebt} = tick;
  return [lengthOf(tick), plural(Steps, 'step'), `${count(Backlog)} left`, Stalled && 'stalled', Loading && 'loading mode', InDebt && 'sat out']
    .filter(Boolean).join(', ');
}

export class FrameChart {
  /** @type {History | null} */
  #live = null;
  /** What is shown during a pause. @type {History | null} */
  #paused = null;
  /** How many overruns the causes add up to. */
  #explained = 0;
  #overruns = 0;
  /** @type {number | null} */
  #pointer = null;
  /** @type {SteadyOrder<Cause>} */
  #order = new SteadyOrder(byID('overruns'), titleOf);
  #canvas = find('frames', HTMLCanvasElement);
  #repaint = painter(this.#canvas, (pen, width, height) => this.#paint(pen, width, height));
  /** The start of the last tick that has arrived. */
  #after = -1;

  /** @param {() => void} changed Told of a pause, and of its end. */
  constructor(changed) {
    this.#canvas.addEventListener('pointermove', ({offsetX}) => this.#point(offsetX));
    this.#canvas.addEventListener('pointerdown', ({offsetX}) => this.#point(offsetX));
    this.#canvas.addEventListener('pointerleave', ({pointerType}) => pointerType === 'touch' || this.#point(null));
    byID('pause').addEventListener('click', () => {
      this.#paused = this.#paused ? null : this.#live;
      this.#show();
      changed();
    });
    this.#show();
  }

  get shown() {
    return this.#paused ?? this.#live;
  }

  /** What to ask the room for. */
  get query() {
    return {after: this.#after, causes: this.#overruns !== this.#explained};
  }

  clear() {
    this.#live = null;
    this.#paused = null;
    this.#after = -1;
    this.#overruns = 0;
    this.#explained = 0;
    this.#order.forget();
    this.#show();
  }

  /** @param {RoomView} view */
  add({Ticks, Tick: newest, Now: now, Overruns: overruns, Causes}) {
    this.#after = Ticks.at(-1)?.Start ?? this.#after;
    this.#overruns = overruns;
    if (Causes) this.#explained = overruns;
    const ticks = [...this.#live?.ticks ?? [], ...Ticks].filter(tick => tick.Number > newest - shownTicks).slice(-4 * shownTicks);
    this.#live = {ticks, newest, now, causes: Causes ?? this.#live?.causes ?? []};
    this.#show();
  }

  #show() {
    const causes = this.#order.arrange((this.shown?.causes ?? []).toSorted((a, b) => b.Over - a.Over), shownCauses);
    byID('pause').ariaPressed = String(this.#paused !== null);
    find('pause', HTMLButtonElement).disabled = !this.shown;
    fill(byID('overruns'),
      ...causes.map(({key, row: cause}) => element('li', {'data-key': key},
        link('tab', 'overruns', titleOf(cause)),
        element('span', {class: 'dim'}, element('span', {class: 'bad'}, `${duration(cause.Over)} over`), ` in ${plural(cause.Ticks, 'tick')}`))),
      this.shown && causes.length === 0 && element('li', {class: 'dim'}, 'No tick has gone over its budget.'));
    this.#point(this.#pointer);
  }

  /** A bar is narrower than a finger, so an overrun near the pointer counts as pointed at. @param {number | null} x */
  #point(x) {
    const {ticks = [], newest = 0} = this.shown ?? {}, used = ticks.map(({Used}) => Used);
    this.#pointer = x;
    const number = x === null ? NaN : newest - Math.floor((this.#canvas.clientWidth - x) / this.#pitch());
    const near = ticks.filter(each => Math.abs(each.Number - number) <= 2).sort((a, b) => Math.abs(a.Number - number) - Math.abs(b.Number - number));
    const tick = near.find(overran) ?? near.at(0);
    fill(byID('frame-summary'), used.length > 0 ? `mean ${duration(sum(used, each => each) / used.length)}, worst ${duration(Math.max(...used))}` : this.shown && 'idle');
    fill(byID('tick'), tick && describe(tick));
    this.#repaint();
  }

  #pitch() {
    return (this.#canvas.clientWidth - axisWidth) / shownTicks;
  }

  /** @param {CanvasRenderingContext2D} pen @param {number} width @param {number} height */
  #paint(pen, width, height) {
    const {ticks = [], newest = 0} = this.shown ?? {}, pitch = this.#pitch(), base = height - 7;
    const budgets = ticks.map(({Budget}) => Budget).filter(Boolean);
    const usual = budgets.length > 0 ? Math.min(...budgets) : 0;
    const top = 1.3 * Math.max(usual, 1e4, ...ticks.map(({Used}) => Used));
    // On a linear scale, ticks that use a hundredth of the budget would not show at all.
    const yOf = (/** @type {number} */ time) => Math.round(base * (1 - Math.sqrt(Math.min(time / top, 1))));

    pen.textAlign = 'right';
    const decade = 10 ** Math.floor(Math.log10(top / 1.3));
    /** @type {number[]} */
    const marked = [];
    for (const time of ticks.length > 0 ? [0, usual, decade * 5, decade, usual / 4, decade / 4] : [0]) {
      if (time > top / 1.2 || marked.some(y => Math.abs(y - yOf(time)) < 16)) continue;
      marked.push(yOf(time));
      pen.fillStyle = colour('line');
      pen.fillRect(axisWidth, yOf(time), width, 1);
      pen.fillStyle = colour('dim');
      pen.fillText(time ? duration(time) : '0', axisWidth - 6, yOf(time));
    }
    for (const tick of ticks) {
      const {Used, Budget, Allowed} = tick;
      const x = width - (newest - tick.Number + 1) * pitch, y = Math.min(yOf(Used), base - 1);
      pen.fillStyle = colour(overran(tick) ? 'failed' : 'active');
      pen.fillRect(x, y, Math.max(pitch - 0.5, 1), base - y);
      pen.fillStyle = colour('text');
      if (Budget && Budget < top) pen.fillRect(x, yOf(Budget), pitch + 0.5, 1);
      pen.fillStyle = colour('loading');
      if (Allowed && Allowed < Budget) pen.fillRect(x, yOf(Allowed), pitch + 0.5, 2);
    }
  }
}
