// Turns numbers into text.

const whole = new Intl.NumberFormat('en');
const rounded = new Intl.NumberFormat('en', {maximumSignificantDigits: 3});

/** Puts room-2 before room-10. */
export const compareNames = new Intl.Collator('en', {numeric: true}).compare;

/** @param {number} number */
export const count = number => whole.format(number);

/** @param {number} number @param {string} one @param {string} many */
export const plural = (number, one, many = `${one}s`) => `${count(number)} ${number === 1 ? one : many}`;

/** Stands for a figure that the server doesn't know. */
export const unknown = '–';

/** @param {number} number @param {[size: number, name: string][]} units From the smallest up. */
function inUnits(number, units) {
  const [size, name] = units.findLast(([size]) => number >= size) ?? units[0];
  return `${rounded.format(number / size)} ${name}`;
}

/** @param {number} nanoseconds */
export const duration = nanoseconds =>
  inUnits(Math.max(nanoseconds, 0), [[1e3, 'µs'], [1e6, 'ms'], [1e9, 's'], [60e9, 'min'], [3600e9, 'h'], [86400e9, 'd']]);

/** @param {number} size */
export const bytes = size => inUnits(size, [[1, 'B'], [2 ** 10, 'KiB'], [2 ** 20, 'MiB'], [2 ** 30, 'GiB']]);

/** @param {number} nanoseconds */
export const ago = nanoseconds => nanoseconds < 1e9 ? 'just now' : `${duration(Math.floor(nanoseconds / 1e9) * 1e9)} ago`;

/** Nanoseconds between two of the server's times. @param {string} time @param {string} now */
export const since = (time, now) => (Date.parse(now) - Date.parse(time)) * 1e6;

/** @param {number} coordinate */
export const position = coordinate => Math.abs(coordinate) >= 100 ? count(Math.round(coordinate)) : rounded.format(coordinate);

/** @param {import('./types.js').Point} point @param {boolean} yUp */
export const place = ([x, y], yUp) => `x ${position(x)}, ${yUp ? 'z' : 'y'} ${position(y)}`;

/** @template T @param {T[] | null | undefined} items @param {(item: T) => number} value */
export const sum = (items, value) => (items ?? []).reduce((total, item) => total + value(item), 0);
