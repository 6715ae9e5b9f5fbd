// What every panel shows. A panel changes it through a function, and hears of changes by topic.

export const state = {
  model: null,
  /** The document, and all that the server worked out from it. */
  revision: null,
  /** The index of the subgraph on view. */
  shown: 0,
  /** A set of node indices for each subgraph, so that a selection survives a change of view. */
  selections: [],
};

const topics = new EventTarget();

/** Topics: revision, saved, subgraph, selection, and reveal, whose detail is node indices. */
export function on(names, listener) {
  for (const name of names.split(" ")) {
    topics.addEventListener(name, (event) => listener(event.detail));
  }
}

export const announce = (name, detail) => topics.dispatchEvent(new CustomEvent(name, { detail }));

export const subgraph = () => state.model.subgraphs[state.shown];
export const selection = () => state.selections[state.shown];

/** Null for a node in a subgraph that nothing calls. */
export function backendOf(index) {
  const { partitions, partitionOf } = state.revision;
  return partitions[partitionOf[state.shown][index]]?.backend ?? null;
}

export const hasRule = (index) => Boolean(state.revision.ruled[state.shown]?.[index]);

export function showSubgraph(index) {
  if (index === state.shown) return;
  state.shown = index;
  announce("subgraph");
}

export function select(indices) {
  state.selections[state.shown] = new Set(indices);
  announce("selection");
}

export function toggle(index) {
  if (!selection().delete(index)) selection().add(index);
  announce("selection");
}

export function nodesOfSelectedOpcodes() {
  const { nodes } = subgraph();
  const opcodes = new Set([...selection()].map((index) => nodes[index].opcode));
  return [...nodes.keys()].filter((index) => opcodes.has(nodes[index].opcode));
}

export const selectSameOpcode = () => select(nodesOfSelectedOpcodes());

export function selectAndReveal(subgraphIndex, indices) {
  showSubgraph(subgraphIndex);
  select(indices);
  announce("reveal", indices);
}
