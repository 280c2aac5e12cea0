// Gives each class and each layer a colour.

const classHues = [90, 340, 200, 40, 290, 140, 245, 10, 170, 115, 315, 65];
const layerHues = [150, 250, 60, 310, 195, 90, 125, 280];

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
export const classColour = name => `oklch(82% 0.15 ${hueOfClass(name)})`;

/** A server has no pictures, so a tile's number picks a shade of its layer's colour. @param {string} path @param {number} tile */
export const cellColour = (path, tile) => `oklch(${29 + (Math.imul(tile, 0x9e3779b1) >>> 29) * 2}% 0.035 ${hueOfLayer(path)})`;

/** @param {string} path */
export const layerColour = path => `oklch(55% 0.06 ${hueOfLayer(path)})`;
