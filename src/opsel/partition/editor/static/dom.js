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

/** Replaces the children. The focus stays with the control that has the same `data-key`. */
export function refill(parent, children) {
  const key = parent.contains(document.activeElement) && document.activeElement.dataset.key;
  parent.replaceChildren(...children);
  if (key) parent.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
}

const numbers = new Intl.NumberFormat("en");
export const number = (count) => numbers.format(count);
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** Ctrl, or the Mac's Command. */
export const withCommand = (event) => event.ctrlKey || event.metaKey;
