// The chart of time used against the budget, and the steps that overran.

import {colour, painter} from './canvas.js';
import {byID, element, fill, find, rows} from './dom.js';
import {ago, duration, sum} from './format.js';

/** @import {RoomView, Tick} from './types.js' */

const shownTicks = 150, shownOverruns = 50, axisWidth = 46;

/** @param {Tick} tick */
const overran = ({OverrunTime}) => OverrunTime > 0;

export class FrameChart {
  /** @type {Tick[]} */
  #ticks = [];
  /** Newest first. They stay when their ticks have left the chart. @type {Tick[]} */
  #overruns = [];
  #newest = 0;
  /** @type {number | null} */
  #pointer = null;
  #canvas = find('frames', HTMLCanvasElement);
  #repaint = painter(this.#canvas, (pen, width, height) => this.#paint(pen, width, height));
  /** The start of the last tick that has arrived. */
  after = -1;

  constructor() {
    this.#canvas.addEventListener('pointermove', ({offsetX}) => this.#point(offsetX));
    this.#canvas.addEventListener('pointerleave', () => this.#point(null));
    this.clear();
  }

  clear() {
    [this.#ticks, this.#overruns, this.after] = [[], [], -1];
    fill(byID('overruns'));
    this.#point(null);
  }

  /** @param {RoomView} view */
  add({Ticks, Tick, Now, LastOverrun}) {
    this.after = Ticks.at(-1)?.Start ?? this.after;
    this.#newest = Tick;
    this.#ticks = [...this.#ticks, ...Ticks].filter(tick => tick.Number > Tick - shownTicks).slice(-4 * shownTicks);
    for (const tick of [LastOverrun ?? [], Ticks].flat().sort((a, b) => a.Start - b.Start)) {
      if (overran(tick) && tick.Start > (this.#overruns.at(0)?.Start ?? -1)) this.#overruns.unshift(tick);
    }
    this.#overruns.splice(shownOverruns);
    fill(byID('overruns'), this.#overruns.length === 0 ? element('p', {class: 'empty'}, 'No step has overrun the budget.') : rows(
      this.#overruns.map(tick => [
        element('span', {title: `${tick.Overrun}, in a tick of ${duration(tick.Used)}`}, tick.Overrun),
        element('span', {class: 'dim'}, element('span', {class: 'bad'}, duration(tick.OverrunTime)), `, ${ago(Now - tick.Start)}`),
      ])));
    this.#point(this.#pointer);
  }

  /** @param {number | null} x */
  #point(x) {
    this.#pointer = x;
    const number = x === null ? NaN : this.#newest - Math.floor((this.#canvas.clientWidth - x) / this.#pitch());
    const tick = this.#ticks.findLast(each => each.Number === number), used = this.#ticks.map(({Used}) => Used);
    let summary = used.length > 0 ? `mean ${duration(sum(used, each => each) / used.length)}, worst ${duration(Math.max(...used))}` : 'idle';
    if (tick) summary = `${duration(tick.Used)}, steps ${tick.Steps}, left ${tick.Backlog}${tick.Stalled ? ', stalled' : ''}${tick.Loading ? ', loading' : ''}`;
    fill(byID('frame-summary'), summary);
    this.#repaint();
  }

  #pitch() {
    return (this.#canvas.clientWidth - axisWidth) / shownTicks;
  }

  /** @param {CanvasRenderingContext2D} pen @param {number} width @param {number} height */
  #paint(pen, width, height) {
    const ticks = this.#ticks, pitch = this.#pitch(), base = height - 7;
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
      const x = width - (this.#newest - tick.Number + 1) * pitch, y = Math.min(yOf(Used), base - 1);
      pen.fillStyle = colour(overran(tick) ? 'failed' : 'active');
      pen.fillRect(x, y, Math.max(pitch - 0.5, 1), base - y);
      pen.fillStyle = colour('text');
      if (Budget && Budget < top) pen.fillRect(x, yOf(Budget), pitch + 0.5, 1);
      pen.fillStyle = colour('loading');
      if (Allowed && Allowed < Budget) pen.fillRect(x, yOf(Allowed), pitch + 0.5, 2);
    }
  }
}
