// Follows the chosen room: asks for what is in view, and hands it to the map and the panels.

import {explain, get, Poller, Refusal} from './api.js';
import {encloses, widen} from './camera.js';
import {ChunkPanel} from './chunk.js';
import {byID, fill, fillSelect, find, onAction, toast} from './dom.js';
import {FrameChart} from './frames.js';
import {showLevel} from './level.js';
import {WorldMap} from './map.js';

/** @import {Chunk, Command, Outline, Query, Rectangle, RoomView, Scene, Stream} from './types.js' */

/** Pixels beyond the map's edge that are asked for, so that a small pan shows no gap. */
const sceneMargin = 60, outlineMargin = 200;

/** A selected chunk in one of these states is asked about as often as the map. */
const changing = new Set(['loading', 'warming', 'activating', 'deactivating']);

/** @param {Rectangle} bounds */
const edges = ([left, top, right, bottom]) => ({left, top, right, bottom});

/** The chunks in which entities have come or gone since they were listed. @param {Scene | null} scene */
function outdatedIn(scene) {
  const chunks = scene?.WithMarks ? scene.Chunks ?? [] : [];
  return chunks.filter(({Entities, Marks = []}) => Entities !== Marks.length).slice(0, 32).map(({Name = ''}) => Name);
}

/** All entities are asked for less often than the rest. @param {Scene} from @param {Scene} into */
function keepMarks(from, into) {
  const marks = new Map(from.Chunks?.map(({Name, Marks}) => [Name, Marks]));
  for (const chunk of into.Chunks ?? []) if (chunk.Entities > 0) chunk.Marks ??= marks.get(chunk.Name);
  into.WithMarks = from.WithMarks;
}

export class RoomFollower {
  /** The room's id, or 0 for none. */
  id = 0;
  /** Why the room doesn't answer, or empty. */
  trouble = '';
  /** @type {RoomView | null} */
  view = null;

  /** The stream's id, or 0 for the room's oldest. */
  #stream = 0;
  /** Counts the choices of a room, a stream or a floor, so that a late answer is dropped. */
  #choice = 0;
  /** What the backdrop and the outline were fetched for, and the level that the camera was fitted to. */
  #fetched = {backdrop: '', scale: 0, floor: 0, location: ''};
  #entitiesDue = 0;
  #frames = new FrameChart();
  #panel;
  #changed;
  #map;
  // BenchmarkInspector asks at the same intervals.
  #scenes = new Poller(300, () => this.#guarded(() => this.#refreshScene()));
  #outlines = new Poller(1000, () => this.#guarded(() => this.#refreshOutline()));
  #chunks = new Poller(2000, () => this.#refreshChunk());

