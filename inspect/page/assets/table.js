// A table that can be sorted and searched, and that is updated in place.

import {element, fill, link} from './dom.js';
import {compareNames, count} from './format.js';

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => string} [text]
 * @property {(row: Row) => number} [number] Makes it a column of figures, and is what it sorts by.
 * @property {(value: number) => string} [format] How to write the figures.
 * @property {boolean} [alarming] Whether a figure above zero stands out.
 * @property {(row: Row) => [action: string, subject: string]} [opens]
 */

const maxRows = 200;

/** @template Row @param {Column<Row>} column @param {Row} row */
const textOf = ({text, number, format = count}, row) => text?.(row) ?? format(number?.(row) ?? 0);

/** @template Row @param {Column<Row>} column @param {Row} row */
function cell(column, row) {
  const text = textOf(column, row), figure = column.number?.(row);
  const classes = figure === undefined ? '' : `number ${figure === 0 ? 'dim' : column.alarming ? 'warn' : ''}`;
  return element('td', {class: classes}, column.opens ? link(...column.opens(row), text) : text);
}

/** @template Row */
export class Table {
  #columns;
  #empty;
  #headings;
  #body = element('tbody', {});
  #note = element('p', {class: 'empty'});
  /** @type {Row[]} */
  #rows = [];
  #search = '';
  /** No column means the server's order. @type {Column<Row> | null} */
  #sorted = null;
  #descending = false;

  /** @param {string} empty What to say when there are no rows. @param {Column<Row>[]} columns */
  constructor(empty, columns) {
    this.#empty = empty;
    this.#columns = columns;
    this.#headings = columns.map(column => {
      const button = element('button', {}, column.title);
      button.addEventListener('click', () => this.#sortBy(column));
      return element('th', {scope: 'col', class: column.number ? 'number' : ''}, button);
    });
    this.root = element('div', {}, element('table', {}, element('thead', {}, element('tr', {}, ...this.#headings)), this.#body), this.#note);
  }

  /** @param {Row[] | null} rows @param {string} search */
  show(rows, search) {
    this.#rows = rows ?? [];
    this.#search = search.trim().toLowerCase();
    this.#render();
  }

  /** @param {Column<Row>} column */
  #sortBy(column) {
    this.#descending = column === this.#sorted ? !this.#descending : Boolean(column.number);
    this.#sorted = column;
    this.#headings.forEach((heading, index) => {
      heading.ariaSort = this.#columns[index] !== column ? null : this.#descending ? 'descending' : 'ascending';
    });
    this.#render();
  }

  #render() {
    const sorted = this.#sorted, search = this.#search;
    const found = this.#rows.filter(row => !search || this.#columns.some(({text}) => text?.(row).toLowerCase().includes(search)));
    if (sorted) {
      const {number} = sorted, sign = this.#descending ? -1 : 1;
      found.sort((a, b) => sign * (number ? number(a) - number(b) : compareNames(textOf(sorted, a), textOf(sorted, b))));
    }
    fill(this.#body, ...found.slice(0, maxRows).map(row => element('tr', {}, ...this.#columns.map(column => cell(column, row)))));
    this.#note.hidden = found.length > 0 && found.length <= maxRows;
    fill(this.#note, found.length > 0 ? `The first ${maxRows} of ${count(found.length)}. Sort or search to see the others.`
      : this.#rows.length > 0 ? 'Nothing matches the search.' : this.#empty);
  }
}
