// The list of backends: add, rename, remove, and choose the default.

import { once } from "./clicks.js";
import { colourOf } from "./colours.js";
import { byId, counted, element } from "./dom.js";
import { edit } from "./history.js";
import { longName } from "./names.js";
import { on, state } from "./state.js";

/** A row lasts as long as its backend, so that an edit does not disturb what is being typed. */
let rows = [];

export function startBackendsPanel() {
  on("revision", render);
  byId("add-backend").onsubmit = async (event) => {
    event.preventDefault();
    const field = byId("new-backend");
    const typed = field.value;
    if ((await edit("addBackend", { name: typed.trim() })) && field.value === typed) {
      field.value = "";
    }
  };
  render();
}

function render() {
  const { backends, partitions } = state.revision;
  const counts = new Map(backends.map((backend) => [backend, 0]));
  for (const { backend, nodes } of partitions) {
    counts.set(backend, counts.get(backend) + nodes.length);
  }
  const earlier = rows;
  const renamed = (at) => (counts.has(earlier[at]?.backend) ? undefined : earlier[at]);
  rows = backends.map(
    (backend, at) => earlier.find((row) => row.backend === backend) ?? renamed(at) ?? new Row(),
  );
  const focused = earlier.findIndex((row) => row.element.contains(document.activeElement));
  for (const row of earlier) if (!rows.includes(row)) row.element.remove();
  const panel = byId("backends");
  for (const [at, row] of rows.entries()) {
    row.show(backends[at], counts.get(backends[at]));
    if (panel.children[at] !== row.element) panel.insertBefore(row.element, panel.children[at]);
  }
  // The focus goes to the next row, and not to its ×, which a repeated Enter would press.
  if (focused >= 0 && !rows.includes(earlier[focused]))
    (rows[focused] ?? rows.at(-1)).element.focus();
}

class Row {
  backend = null;
  field = element("input.name", {
    spellcheck: "false",
    onchange: () => this.rename(),
    onkeydown: (event) => this.leaveField(event),
  });
  // Each radio button is a group of its own, so that Tab leads from the name to it, and not to ×.
  radio = element("input", {
    type: "radio",
    onchange: () => this.change("setDefault"),
  });
  remove = element("button.quiet", { onclick: once(() => this.change("removeBackend")) }, "×");
  count = element("span.muted.count");
  label = element("span");
  swatch = element("span.swatch");
  element = element(
    "div.backend.row",
    { tabindex: -1 },
    this.swatch,
    element("span.named.grow", {}, this.field, this.label),
    this.count,
    element("label", { title: "Make it the default" }, this.radio),
    this.remove,
  );

  show(backend, count) {
    const isDefault = backend === state.revision.default;
    if (backend !== this.backend) this.name(backend);
    this.swatch.style.setProperty("--backend", colourOf(backend));
    this.count.textContent = counted(count, "node");
    this.radio.checked = this.remove.disabled = isDefault;
    this.remove.title = isDefault ? "The default cannot be removed" : "Remove";
  }

  name(backend) {
    this.backend = this.field.value = this.field.defaultValue = backend;
    this.field.title = `${backend}\nType to rename`;
    this.field.ariaLabel = `Name of ${backend}`;
    this.radio.ariaLabel = `Make ${backend} the default`;
    this.remove.ariaLabel = `Remove ${backend}`;
    // A field cannot cut its text in the middle, so this label covers it until it has the focus.
    const label = longName("span.cover", backend, { "aria-hidden": "true" });
    this.label.replaceWith(label);
    this.label = label;
  }

  async change(action, fields) {
    const made = await edit(action, { backend: this.backend, ...fields });
    // A refused change leaves the radio button as it was clicked.
    if (!made) render();
    return made;
  }

  async rename() {
    const typed = this.field.value;
    if (typed.trim() !== this.backend) await this.change("renameBackend", { name: typed.trim() });
    if (this.field.value === typed) this.field.value = this.backend;
  }

  /** The focus goes to the row, where the page's shortcuts work. */
  leaveField(event) {
    if (event.isComposing || !["Enter", "Escape"].includes(event.key)) return;
    if (event.key === "Escape") this.field.value = this.backend;
    event.stopPropagation();
    this.element.focus();
  }
}
