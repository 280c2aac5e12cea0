// Writes names on the map so that none covers another. Whatever is labelled first keeps its label.

import {overlap} from './camera.js';
import {colour} from './canvas.js';

/** @import {Point, Rectangle} from './types.js' */

const maxLabels = 600, lineHeight = 12, maxLines = 3, maxCharacters = 80;

/** Returns a function that leaves out the first word of a name, if most of these begin with it. @param {string[]} names */
export function abbreviating(names) {
  const firstWords = Map.groupBy(names, name => /^\p{L}+[\s_/.-]/u.exec(name)?.[0] ?? '');
  const [common] = [...firstWords].find(([, sharing]) => sharing.length >= 4 && sharing.length > 0.75 * names.length) ?? [''];
  return (/** @type {string} */ name) => common && name.startsWith(common) ? `…${name.slice(common.length)}` : name;
}

export class Labels {
  #pen;
  /** @type {Rectangle} */
  #view;
  /** @type {Rectangle[]} */
  #taken = [];

  /** @param {CanvasRenderingContext2D} pen @param {number} width @param {number} height */
  constructor(pen, width, height) {
    this.#pen = pen;
    this.#view = [0, 0, width, height];
  }

  get full() {
    return this.#taken.length >= maxLabels;
  }

  /** Keeps labels off a mark. @param {Rectangle} pixels */
  reserve(pixels) {
    this.#taken.push(pixels);
  }

  /** Writes one line that begins at a pixel. @param {string} text @param {Point} pixel @param {string} ink */
  line(text, [x, y], ink) {
    const cut = text.length > maxCharacters / 2 ? `${text.slice(0, maxCharacters / 2)}…` : text;
    return this.#write([cut], [x, y - lineHeight / 2], false, ink);
  }

  /**
   * Writes a name around a pixel, in lines of about a width.
   * @param {string} text @param {Point} pixel @param {number} width @param {string} ink
   */
  block(text, [x, y], width, ink) {
    if (this.full || this.#taken.some(other => overlap([x - 4, y - 4, x + 4, y + 4], other))) return false;
    const lines = [''];
    for (const word of text.slice(0, maxCharacters).split(/(?<=[\s_/@.-])/)) {
      const last = lines.length - 1;
      if (lines[last] && lines.length < maxLines && this.#pen.measureText(lines[last] + word).width > width) lines.push(word);
      else lines[last] += word;
    }
    return this.#write(lines, [x, y - lines.length * lineHeight / 2], true, ink);
  }

  /** @param {string[]} lines @param {Point} top @param {boolean} centred @param {string} ink */
  #write(lines, [x, y], centred, ink) {
    const pen = this.#pen;
    if (this.full) return false;
    const width = Math.max(...lines.map(line => pen.measureText(line).width)), left = centred ? x - width / 2 : x;
    /** @type {Rectangle} */
    const box = [left - 2, y, left + width + 2, y + lines.length * lineHeight];
    if (!overlap(box, this.#view) || this.#taken.some(other => overlap(box, other))) return false;
    this.#taken.push(box);
    pen.textAlign = centred ? 'center' : 'left';
    pen.strokeStyle = colour('ground');
    pen.lineWidth = 3;
    pen.lineJoin = 'round';
    pen.fillStyle = ink;
    for (const [number, line] of lines.entries()) {
      pen.strokeText(line, x, y + (number + 0.5) * lineHeight);
      pen.fillText(line, x, y + (number + 0.5) * lineHeight);
    }
    return true;
  }
}
