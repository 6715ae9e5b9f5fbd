// Which part of the layout is on view. Screen position = layout position * scale + offset.

const MARGIN = { side: 24, top: 52, bottom: 20 };
const LARGEST_SCALE = 3;
const SMALLEST_SCALE = 0.002;
const READABLE_SCALE = 0.4;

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
    const width = Math.max(this.width - 2 * MARGIN.side, 1);
    const height = Math.max(this.height - MARGIN.top - MARGIN.bottom, 1);
    this.scale = Math.min(width / (right - left), height / (bottom - top), largest);
    this.x = MARGIN.side + (width - (left + right) * this.scale) / 2;
    this.y = MARGIN.top + (height - (top + bottom) * this.scale) / 2;
  }

  /** Moves only if the area is out of sight or too small to read. */
  reveal(wanted) {
    const { left, top, right, bottom } = this.area;
    const inside =
      wanted.left >= left && wanted.right <= right && wanted.top >= top && wanted.bottom <= bottom;
    if (!inside || !this.readable) this.fit(wanted, this.readable ? this.scale : 0.8);
  }
}

export function areaBetween(a, b) {
  const [left, right] = [Math.min(a.x, b.x), Math.max(a.x, b.x)];
  return { left, right, top: Math.min(a.y, b.y), bottom: Math.max(a.y, b.y) };
}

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
