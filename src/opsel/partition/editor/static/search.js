// Finds the nodes that the filter's text means.

import { shortOperator } from "./names.js";
import { backendOf, state } from "./state.js";

/**
 * Returns `listed`, the nodes of a subgraph that hold every word, and `best`, those of them that
 * Enter selects. The best come first. `isExact` is false if their operator only contains the words.
 *
 * `CAST` and `cast` prefer the operator to a node named `Cast`. `conv` prefers the convolutions to
 * an ADD named `expanded_conv/add`. `input_0` finds the nodes that read that tensor.
 */
export function search(text, subgraphIndex) {
  const subgraph = state.model.subgraphs[subgraphIndex];
  const { nodes } = subgraph;
  const query = text.trim().toLowerCase();
  if (!query) return { listed: [...nodes.keys()], best: [] };
  subgraph.spellings ??= spellingsIn(subgraph);
  const { spellings } = subgraph;
  const backend = (index) => (backendOf(index, subgraphIndex) ?? "").toLowerCase();
  const words = query.split(/\s+/);
  // A backend matches from the start of a word, or "le" would find all that is portable.
  const holds = (index, word) =>
    spellings[index].text.includes(word) || `_${backend(index)}`.includes(`_${word}`);
  const spells = (kind) => (index) => spellings[index][kind].includes(query);
  const [isOperator, hasTensor] = [spells("operators"), spells("tensors")];
  const found = [...nodes.keys()].filter(
    (index) => words.every((word) => holds(index, word)) || isOperator(index) || hasTensor(index),
  );
  const inOperator = (index) => words.every((word) => spellings[index].operator.includes(word));
  const strongestFirst = [
    (index) => nodes[index].name === text,
    isOperator,
    spells("names"),
    (index) => backend(index) === query,
    hasTensor,
    inOperator,
  ];
  const isBest = strongestFirst.find((test) => found.some(test));
  if (!isBest) return { listed: found, best: [] };
  const best = found.filter(isBest);
  const listed = [...best, ...found.filter((index) => !isBest(index))];
  return { listed, best, isExact: isBest !== inOperator };
}

/** Returns each node's searchable words, in lower case. */
function spellingsIn({ nodes, tensors }) {
  const nodeNames = new Set(nodes.map(({ name }) => name));
  return nodes.map((node) => {
    const name = node.name.toLowerCase();
    const operator = `${node.operator} ${node.opcode}`.toLowerCase();
    const functional = state.model.functionalNames[node.opcode] ?? [];
    return {
      operator,
      text: `${operator} ${name}`,
      names: [name, name.slice(name.lastIndexOf("/") + 1)],
      operators: [node.operator, node.opcode, ...functional]
        .map((full) => full.toLowerCase())
        .flatMap((full) => [full, shortOperator(full)])
        .flatMap((word) => [word, word.split(".")[0]]),
      // These are inputs, constants and later outputs. With several methods, each has a prefix.
      tensors: [...node.inputs, ...node.outputs]
        .map((index) => tensors[index].name)
        .filter((tensor) => !nodeNames.has(tensor))
        .map((tensor) => tensor.toLowerCase())
        .flatMap((tensor) => [tensor, tensor.slice(tensor.lastIndexOf("/") + 1)]),
    };
  });
}
