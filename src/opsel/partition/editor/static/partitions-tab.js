// The partitions, grouped by method where a model has several.

import { chip } from "./colours.js";
import { byId, counted, element, note, number } from "./dom.js";
import { longList, longName } from "./names.js";
import { selectAndReveal, selection, state } from "./state.js";

const FIRST_PAGE = 25;
const GROWTH = 4;
/** The number of partitions on view for each method, where the user asked for more. */
const pageSizes = new Map();

export const showFewPartitions = () => pageSizes.clear();

/** Returns the partitions that hold a selected node. */
function selectedPartitions() {
  const partitionOf = state.revision.partitionOf[state.shown];
  return new Set([...selection()].map((index) => partitionOf[index]));
}

/** Marks the selected partitions and scrolls to one. The tab is drawn again only if it lists none. */
export function showSelectedPartitions(render) {
  const selected = selectedPartitions();
  const marked = () => byId("results").querySelector("[aria-current=true]");
  for (const item of byId("results").querySelectorAll("[data-partition]")) {
    item.ariaCurrent = String(selected.has(Number(item.dataset.partition)));
  }
  if (selected.size && !marked()) render();
  marked()?.scrollIntoView({ block: "nearest" });
}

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
  const selected = selectedPartitions();
  const items = places.slice(0, shown).map((at) => item(at, selected.has(at)));
  if (places.length <= shown) return items;
  const onclick = () => {
    pageSizes.set(method, shown * GROWTH);
    render();
  };
  const label = `Show more of the other ${number(places.length - shown)}`;
  items.push(element("button.more", { onclick, "data-key": `more ${method}` }, label));
  // A selected partition beyond this page is listed after the button.
  const first = places.findIndex((at) => selected.has(at));
  return first < shown ? items : [...items, item(places[first], true)];
}

function item(at, isSelected) {
  const { backend, subgraph, nodes, inputs, outputs } = state.revision.partitions[at];
  const tensors = (label, names) => names.length > 0 && longList("span.muted", `${label} `, names);
  return element(
    "button.item",
    {
      "data-key": `partition ${at}`,
      "data-partition": at,
      "aria-current": String(isSelected),
      onclick: () => selectAndReveal(subgraph, nodes),
    },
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
