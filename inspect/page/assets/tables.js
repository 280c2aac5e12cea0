// The pipeline's tables, each under a tab.

import {byID, element, fill, find} from './dom.js';
import {ago, count, duration, since, sum} from './format.js';
import {heldBy} from './level.js';
import {Table} from './table.js';

/** @import {Column} from './table.js' */
/** @import {Pool, Snapshot, Version} from './types.js' */

/**
 * @template Row
 * @param {string} title @param {string} empty @param {(snapshot: Snapshot) => Row[] | null} rowsOf @param {Column<NoInfer<Row>>[]} columns
 */
function tab(title, empty, rowsOf, columns) {
  const table = new Table(empty, columns), button = element('button', {role: 'tab', id: `tab-${title.toLowerCase()}`}, title);
  return {
    title, button, root: table.root,
    size: (/** @type {Snapshot} */ snapshot) => rowsOf(snapshot)?.length ?? 0,
    show: (/** @type {Snapshot} */ snapshot, /** @type {string} */ search) => table.show(rowsOf(snapshot), search),
  };
}

/** @param {Version} version */
export const versionName = ({Number, Name}) => Name ? `${Number} (${Name})` : String(Number);

/** @param {Pool} pool */
function holdersOf({Holders}) {
  const [largest, ...others] = Holders ?? [];
  if (!largest) return '';
  return `${largest.Name}: ${count(largest.InUse)}${largest.Stale ? ' (stale)' : ''}${others.length > 0 ? `, and ${count(others.length)} more` : ''}`;
}

/** @param {Snapshot} snapshot */
function versionsOf({Time, Content: {Versions, Current, LastRefusal, Updating}}) {
  const rows = (Versions ?? []).map(version => ({
    ...version, State: version.Number !== Current.Number ? 'still held' : Updating ? 'current, with an update under way' : 'current',
  }));
  if (LastRefusal.Error) rows.push({Number: 0, Name: LastRefusal.Name, Holders: 0, State: `refused ${ago(since(LastRefusal.Time, Time))}: ${LastRefusal.Error}`});
  return rows;
}

const tabs = [
  tab('Pools', 'No pool holds anything.', ({Pools}) => Pools, [
    {title: 'Pool', text: ({Config}) => Config.location, opens: ({Config}) => ['pool', Config.location]},
    {title: 'Idle', number: ({Idle}) => Idle},
    {title: 'In use', number: ({InUse}) => InUse},
    {title: 'Peak', number: ({Peak}) => Peak},
    {title: 'Hits', number: ({Hits}) => Hits},
    {title: 'Misses', number: ({Misses}) => Misses, alarming: true},
    {title: 'Waiting', number: ({Waiters}) => Waiters, alarming: true},
    {title: 'Holders', text: holdersOf},
  ]),
  tab('Rooms', 'No room is open.', ({Rooms, Time}) => Rooms.map(room => ({...room, Age: since(room.LastTick, Time), Streams: room.Summary?.Streams})), [
    {title: 'Room', text: ({Name}) => Name, opens: ({ID}) => ['room', String(ID)]},
    {title: 'State', text: ({Stale, Age, Summary}) => Stale ? `last ticked ${ago(Age)}` : Summary?.Loading ? 'loading mode' : 'ticking'},
    {title: 'Version', text: ({Version}) => versionName(Version)},
    {title: 'Chunks', number: ({Streams}) => sum(Streams, heldBy)},
    {title: 'Objects', number: ({Streams}) => sum(Streams, ({Stats}) => Stats.Spawned - Stats.Despawned)},
    {title: 'Observers', number: ({Streams}) => sum(Streams, ({Stats}) => Stats.Observers)},
    {title: 'Stalled', number: ({Streams}) => sum(Streams, ({Stats}) => Stats.Stalled), alarming: true},
    {title: 'Overruns', number: ({Summary}) => Summary?.Overruns ?? 0, alarming: true},
  ]),
  tab('Loads', 'Nothing is loading.', ({Loads}) => Loads.InFlight, [
    {title: 'Location', text: ({Location}) => Location},
    {title: 'Type', text: ({Type}) => Type},
    {title: 'State', text: ({State, WaitsFor}) => WaitsFor ? `waits for ${WaitsFor}` : State},
    {title: 'Priority', number: ({Priority}) => Priority},
    {title: 'Waiting', number: ({Waiters}) => Waiters},
    {title: 'Age', number: ({Age}) => Age, format: duration},
  ]),
  tab('Preloads', 'No preload is running.', ({Preloads}) => Preloads, [
    {title: 'Pool', text: ({Config}) => Config.location, opens: ({Config}) => ['pool', Config.location]},
    {title: 'State', text: ({State}) => State},
    {title: 'Priority', number: ({Config}) => Config.priority ?? 0},
    {title: 'Made', number: ({Progress}) => Progress.Done},
    {title: 'Wanted', number: ({Progress}) => Progress.Total},
    {title: 'Failed', number: ({Progress}) => Progress.Failed, alarming: true},
  ]),
  tab('Failures', 'No asset is failing.', ({Loads, Time}) => (Loads.Failures ?? []).map(failure => ({...failure, Age: since(failure.Time, Time)})), [
    {title: 'Location', text: ({Location}) => Location},
    {title: 'Type', text: ({Type}) => Type},
    {title: 'Error', text: ({Error, LastGood}) => LastGood ? `${Error} (its last good value is in use)` : Error},
    {title: 'Attempts', number: ({Attempts}) => Attempts},
    {title: 'When', number: ({Age}) => Age, format: ago},
  ]),
  tab('Versions', 'There is no content.', versionsOf, [
    {title: 'Name', text: ({Name}) => Name || 'unnamed'},
    {title: 'Number', number: ({Number}) => Number, format: number => number ? count(number) : ''},
    {title: 'Holders', number: ({Holders}) => Holders},
    {title: 'State', text: ({State}) => State},
  ]),
];

export class Tables {
  #open = tabs[0];
  #search = find('search', HTMLInputElement);
  /** @type {Snapshot | null} */
  #snapshot = null;

  /** @param {() => void} switched */
  constructor(switched) {
    tabs.forEach((each, index) => {
      each.button.addEventListener('click', () => {
        this.#search.value = '';
        this.#choose(each);
        switched();
      });
      each.button.addEventListener('keydown', ({key}) => {
        const step = {ArrowLeft: -1, ArrowRight: 1}[key], next = step ? tabs.at((index + step) % tabs.length) : undefined;
        next?.button.focus();
        next?.button.click();
      });
    });
    byID('tabs').append(...tabs.map(({button}) => button));
    this.#search.addEventListener('input', () => this.show(this.#snapshot));
    this.#choose(this.#open);
  }

  /** Only one table needs every room to answer. */
  get needSummaries() {
    return this.#open.title === 'Rooms';
  }

  /** @param {typeof tabs[number]} chosen */
  #choose(chosen) {
    this.#open = chosen;
    for (const {button} of tabs) [button.ariaSelected, button.tabIndex] = button === chosen.button ? ['true', 0] : ['false', -1];
    byID('table').replaceChildren(chosen.root);
    byID('table').setAttribute('aria-labelledby', chosen.button.id);
    this.show(this.#snapshot);
  }

  /** @param {Snapshot | null} snapshot */
  show(snapshot) {
    this.#snapshot = snapshot;
    if (!snapshot) return;
    for (const {title, button, size} of tabs) {
      const rows = size(snapshot);
      fill(button, title, element('span', {'data-key': title === 'Failures' && rows > 0 ? 'bad' : ''}, count(rows)));
    }
    this.#open.show(snapshot, this.#search.value);
  }
}
