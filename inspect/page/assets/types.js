// What the server sends. Durations are nanoseconds, and an empty list may be null.

/** @typedef {[x: number, y: number]} Point */
/** @typedef {[left: number, top: number, right: number, bottom: number]} Rectangle */
/** @typedef {{Name?: string, Bounds: Rectangle}} NamedRectangle */
/** @typedef {{Number: number, Name: string}} Version */

/**
 * @typedef {object} Snapshot
 * @property {string} Time
 * @property {boolean} Controls
 * @property {number} Overruns
 * @property {Room[]} Rooms
 * @property {Pool[] | null} Pools
 * @property {Preload[] | null} Preloads
 * @property {Loads} Loads
 * @property {Content} Content
 */

/** @typedef {{ID: number, Name: string, Version: Version, LastTick: string, Stale: boolean, Summary?: RoomSummary}} Room */
/** @typedef {{location: string, count: number, priority?: number, autoExpand?: boolean, max?: number}} PoolConfig */
/** @typedef {{Config: PoolConfig, State: string, Progress: {Done: number, Failed: number, Total: number}}} Preload */
/** @typedef {{Name: string, Held: number, InUse: number, Reserve: number, Age: number, Stale: boolean}} Holder */
/** @typedef {{State: string, Holder: string, Created: string, LastUsed: string, Uses: number}} Item */

/**
 * @typedef {{Config: PoolConfig, Idle: number, InUse: number, Total: number, Peak: number, Hits: number, Misses: number,
 *   Waiters: number, Holders: Holder[] | null, Items: Item[] | null}} Pool
 */

/** @typedef {{Location: string, Type: string, State: string, WaitsFor: string, Priority: number, Waiters: number, Age: number}} Load */
/** @typedef {{Location: string, Type: string, Error: string, Attempts: number, Time: string, LastGood: boolean}} Failure */

/**
 * @typedef {{InFlight: Load[] | null, Failures: Failure[] | null, InFlightCount: number, FailureCount: number, Loaders: number,
 *   BusyLoaders: number, ReferencedBytes: number, CachedBytes: number, MemoryLimit: number}} Loads
 */

/**
 * @typedef {{Current: Version, Versions: (Version & {Holders: number})[] | null, Updating: boolean,
 *   LastRefusal: {Name: string, Error: string, Time: string}}} Content
 */

/**
 * @typedef {{Number: number, Start: number, Used: number, Budget: number, Allowed: number, Steps: number, Backlog: number,
 *   Overrun: string, OverrunTime: number, Loading: boolean, Stalled: boolean}} Tick
 */

/**
 * @typedef {{Loading: number, Warming: number, Preloaded: number, Activating: number, Active: number, Deactivating: number,
 *   Failed: number, Observers: number, Stalled: number, Loads: number, Activations: number, Spawned: number, Despawned: number,
 *   Stalls: number, Errors: number}} Stats
 */

/** @typedef {{ID: number, Location: string, Loaded: boolean, Ready: boolean, Warming: boolean, Error?: string, Stats: Stats}} Stream */

/**
 * @typedef {{Tick: number, Now: number, Loading: boolean, HoldsLoading: boolean, Overruns: number, LastOverrun?: Tick,
 *   Streams: Stream[] | null}} RoomSummary
 */

/** @typedef {RoomSummary & {Version: Version, Ticks: Tick[], Pause: number, Scene?: Scene}} RoomView */
/** @typedef {NamedRectangle & {State: string, Entities: number, Marks?: {Class: string, At: Point}[]}} HeldChunk */

/**
 * @typedef {{Seat: number, Name: string, At: Point, Floor: number, Active: number, Preload: number, Unload: number,
 *   Stalled: boolean, Scout: boolean}} Observer
 */

/**
 * @typedef {object} Scene
 * @property {number} Stream
 * @property {boolean} Merged
 * @property {HeldChunk[] | null} Chunks
 * @property {boolean} WithMarks Whether the chunks list their entities.
 * @property {Observer[] | null} Observers
 * @property {{Name: string, At: Point}[] | null} Warps
 * @property {{Chunk: string, Effect: string}[] | null} Overrides
 */

/**
 * @typedef {{ChunkCount: number, Bounds: Rectangle, LowFloor: number, HighFloor: number, YUp: boolean, Events: string[] | null,
 *   Problems: string[] | null, Merged: boolean, Chunks: NamedRectangle[] | null, Triggers: NamedRectangle[] | null,
 *   MoreTriggers: boolean}} Outline
 */

/** @typedef {{Kind: string, Name: string, Want: string}} Reason */

/**
 * @typedef {{Name: string, Bounds: Rectangle, Map: string, Location: string, Floor: number, State: string, Error?: string,
 *   Override?: string, Manual: boolean, Reasons: Reason[] | null, ReasonCount: number,
 *   Phases: {Name: string, Time: number, Running?: boolean}[] | null, Bytes: number, Objects: number, Entities: number,
 *   Classes: {Class: string, Count: number}[] | null, Layers: string[] | null, Prefabs: {Location: string, Count: number}[] | null}} Chunk
 */

/** @typedef {Record<string, string | number | boolean | string[]>} Query */
/** @typedef {(control: string, query: Query, done: string) => Promise<boolean>} Command */

export {};
