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

/**
 * Gives parent these children. What is unchanged stays as it is, with its focus and its selection,
 * so listen for clicks on the parent.
 * @param {Element} parent @param {Child[]} children
 */
export function fill(parent, ...children) {
  const wanted = present(children).map(child => typeof child === 'string' ? new Text(child) : child);
  wanted.forEach((child, index) => {
    const old = parent.childNodes[index];
    if (!old) parent.append(child);
    else if (old.isEqualNode(child)) return;
    else if (old instanceof Element && old.cloneNode().isEqualNode(child.cloneNode())) fill(old, ...child.childNodes);
    else old.replaceWith(child);
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild?.remove();
}

/** @param {HTMLSelectElement} select @param {[value: string, label: string][]} options @param {string} [chosen] */
export function fillSelect(select, options, chosen = select.value) {
  fill(select, ...options.map(([value, label]) => element('option', {value}, label)));
  select.disabled = options.length === 0;
  if (select.value !== chosen && options.some(([value]) => value === chosen)) select.value = chosen;
}

/** A button that looks like a link, for onAction. @param {string} action @param {string} subject @param {string} label */
export const link = (action, subject, label = subject) => element('button', {class: 'link', 'data-action': action, 'data-subject': subject}, label);

/** @param {string} action @param {(subject: string) => void} act */
export function onAction(action, act) {
  document.addEventListener('click', ({target}) => {
    if (target instanceof HTMLElement && target.dataset.action === action) act(target.dataset.subject ?? '');
  });
}

/** @param {string} state */
export const stateMark = state => element('span', {class: 'state', 'data-key': state}, state);

/** @param {string} title @param {string} [aside] */
export const heading = (title, aside = '') => element('h3', {}, title, element('span', {}, aside));

/** @param {Child[][]} cells */
export const rows = cells => element('ul', {class: 'rows'}, ...cells.map(row => element('li', {}, ...row.map(cell => element('span', {}, cell)))));

/** A line of a bar chart. @param {Child} label @param {number} share From 0 to 1. @param {string} figure @param {string} key */
export function barRow(label, share, figure, key) {
  const bar = element('span', {class: 'bar'});
  bar.style.width = `${share > 0 ? Math.max(Math.round(100 * share), 2) : 0}%`;
  return element('li', {'data-key': key}, element('span', {}, label), bar, element('span', {}, figure));
}

/** @param {HTMLElement} target @param {string} text @param {string} key */
export function label(target, text, key) {
  fill(target, text);
  target.dataset.key = key;
}

let toastTimer = 0;

/** @param {string} text @param {'good' | 'bad'} key */
export function toast(text, key) {
  const box = byID('toast');
  // Showing it anew puts it above a dialog.
  box.togglePopover(false);
  box.togglePopover(true);
  label(box, text, key);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => box.togglePopover(false), key === 'bad' ? 6000 : 2000);
}
