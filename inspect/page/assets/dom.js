// Builds the page out of elements and text nodes. Nothing here parses markup, so names stay text.

/** @typedef {Node | string | false | null | undefined} Child */

/** @template {HTMLElement} T @param {string} id @param {new () => T} type @returns {T} */
export function find(id, type) {
  const found = document.getElementById(id);
  if (!(found instanceof type)) throw new Error(`#${id} is not a ${type.name}`);
  return found;
}

/** @param {string} id */
export const byID = id => find(id, HTMLElement);

/** @param {Child[]} children */
const present = children => children.filter(child => child instanceof Node || typeof child === 'string');

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Record<string, string>} attributes @param {Child[]} children
 */
export function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...present(children));
  return made;
}

/** @param {Node} node */
const keyOf = node => node instanceof HTMLElement ? node.dataset.key : undefined;

/** A button never becomes another one under the pointer. @param {HTMLElement} old @param {HTMLElement} fresh */
const mayBecome = (old, fresh) => old.tagName === fresh.tagName && old.dataset.action === fresh.dataset.action &&
  old.dataset.subject === fresh.dataset.subject && old.style.cssText === fresh.style.cssText;

/** @param {ChildNode} old @param {Node} fresh */
function update(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (!(old instanceof HTMLElement && fresh instanceof HTMLElement && mayBecome(old, fresh))) {
    old.replaceWith(fresh);
    return;
  }
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const {name, value} of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  reconcile(old, [...fresh.childNodes]);
}

/** @param {Element} parent @param {Node[]} wanted */
function reconcile(parent, wanted) {
  const wantedKeys = new Set(wanted.map(keyOf));
  /** @type {Map<string | undefined, ChildNode>} */
  const keyed = new Map();
  for (const child of [...parent.childNodes]) {
    const key = keyOf(child);
    if (key === undefined) continue;
    if (wantedKeys.has(key)) keyed.set(key, child);
    else child.remove();
  }
  let next = parent.firstChild;
  for (const fresh of wanted) {
    const key = keyOf(fresh);
    const old = next && keyOf(next) === key ? next : keyed.get(key);
    keyed.delete(key);
    if (old && old === next) next = old.nextSibling;
    else parent.insertBefore(old ?? fresh, next);
    if (old) update(old, fresh);
  }
  while (next) {
    const extra = next;
    next = next.nextSibling;
    extra.remove();
  }
}

/**
 * Gives parent these children. An element with a data-key takes the place of the one that had that
 * key, and others go by their order. Elements are reused, so listen for clicks with onAction.
 * @param {Element} parent @param {Child[]} children
 */
export function fill(parent, ...children) {
  const focused = document.activeElement;
  reconcile(parent, present(children).map(child => typeof child === 'string' ? new Text(child) : child));
  // An element loses the focus when it is moved.
  if (focused instanceof HTMLElement && focused !== document.activeElement) focused.focus({preventScroll: true});
}

/** @param {HTMLSelectElement} select @param {[value: string, label: string][]} options @param {string} chosen */
export function fillSelect(select, options, chosen = select.value) {
  fill(select, ...options.map(([value, text]) => element('option', {value, 'data-key': value}, text)));
  select.disabled = options.length === 0;
  if (select.value !== chosen && options.some(([value]) => value === chosen)) select.value = chosen;
}

/** A button that looks like a link, for onAction. @param {string} action @param {string} subject @param {string} text */
export const link = (action, subject, text = subject) => element('button', {class: 'link', 'data-action': action, 'data-subject': subject}, text);

/** @param {string} action @param {(subject: string) => void} act */
export function onAction(action, act) {
  document.addEventListener('click', ({target}) => {
    const button = target instanceof Element ? target.closest('[data-action]') : null;
    if (button instanceof HTMLElement && button.dataset.action === action) act(button.dataset.subject ?? '');
  });
}

/** @param {string} state */
export const stateMark = state => element('span', {class: 'state', 'data-tone': state}, state);

/** @param {string} title @param {string} [aside] */
export const heading = (title, aside = '') => element('h3', {}, title, element('span', {}, aside));

/** A part of a panel, which keeps its elements whatever comes and goes above it. @param {string} key @param {Child[]} children */
export const part = (key, ...children) => element('div', {'data-key': key, 'data-part': key}, ...children);

/** @param {string} text */
export const remark = text => element('p', {class: 'dim'}, text);

/** @param {string} text */
export const fault = text => element('p', {class: 'fault'}, text);

/** @param {string} colour */
export function swatch(colour) {
  const made = element('span', {class: 'swatch'});
  made.style.background = colour;
  return made;
}

/** @param {Child[][]} cells */
export const rows = cells => element('ul', {class: 'rows'}, ...cells.map(row => element('li', {}, ...row.map(cell => element('span', {}, cell)))));

/** A line of a bar chart. @param {Child} title @param {number} share From 0 to 1. @param {string} figure @param {string} tone */
export function barRow(title, share, figure, tone) {
  const bar = element('span', {class: 'bar'});
  bar.style.width = `${share > 0 ? Math.max(Math.round(100 * share), 2) : 0}%`;
  return element('li', {'data-tone': tone}, element('span', {}, title), bar, element('span', {}, figure));
}

/** @param {HTMLElement} target @param {string} text @param {string} tone */
export function label(target, text, tone) {
  fill(target, text);
  target.dataset.tone = tone;
}

let toastTimer = 0;

/** @param {string} text @param {'good' | 'bad'} tone */
export function toast(text, tone) {
  const box = byID('toast');
  // Showing it anew puts it above a dialog.
  box.togglePopover(false);
  box.togglePopover(true);
  label(box, text, tone);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => box.togglePopover(false), tone === 'bad' ? 6000 : 2000);
}
