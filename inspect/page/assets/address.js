// The page's state, kept in its address so that a link, a reload and Back all show the same.

/** @typedef {Record<string, string | number | string[] | null>} Changes Null or empty text removes a part. */

let parts = new URLSearchParams(location.hash.slice(1));
/** @type {(() => void)[]} */
const listeners = [];

/** Returns empty text for a part that the address lacks. @param {string} name */
export const read = name => parts.get(name) ?? '';

/** @param {string} name */
export const readAll = name => parts.getAll(name);

/** The listener is called after every change, whichever part that was in. @param {() => void} listener */
export function onAddress(listener) {
  listeners.push(listener);
}

function announce() {
  for (const listener of listeners) listener();
}

/** @param {Changes} changes @param {'pushState' | 'replaceState'} method */
function write(changes, method) {
  const changed = new URLSearchParams(parts);
  for (const [name, value] of Object.entries(changes)) {
    if (Array.isArray(value)) {
      changed.delete(name);
      for (const each of value) changed.append(name, each);
    } else if (value === null || value === '') {
      changed.delete(name);
    } else {
      changed.set(name, String(value));
    }
  }
  if (String(changed) === String(parts)) return;
  parts = changed;
  history[method](null, '', `#${String(parts).replaceAll('%2C', ',').replaceAll('%2F', '/')}`);
  announce();
}

/** Takes a step that Back undoes. @param {Changes} changes */
export const go = changes => write(changes, 'pushState');

/** Changes the present step. @param {Changes} changes */
export const amend = changes => write(changes, 'replaceState');

addEventListener('popstate', () => {
  parts = new URLSearchParams(location.hash.slice(1));
  announce();
});