  /** @param {Command} send @param {() => void} changed Told when trouble or view has changed. */
  constructor(send, changed) {
    /** @type {Command} */
    const command = async (control, query, done) => {
      const succeeded = await send(control, {...this.#address(), ...query}, done);
      await Promise.all([this.#scenes.now(), this.#chunks.now()]);
      return succeeded;
    };
    this.#changed = changed;
    this.#panel = new ChunkPanel(command);
    this.#map = new WorldMap({
      moved: () => this.#moved(),
      selected: name => this.#select(name),
      dropped: ({Name, Seat, At: [x, y]}) => command('move', {observer: Name, seat: Seat, x, y}, `Moved ${Name}`),
    });
    const streams = find('stream', HTMLSelectElement), events = find('event', HTMLSelectElement), search = find('find', HTMLInputElement);
    streams.addEventListener('change', () => this.#chooseStream(Number(streams.value)));
    search.addEventListener('keydown', ({key}) => key === 'Enter' && search.value && this.#goTo(search.value));
    byID('fire').addEventListener('click', () => command('fire', {event: events.value}, `Fired ${events.value}`));
    byID('loading').addEventListener('click', () => {
      const on = !this.view?.HoldsLoading;
      command('loading', {on}, on ? 'Entered loading mode' : 'Left loading mode');
    });
    byID('chunk-close').addEventListener('click', () => {
      this.#select(null);
      byID('map').focus();
    });
    onAction('reset', () => command('reset', {}, 'Released all'));
    onAction('chunk', name => this.#goTo(name));
    onAction('observer', seat => {
      const found = this.#map.picture.scene?.Observers?.find(({Seat}) => String(Seat) === seat);
      if (found) this.#map.show(widen([...found.At, ...found.At], found.Unload), found.Floor, 0.5);
    });
  }

  /** @param {number} id @param {boolean} controls */
  follow(id, controls) {
    this.#map.controls = controls;
    if (id === this.id && this.#choice > 0) return;
    [this.id, this.view, this.trouble] = [id, null, ''];
    this.#frames.clear();
    this.#chooseStream(0);
  }

  /** @param {number} id */
  #chooseStream(id) {
    this.#stream = id;
    this.#choice++;
    this.#fetched.backdrop = '';
    Object.assign(this.#map.picture, {backdrop: null, outline: null, scene: null, hovered: null});
    this.#select(null);
    this.#render();
    this.#scenes.now();
  }

  /** @returns {Query} */
  #address() {
    return {room: this.id, stream: this.#stream};
  }

  #current() {
    return this.view?.Streams?.find(({ID}) => ID === this.#stream);
  }

  #moved() {
    this.#entitiesDue = Math.min(this.#entitiesDue, performance.now() + 500);
    if (this.#map.picture.floor !== this.#fetched.floor) {
      this.#fetched.floor = this.#map.picture.floor;
      this.#choice++;
      this.#scenes.now();
    }
    this.#outlines.now();
  }

  /** Resolves to null if another room, stream or floor was chosen meanwhile. @template T @param {string} view @param {Query} query */
  async #ask(view, query) {
    const choice = this.#choice;
    try {
      const answer = /** @type {T} */ (await get(view, {...this.#address(), floor: this.#map.picture.floor, ...query}));
      return choice === this.#choice ? answer : null;
    } catch (error) {
      if (choice === this.#choice) throw error;
      return null;
    }
  }

  /** @param {() => Promise<void>} refresh */
  async #guarded(refresh) {
    try {
      if (this.id) await refresh();
    } catch (error) {
      this.trouble = explain(error);
      this.#render();
    }
  }

  async #refreshScene() {
    const before = this.#map.picture.scene, entities = !before || performance.now() >= this.#entitiesDue;
    /** @type {RoomView | null} */
    const view = await this.#ask('room', {
      after: this.#frames.after, entities, entitiesOf: outdatedIn(before), ...edges(this.#map.camera.view(sceneMargin)),
    });
    if (!view) return;
    if (entities) this.#entitiesDue = performance.now() + view.Pause / 1e6;
    else if (view.Scene && before) keepMarks(before, view.Scene);
    [this.view, this.trouble, this.#map.picture.scene] = [view, '', view.Scene ?? null];
    this.#frames.add(view);
    const oldest = view.Streams?.at(0)?.ID ?? 0;
    this.#stream ||= oldest;
    if (!this.#current() && this.#stream !== oldest) this.#chooseStream(oldest);
    if (this.#stateOf(view.Scene) !== this.#stateOf(before) || changing.has(this.#stateOf(before) ?? '')) this.#chunks.now();
    if (this.#current()?.Loaded && this.#fetched.backdrop !== this.#levelKey()) this.#outlines.now();
    this.#render();
  }

  /** The selected chunk's. @param {Scene | null | undefined} scene */
  #stateOf(scene) {
    return scene?.Chunks?.find(({Name}) => Name === this.#map.selection)?.State;
  }

  #levelKey() {
    return `${this.#choice} ${this.view?.Version.Number}`;
  }

  /** Asks only if the level, the floor or the view has changed enough. */
  async #refreshOutline() {
    const stream = this.#current(), {picture, camera} = this.#map, fetched = this.#fetched, key = this.#levelKey();
    if (!stream?.Loaded) return;
    if (fetched.backdrop !== key) {
      /** @type {Outline | null} */
      const backdrop = await this.#ask('map', {});
      if (!backdrop) return;
      [fetched.backdrop, picture.backdrop, picture.outline] = [key, backdrop, null];
      this.#adopt(stream);
    }
    const {backdrop, outline} = picture, covers = camera.view(outlineMargin);
    if (backdrop && !backdrop.Merged && !backdrop.MoreTriggers) {
      picture.outline = {...backdrop, covers: [-Infinity, -Infinity, Infinity, Infinity]};
    } else if (!outline || !encloses(outline.covers, camera.view(outlineMargin / 4)) || camera.scale > 1.3 * fetched.scale) {
      fetched.scale = camera.scale;
      /** @type {Outline | null} */
      const near = await this.#ask('map', edges(covers));
      if (near) picture.outline = {...near, covers};
    }
    if (picture.outline?.Chunks !== outline?.Chunks) this.#render();
  }

  /** The camera stays where it is for another room of the same level. @param {Stream} stream */
  #adopt({Location}) {
    if (Location !== this.#fetched.location) this.#map.fit();
    this.#fetched.location = Location;
    this.#map.setFloor(this.#map.picture.floor);
    this.#scenes.now();
  }

  /** @param {string | null} name */
  #select(name) {
    this.#map.selection = name;
    if (name === null) this.#showChunk(null);
    else this.#chunks.now();
  }

  /** @param {Chunk | null} chunk */
  #showChunk(chunk) {
    const {picture} = this.#map;
    picture.selected = chunk?.Floor === picture.floor ? chunk.Bounds : null;
    this.#panel.show(chunk, picture.scene?.Observers ?? []);
    this.#map.repaint();
  }

  async #refreshChunk() {
    const name = this.#map.selection;
    if (name === null) return;
    try {
      /** @type {Chunk | null} */
      const chunk = await this.#ask('chunk', {chunk: name});
      if (chunk && name === this.#map.selection) this.#showChunk(chunk);
    } catch (error) {
      // Otherwise the panel keeps what it last heard, and the page's status says why.
      if (error instanceof Refusal && error.status === 404 && name === this.#map.selection) this.#select(null);
    }
  }

  /** @param {string} name */
  async #goTo(name) {
    try {
      /** @type {Chunk | null} */
      const chunk = await this.#ask('chunk', {chunk: name});
      if (!chunk) return;
      this.#map.show(chunk.Bounds, chunk.Floor, 0.25);
      this.#select(name);
    } catch (error) {
      toast(explain(error), 'bad');
    }
  }

  #message() {
    const stream = this.#current(), {outline, backdrop} = this.#map.picture;
    if (!this.id) return 'No room is open.\nOne appears here when the game calls NewRoom.';
    if (this.trouble && !backdrop) return `There is nothing to show: ${this.trouble}.`;
    if (!this.view) return 'Waiting for the room’s next tick…';
    if (!stream) return 'This room streams no level.';
    if (!stream.Loaded) return stream.Error ?? `Loading ${stream.Location}…`;
    return outline && !backdrop?.Chunks ? 'There are no chunks on this floor.' : '';
  }

  #render() {
    const {backdrop, outline, scene} = this.#map.picture, streams = this.view?.Streams ?? [], message = this.#message();
    fillSelect(find('stream', HTMLSelectElement), streams.map(({ID, Location, Warming}) => [String(ID), Warming ? `${Location} (warming)` : Location]), String(this.#stream));
    fillSelect(find('event', HTMLSelectElement), (backdrop?.Events ?? []).map(name => [name, name]));
    byID('events').hidden = !backdrop?.Events;
    byID('loading').ariaPressed = String(Boolean(this.view?.HoldsLoading));
    find('loading', HTMLButtonElement).disabled = !this.view;
    byID('floors').hidden = backdrop?.LowFloor === backdrop?.HighFloor;
    Object.assign(byID('floor'), {min: backdrop?.LowFloor, max: backdrop?.HighFloor});
    fill(byID('floor-range'), `${backdrop?.LowFloor} to ${backdrop?.HighFloor}`);
    fill(byID('map-message'), message);
    byID('map-message').hidden = !message;
    fill(byID('map-note'), outline?.Merged || scene?.Merged ? 'Zoom in for single chunks' : scene && !scene.WithMarks && 'Zoom in for single objects');
    showLevel(this.#current(), backdrop, scene, this.#map.controls);
    this.#map.refresh();
    this.#changed();
  }
}
