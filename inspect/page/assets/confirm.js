// Asks before a control that can't be undone.

import {byID, element, fill, find} from './dom.js';

/** The second half of a double click, or a key that is held down, comes sooner than this. */
const readingTime = 700;

/** @param {string} question @param {string[]} consequences @param {string} verb @returns {Promise<boolean>} */
export function confirmed(question, consequences, verb) {
  const dialog = find('confirm', HTMLDialogElement), yes = find('confirm-yes', HTMLButtonElement);
  if (dialog.open) return Promise.resolve(false);
  fill(byID('confirm-question'), question);
  fill(byID('confirm-consequences'), ...consequences.map(text => element('li', {}, text)));
  fill(yes, verb);
  yes.disabled = true;
  const timer = setTimeout(() => {
    yes.disabled = false;
  }, readingTime);
  dialog.returnValue = '';
  dialog.showModal();
  return new Promise(resolve => {
    /** @param {string} answer */
    const answering = answer => (/** @type {MouseEvent} */ {detail: clicks}) => {
      if (clicks <= 1) dialog.close(answer);
    };
    yes.onclick = answering('yes');
    byID('confirm-no').onclick = answering('no');
    dialog.onclose = () => {
      clearTimeout(timer);
      resolve(dialog.returnValue === 'yes');
    };
  });
}
