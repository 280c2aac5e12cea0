// Gives each class and each layer a colour.

const classHues = [45, 320, 190, 15, 265, 95, 220, 350, 160, 70, 290, 30];
const layerHues = [140, 215, 30, 275, 180, 50, 85, 245];

/** @param {string} name */
const hashOf = name => [...name].reduce((hash, letter) => Math.imul(hash ^ letter.charCodeAt(0), 0x01000193) >>> 0, 0x811c9dc5);

/** A name has the same hue on every visit, unless another has taken that while some are still free. @param {number[]} hues */
function handingOut(hues) {
  /** @type {Map<string, number>} */
  const given = new Map();
  return (/** @type {string} */ name) => {
    const known = given.get(name);
    if (known !== undefined) return known;
    const own = hashOf(name) % hues.length, taken = new Set(given.values());
    const hue = [...hues.slice(own), ...hues].find(each => !taken.has(each)) ?? hashOf(name) % 360;
    given.set(name, hue);
    return hue;
  };
}

const hueOfClass = handingOut(classHues), hueOfLayer = handingOut(layerHues);

/** @param {string} name */
export const classColour = name => `hsl(${hueOfClass(name)} 90% 70%)`;

/** A server has no pictures, so a tile's number picks a shade of its layer's colour. @param {string} path @param {number} tile */
export const cellColour = (path, tile) => `hsl(${hueOfLayer(path)} 26% ${19 + (Math.imul(tile, 0x9e3779b1) >>> 29) * 2.5}%)`;

/** @param {string} path */
export const layerColour = path => `hsl(${hueOfLayer(path)} 26% 40%)`;
