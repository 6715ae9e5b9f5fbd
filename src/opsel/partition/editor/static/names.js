// Cuts a long name in the middle, because names often differ only at their ends.

import { element, someOf } from "./dom.js";

const MOST_CHARACTERS = 120;
const fits = new Map();
const ruler = new OffscreenCanvas(1, 1).getContext("2d");
/** The label and the names of each element that shows a list. */
const lists = new WeakMap();
let unmeasured = [];

/** Leaves out an operator's namespace, which most nodes share. */
export const shortOperator = (operator) => operator.replace(/^\w+::/, "");

/** Returns the text as it fits `room` in the pen's font, and its width. Each is measured once. */
export function fitted(pen, text, room) {
  const key = `${pen.font}|${room}|${text}`;
  if (!fits.has(key)) {
    const shown = cut(text, (candidate) => pen.measureText(candidate).width <= room);
    fits.set(key, { shown, width: pen.measureText(shown).width });
  }
  return fits.get(key);
}

/** Returns an element that shows the name on one line, and all of it in a tooltip. */
export function longName(spec, text, attributes = {}) {
  const made = element(`${spec}.clip`, { title: text, ...attributes, "data-whole": text }, text);
  if (unmeasured.push(made) === 1) requestAnimationFrame(cutWhatOverflows);
  return made;
}

/** Like `longName`, for several names. It leaves out whole names: "in: a, b, and 3 more". */
export function longList(spec, label, names) {
  const made = longName(spec, label + names.join(", "), { title: names.join("\n") });
  lists.set(made, { label, names });
  return made;
}

export function startNames() {
  addEventListener("resize", () => {
    unmeasured = [...document.querySelectorAll("[data-whole]")];
    for (const label of unmeasured) label.textContent = label.dataset.whole;
    cutWhatOverflows();
  });
}

function cut(text, isShortEnough) {
  if (text.length <= MOST_CHARACTERS && isShortEnough(text)) return text;
  const characters = [...text];
  const keeping = (count) =>
    [
      ...characters.slice(0, Math.ceil(count / 2)),
      "…",
      ...characters.slice(characters.length - Math.floor(count / 2)),
    ].join("");
  let [low, high] = [0, Math.min(characters.length - 1, MOST_CHARACTERS)];
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if (isShortEnough(keeping(middle))) low = middle;
    else high = middle - 1;
  }
  return keeping(low);
}

function cutList({ label, names }, room) {
  const isShortEnough = (text) => ruler.measureText(label + text).width <= room;
  let count = 1;
  while (count + 1 < names.length && isShortEnough(someOf(names, count + 1))) count++;
  const withFirst = (first) => someOf(names.with(0, first), count);
  return label + withFirst(cut(names[0], (first) => isShortEnough(withFirst(first))));
}

/** All labels are measured before any is changed, or each would cost a layout of the page. */
function cutWhatOverflows() {
  const overflowing = unmeasured.filter((label) => label.scrollWidth > label.clientWidth);
  unmeasured = [];
  const texts = overflowing.map((label) => {
    const { fontWeight, fontSize, fontFamily, paddingLeft } = getComputedStyle(label);
    ruler.font = `${fontWeight} ${fontSize} ${fontFamily}`;
    const room = label.clientWidth - 2 * Number.parseFloat(paddingLeft) - 2;
    if (lists.has(label)) return cutList(lists.get(label), room);
    return fitted(ruler, label.dataset.whole, room).shown;
  });
  for (const [at, label] of overflowing.entries()) label.textContent = texts[at];
}
