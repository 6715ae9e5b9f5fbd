// The partitions, grouped by method where a model has several.

import { chip } from "./colours.js";
import { counted, element, note, number } from "./dom.js";
import { longName } from "./names.js";
import { selectAndReveal, state } from "./state.js";

const FIRST_PAGE = 25;
const GROWTH = 4;
/** The number of partitions on view for each method, where the user asked for more. */
const pageSizes = new Map();

export const showFewPartitions = () => pageSizes.clear();

export function partitionsTab(render) {
  const { subgraphs } = state.model;
  const byMethod = subgraphs.map(() => []);
  for (const [at, { subgraph }] of state.revision.partitions.entries()) byMethod[subgraph].push(at);
  const hasMethods = subgraphs.filter(({ assignable }) => assignable).length > 1;
  const items = byMethod.flatMap((places, method) => {
    if (!places.length) return [];
    const group = itemsOf(places, method, render);
    return hasMethods ? [longName("h3.method", subgraphs[method].name), ...group] : group;
  });
  return items.length ? items : [note("The model has no nodes.")];
}

function itemsOf(places, method, render) {
  const shown = pageSizes.get(method) ?? FIRST_PAGE;
  const items = places.slice(0, shown).map(item);
  if (places.length <= shown) return items;
  const onclick = () => {
    pageSizes.set(method, shown * GROWTH);
    render();
  };
  const label = `Show more of the other ${number(places.length - shown)}`;
  return [...items, element("button.more", { onclick, "data-key": `more ${method}` }, label)];
}

function item(at) {
  const { backend, subgraph, nodes, inputs, outputs } = state.revision.partitions[at];
  const tensors = (label, names) =>
    names.length > 0 &&
    longName("span.muted", `${label} ${names.join(", ")}`, { title: names.join("\n") });
  return element(
    "button.item",
    { "data-key": `partition ${at}`, onclick: () => selectAndReveal(subgraph, nodes) },
    element(
      "span.row",
      {},
      element("strong", {}, String(at + 1)),
      chip(backend),
      element("span.grow"),
      counted(nodes.length, "node"),
    ),
    tensors("in:", inputs),
    tensors("out:", outputs),
  );
}
