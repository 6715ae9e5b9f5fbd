// Builds elements. Strings only ever become text nodes, so a name from a model cannot be markup.

export const byId = (id) => document.getElementById(id);

/** `spec` is a tag with classes, such as "span.muted". An `on…` attribute is a listener. */
export function element(spec, attributes = {}, ...children) {
  const [tag, ...classes] = spec.split(".");
  const made = document.createElement(tag);
  made.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) made.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) made.style.setProperty(name, value);
    else if (value !== false) made.setAttribute(name, value === true ? "" : value);
  }
  made.append(...children.filter(Boolean));
  return made;
}

/**
 * Replaces the children. The focus stays with the control that has the same `data-key`, or else
 * with the parent, so that the keyboard keeps its place.
 */
export function refill(parent, children) {
  const focused = document.activeElement;
  const hadFocus = parent.contains(focused);
  parent.replaceChildren(...children);
  if (!hadFocus) return;
  const key = focused.dataset.key;
  const successor = key && parent.querySelector(`[data-key="${CSS.escape(key)}"]:not(:disabled)`);
  if (successor && focused.matches("input")) successor.value = focused.value;
  (successor || parent).focus({ preventScroll: true });
}

export const note = (text) => element("p.muted", {}, text);

const numbers = new Intl.NumberFormat("en");
export const number = (count) => numbers.format(count);
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** Joins the first `count` words, and counts the rest: "a, b, and 3 more". */
export function someOf(words, count) {
  const rest = words.length > count ? [`and ${number(words.length - count)} more`] : [];
  return [...words.slice(0, count), ...rest].join(", ");
}

/** Returns true if Ctrl, or a Mac's Command key, is held. */
export const withCommand = (event) => event.ctrlKey || event.metaKey;
