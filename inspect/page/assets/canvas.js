// What the map and the frame chart share.

/** @type {Map<string, string>} */
const colours = new Map();

/** Returns a colour of the style sheet. @param {string} name */
export function colour(name) {
  const found = colours.get(name) ?? getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
  colours.set(name, found);
  return found;
}

/**
 * Calls paint on a clear canvas, in CSS pixels, after each resize and each call of the result, but
 * once a frame at most.
 * @param {HTMLCanvasElement} canvas
 * @param {(pen: CanvasRenderingContext2D, width: number, height: number) => void} paint
 */
export function painter(canvas, paint) {
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
  let due = false;
  const repaint = () => {
    if (due) return;
    due = true;
    requestAnimationFrame(() => {
      due = false;
      const {clientWidth: width, clientHeight: height} = canvas;
      const pixelsWide = Math.round(width * devicePixelRatio), pixelsHigh = Math.round(height * devicePixelRatio);
      if (canvas.width !== pixelsWide) canvas.width = pixelsWide;
      if (canvas.height !== pixelsHigh) canvas.height = pixelsHigh;
      pen.reset();
      pen.scale(devicePixelRatio, devicePixelRatio);
      pen.font = `11px ${getComputedStyle(canvas).fontFamily}`;
      pen.textBaseline = 'middle';
      paint(pen, width, height);
    });
  };
  new ResizeObserver(repaint).observe(canvas);
  return repaint;
}
