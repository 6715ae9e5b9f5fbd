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

/**
 * The topics are revision, saved, status, subgraph and selection; replace, just before another
 * document takes the page's place; reveal and find, whose detail is node indices; and line, whose
 * detail is a line number.
 */
export function on(names, listener) {
  for (const name of names.split(" ")) {
    topics.addEventListener(name, (event) => listener(event.detail));
  }
}

export const announce = (name, detail) => topics.dispatchEvent(new CustomEvent(name, { detail }));

export const subgraph = () => state.model.subgraphs[state.shown];
export const selection = () => state.selections[state.shown];

/** Returns the selected nodes as places, `[subgraph, index]`, in the model's order. */
export const selectedPlaces = () =>
  [...selection()].sort((a, b) => a - b).map((index) => [state.shown, index]);
export const nodeIn = ([owner, index]) => state.model.subgraphs[owner].nodes[index];

/** Returns true if rules for these nodes' names can be written, and would cover no other node. */
export function canSingleOut(places) {
  const chosen = places.map(nodeIn);
  const names = new Set(chosen.map(({ name }) => name));
  const covered = state.model.subgraphs
    .filter(({ assignable }) => assignable)
    .flatMap(({ nodes }) => nodes.filter(({ name }) => names.has(name)));
  return covered.length === chosen.length && !chosen.some(({ unwritable }) => unwritable);
}

/** Returns the node's backend, or null in a subgraph that nothing calls. */
export function backendOf(index, subgraphIndex = state.shown) {
  const { partitions, partitionOf } = state.revision;
  return partitions[partitionOf[subgraphIndex][index]]?.backend ?? null;
}

/** Returns the key by which a rule of the active mode names the node. */
export const keyOf = (node) => (state.revision.mode === "opcode" ? node.opcode : node.name);

/** Faults are the errors and warnings among the problems, the gravest first. */
export const faults = () => state.revision.problems.filter(({ severity }) => severity !== "note");
export const faultCount = () => faults().reduce((sum, fault) => sum + fault.stands_for, 0);

export function faultsOf(index) {
  state.revision.faultsByNode ??= faultsByNode();
  return state.revision.faultsByNode[state.shown][index] ?? [];
}

function faultsByNode() {
  const bySubgraph = state.model.subgraphs.map(() => []);
  for (const fault of faults()) {
    for (const [owner, index] of fault.nodes) {
      bySubgraph[owner][index] = [...(bySubgraph[owner][index] ?? []), fault];
    }
  }
  return bySubgraph;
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

/** Selects the nodes and shows them all, however small that makes them. */
export function selectAndReveal(subgraphIndex, indices) {
  showSubgraph(subgraphIndex);
  select(indices);
  announce("reveal", indices);
}

/** Selects the nodes and shows as many as can be read, starting with the first. */
export function selectAndFind(subgraphIndex, indices) {
  showSubgraph(subgraphIndex);
  select(indices);
  announce("find", indices);
}
