// The strip of the pipeline's main figures.

import {byID, element, fill} from './dom.js';
import {bytes, count, plural, sum} from './format.js';

/** @import {Snapshot} from './types.js' */

/** @param {string} title @param {string} value @param {string} remark @param {boolean} alarming */
const figure = (title, value, remark, alarming) =>
  element('div', {'data-tone': alarming ? 'warn' : ''}, element('dt', {}, title), element('dd', {}, element('b', {}, value), remark));

/** @param {Snapshot} snapshot */
export function showFigures({Rooms, Pools, Loads, Content, Overruns}) {
  const stale = sum(Rooms, ({Stale}) => Number(Stale)), memory = Loads.ReferencedBytes + Loads.CachedBytes;
  fill(byID('figures'),
    figure('Rooms', count(Rooms.length), stale > 0 ? `${count(stale)} not ticking` : 'open', stale > 0),
    figure('Pooled objects', count(sum(Pools, ({InUse}) => InUse)), `in use, ${count(sum(Pools, ({Idle}) => Idle))} idle`, false),
    figure('Assets', bytes(memory), `of ${bytes(Loads.MemoryLimit)}`, memory > Loads.MemoryLimit),
    figure('Loads', count(Loads.InFlightCount), `in flight, ${plural(Loads.BrokenCount, 'broken file')}`, Loads.BrokenCount > 0),
    figure('Overruns', count(Overruns), 'in all rooms', Overruns > 0),
    figure('Content', `v${Content.Current.Number}`, Content.Updating ? 'updating' : Content.Current.Name, false));
}
