// Starts the page, keeps the pipeline's snapshot fresh, and chooses the room.

import {explain, get, Poller, post} from './api.js';
import {byID, fillSelect, find, label, onAction, toast} from './dom.js';
import {showFigures} from './figures.js';
import {ago, compareNames, since} from './format.js';
import {PoolDialog} from './pool.js';
import {RoomFollower} from './room.js';
import {Tables} from './tables.js';

/** @import {Command, Snapshot} from './types.js' */

/** @type {Snapshot | null} */
let snapshot = null;
/** Why there is no fresh snapshot, or empty. */
let offline = '';

/** @type {Command} */
async function command(control, query, done) {
  try {
    toast(await post(control, query) || done, 'good');
    snapshots.now();
    return true;
  } catch (error) {
    toast(explain(error), 'bad');
    return false;
  }
}

function showStatus() {
  const status = byID('status'), chosen = snapshot?.Rooms.find(({ID}) => ID === room.id);
  document.body.classList.toggle('offline', Boolean(offline));
  document.body.classList.toggle('silent', Boolean(room.trouble) && !offline);
  if (offline) label(status, `Offline: ${offline}`, 'bad');
  else if (room.trouble && snapshot && chosen?.Stale) label(status, `The room last ticked ${ago(since(chosen.LastTick, snapshot.Time))}`, 'warn');
  else if (room.trouble) label(status, `No answer: ${room.trouble}`, 'warn');
  else if (room.view?.Loading) label(status, 'Live, in loading mode', 'warn');
  else label(status, 'Live', 'good');
}

/** A room that has closed gives way to one that ticks. @param {number} wanted */
function chooseRoom(wanted) {
  if (!snapshot) return;
  const {Controls} = snapshot, Rooms = snapshot.Rooms.toSorted((a, b) => compareNames(a.Name, b.Name));
  const id = (Rooms.find(({ID}) => ID === wanted) ?? Rooms.find(({Stale}) => !Stale) ?? Rooms.at(0))?.ID ?? 0;
  fillSelect(rooms, Rooms.map(({ID, Name}) => [String(ID), Name]), String(id));
  room.follow(id, Controls);
}

async function refresh() {
  /** @type {Snapshot} */
  let taken;
  try {
    taken = await get('snapshot', {summaries: tables.needSummaries});
  } catch (error) {
    offline = explain(error);
    showStatus();
    return;
  }
  // The server may be a new process, whose rooms have the old one's ids.
  if (offline) room.follow(0, false);
  [snapshot, offline] = [taken, ''];
  document.body.classList.toggle('controls', taken.Controls);
  byID('read-only').hidden = taken.Controls;
  showFigures(taken);
  tables.show(taken);
  chooseRoom(room.id);
  showStatus();
}

const rooms = find('room', HTMLSelectElement);
const snapshots = new Poller(1000, refresh);
const tables = new Tables(() => snapshots.now());
const pool = new PoolDialog(command, () => snapshot?.Time ?? '');
const room = new RoomFollower(command, showStatus);

rooms.addEventListener('change', () => chooseRoom(Number(rooms.value)));
onAction('room', id => chooseRoom(Number(id)));
onAction('pool', location => pool.open(location));
snapshots.now();
