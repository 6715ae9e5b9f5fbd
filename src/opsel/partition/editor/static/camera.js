// Which part of the layout is on view. Screen position = layout position * scale + offset.

const MARGIN = { side: 24, top: 24, bottom: 20 };
const LARGEST_SCALE = 3;
const SMALLEST_SCALE = 0.002;
// Text is drawn from the first of these scales, and is easy to read from the second.
const READABLE_SCALE = 0.4;
const COMFORTABLE_SCALE = 0.8;

export class Camera {
  scale = 1;
  x = 0;
  y = 0;
  width = 1;
  height = 1;

  get readable() {
    return this.scale >= READABLE_SCALE;
  }

  toLayout(x, y) {
    return { x: (x - this.x) / this.scale, y: (y - this.y) / this.scale };
  }

  /** The visible area, in the layout's coordinates. */
  get area() {
    return areaBetween(this.toLayout(0, 0), this.toLayout(this.width, this.height));
  }

  /** The size of the view inside its margins. */
  get room() {
    const width = Math.max(this.width - 2 * MARGIN.side, 1);
    return { width, height: Math.max(this.height - MARGIN.top - MARGIN.bottom, 1) };
  }

  scaleToFit({ left, top, right, bottom }) {
    return Math.min(this.room.width / (right - left), this.room.height / (bottom - top));
  }

  pan(dx, dy) {
    this.x += dx;
    this.y += dy;
  }

  zoom(factor, x = this.width / 2, y = this.height / 2) {
    const fixed = this.toLayout(x, y);
    this.scale = Math.min(Math.max(this.scale * factor, SMALLEST_SCALE), LARGEST_SCALE);
    this.x = x - fixed.x * this.scale;
    this.y = y - fixed.y * this.scale;
  }

  fit({ left, top, right, bottom }, largest = 1) {
    const { width, height } = this.room;
    this.scale = Math.min(this.scaleToFit({ left, top, right, bottom }), largest);
    this.x = MARGIN.side + (width - (left + right) * this.scale) / 2;
    this.y = MARGIN.top + (height - (top + bottom) * this.scale) / 2;
  }

  /** Moves only if the area is out of sight or too small to read. */
  reveal(wanted) {
    if (this.readable && encloses(this.area, wanted)) return;
    this.fit(wanted, this.readable ? this.scale : COMFORTABLE_SCALE);
  }

  /** Centres all of the boxes if they are then easy to read, and otherwise the first. */
  find(boxes) {
    const all = areaAround(boxes);
    const wanted = this.scaleToFit(all) >= COMFORTABLE_SCALE ? all : areaAround(boxes.slice(0, 1));
    this.fit(wanted, Math.max(this.scale, 1));
  }
}

export function encloses(outer, inner) {
  return (
    inner.left >= outer.left &&
    inner.right <= outer.right &&
    inner.top >= outer.top &&
    inner.bottom <= outer.bottom
  );
}

export function areaBetween(a, b) {
  const [left, right] = [Math.min(a.x, b.x), Math.max(a.x, b.x)];
  return { left, right, top: Math.min(a.y, b.y), bottom: Math.max(a.y, b.y) };
}

export const areaOverBoth = (a, b) => ({
  left: Math.min(a.left, b.left),
  right: Math.max(a.right, b.right),
  top: Math.min(a.top, b.top),
  bottom: Math.max(a.bottom, b.bottom),
});

export function areaAround(boxes) {
  const area = { left: Infinity, top: Infinity, right: -Infinity, bottom: -Infinity };
  for (const { x, y, width, height } of boxes) {
    area.left = Math.min(area.left, x - width / 2);
    area.right = Math.max(area.right, x + width / 2);
    area.top = Math.min(area.top, y - height / 2);
    area.bottom = Math.max(area.bottom, y + height / 2);
  }
  return area;
}

export function touches({ x, y, width, height }, { left, top, right, bottom }) {
  return (
    x + width / 2 >= left &&
    x - width / 2 <= right &&
    y + height / 2 >= top &&
    y - height / 2 <= bottom
  );
}
