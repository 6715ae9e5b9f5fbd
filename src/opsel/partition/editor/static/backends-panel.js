// The list of backends: add, rename, remove, and choose the default.

import { swatch } from "./colours.js";
import { byId, counted, element, refill } from "./dom.js";
import { edit } from "./history.js";
import { on, state } from "./state.js";

export function startBackendsPanel() {
  on("revision", render);
  byId("add-backend").onsubmit = async (event) => {
    event.preventDefault();
    const field = byId("new-backend");
    if (await edit("addBackend", { name: field.value.trim() })) field.value = "";
  };
  render();
}

function render() {
  const counts = new Map(state.revision.backends.map((backend) => [backend, 0]));
  for (const { backend, nodes } of state.revision.partitions)
    counts.set(backend, counts.get(backend) + nodes.length);
  refill(byId("backends"), [...counts].map(row));
}

/** A refused change leaves a control showing what was typed, so the panel is drawn again. */
async function change(action, fields) {
  if (!(await edit(action, fields))) render();
}

function row([backend, count], at) {
  const isDefault = backend === state.revision.default;
  const name = element("input.name.grow", {
    value: backend,
    title: "Type to rename",
    spellcheck: "false",
    "aria-label": `Name of ${backend}`,
    "data-key": `name ${at}`,
    onchange: () =>
      name.value.trim() !== backend &&
      change("renameBackend", { backend, name: name.value.trim() }),
    onkeydown: (event) => {
      if (event.key === "Escape") name.value = backend;
    },
  });
  const radio = element("input", {
    type: "radio",
    name: "default",
    checked: isDefault,
    "aria-label": `Make ${backend} the default`,
    "data-key": `default ${at}`,
    onchange: () => change("setDefault", { backend }),
  });
  const remove = {
    disabled: isDefault,
    title: isDefault ? "The default cannot be removed" : "Remove. Its nodes go to the default.",
    "aria-label": `Remove ${backend}`,
    "data-key": `remove ${at}`,
    onclick: () => change("removeBackend", { backend }),
  };
  return element(
    "div.backend.row",
    {},
    swatch(backend),
    name,
    element("span.muted", {}, counted(count, "node")),
    element(`label.row${isDefault ? "" : ".muted"}`, {}, radio, "default"),
    element("button.quiet", remove, "×"),
  );
}
