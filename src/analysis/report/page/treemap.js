// Squarified treemaps (Bruls, Huizing and van Wijk, 2000).

/** @typedef {{x: number, y: number, width: number, height: number}} Rectangle */

/**
 * Divides `area` among `items`, which come largest first.
 * @template {{size: number}} Item
 * @param {Item[]} items
 * @param {number} total
 * @param {Rectangle} area
 * @returns {[Item, Rectangle][]}
 */
function squarify(items, total, { x, y, width, height }) {
  const scale = (width * height) / total;
  const placed = [];
  let next = 0;
  while (next < items.length && width > 0 && height > 0) {
    const side = Math.min(width, height);
    // A row grows for as long as that makes its worst rectangle squarer.
    let end = next;
    let sum = 0;
    let worst = Infinity;
    for (; end < items.length; end++) {
      const area = items[end].size * scale;
      const squared = ((sum + area) / side) ** 2;
      const ratio = Math.max((items[next].size * scale) / squared, squared / area);
      if (ratio > worst) break;
      sum += area;
      worst = ratio;
    }
    const thickness = sum / side;
    const isColumn = width >= height;
    for (let along = 0; next < end; next++) {
      const length = (items[next].size * scale) / thickness;
      placed.push([
        items[next],
        isColumn
          ? { x, y: y + along, width: thickness, height: length }
          : { x: x + along, y, width: length, height: thickness },
      ]);
      along += length;
    }
    if (isColumn) {
      x += thickness;
      width -= thickness;
    } else {
      y += thickness;
      height -= thickness;
    }
  }
  return placed;
}

