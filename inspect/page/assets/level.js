// The panel of the stream as a whole, shown while no chunk is selected.

import {barRow, byID, element, fill, heading, label, link, rows, stateMark} from './dom.js';
import {count, plural, sum} from './format.js';

/** @import {Outline, Scene, Stream} from './types.js' */

const states = /** @type {const} */ (['Loading', 'Warming', 'Preloaded', 'Activating', 'Active', 'Deactivating', 'Failed']);
const shownObservers = 40;

/** @param {Stream} stream */
export const heldBy = ({Stats}) => sum([...states], state => Stats[state]);

/** @param {Stream | undefined} stream @param {Outline | null} level @param {Scene | null} scene @param {boolean} controls */
export function showLevel(stream, level, scene, controls) {
  const state = byID('level-state');
  state.hidden = !stream;
  if (!stream) {
    fill(byID('level-body'), element('p', {class: 'dim'}, 'None is being streamed.'));
    return;
  }
  if (stream.Error) label(state, 'failed', 'bad');
  else if (stream.Warming) label(state, 'only warming', 'warming');
  else label(state, stream.Ready ? 'ready' : 'streaming', stream.Ready ? 'good' : 'warn');

  const {Stats} = stream, most = Math.max(...states.map(each => Stats[each]));
  const observers = scene?.Observers ?? [], overrides = scene?.Overrides ?? [];
  const byHand = overrides.length > 0 || observers.some(({Scout}) => Scout);
  fill(byID('level-body'),
    element('p', {class: 'dim'}, 'Select a chunk to see why it is loaded, or why it is late.'),
    element('div', {}, ...[stream.Error, ...level?.Problems ?? []].map(fault => fault !== undefined && element('p', {class: 'fault'}, fault))),
    heading('Chunks', `${count(heldBy(stream))} held${level ? ` of ${count(level.ChunkCount)}` : ''}`),
    element('ul', {class: 'bars short', id: 'states'}, ...states.map(each =>
      barRow(stateMark(each.toLowerCase()), Stats[each] / most, count(Stats[each]), each.toLowerCase()))),
    heading('Observers', `${count(observers.length)} in view of ${count(Stats.Observers)}`),
    element('ul', {class: 'chips', id: 'observers'}, ...observers.slice(0, shownObservers).map(({Seat, Name, Stalled}) =>
      element('li', {}, link('observer', String(Seat), Name), Stalled && element('span', {class: 'bad'}, ' stalled')))),
    heading('Since it began'),
    rows([
      ['Chunks loaded, activated', `${count(Stats.Loads)}, ${count(Stats.Activations)}`],
      ['Objects spawned, still live', `${count(Stats.Spawned)}, ${count(Stats.Spawned - Stats.Despawned)}`],
      ['Trouble', `${plural(Stats.Stalls, 'stall')}, ${plural(Stats.Errors, 'error')}`],
    ]),
    byHand && heading('Changed by hand'),
    byHand && rows(overrides.map(({Chunk, Effect}) => [link('chunk', Chunk), Effect === 'pin' ? 'pinned' : 'kept out'])),
    byHand && controls && link('reset', '', 'Release all, and remove the inspector’s observer'));
}
