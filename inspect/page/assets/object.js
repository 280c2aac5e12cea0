// The panel of the selected object.

import {byID, element, fill, heading, link, part, remark, swatch} from './dom.js';
import {place} from './format.js';
import {classColour} from './palette.js';

/** @import {Child} from './dom.js' */
/** @import {ObjectView} from './types.js' */

/** Leaves out the facts that have no value. @param {[name: string, value: Child][]} facts */
const factList = facts => element('dl', {class: 'facts'},
  ...facts.filter(([, value]) => value).flatMap(([name, value]) => [element('dt', {}, name), element('dd', {}, value)]));

/** @param {ObjectView} object */
function properties({Properties}) {
  return part('properties', heading('Properties'), Properties
    ? factList(Properties.map(({Name, Type, Value}) => [Name, element('span', {}, Value, element('span', {class: 'dim'}, Type === 'text' && Value ? '' : ` ${Type}`))]))
    : remark('It has none.'));
}

/** @param {ObjectView} object @param {boolean} yUp */
export function showObject(object, yUp) {
  fill(byID('object-name'), object.Name || 'Unnamed');
  fill(byID('object-class'), swatch(classColour(object.Class)), object.Class || 'no class');
  fill(byID('object-body'),
    factList([
      ['Id', object.ID],
      ['Chunk', link('chunk', object.Chunk)],
      ['Place', `${place(object.InMap, yUp)} in ${object.Map}, floor ${object.Floor}`],
      ['In the world', String(object.At) !== String(object.InMap) && place(object.At, yUp)],
      ['Shape', object.Layer ? `${object.Shape}, in the layer ${object.Layer}` : object.Shape],
      ['Group', object.Group],
      ['Text', object.Text],
      ['Activates', object.Deferred && 'deferred, in spare time'],
    ]),
    properties(object));
}
