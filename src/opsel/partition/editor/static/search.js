// Finds the nodes that the filter's text means.

import { shortOperator } from "./names.js";
import { backendOf, state } from "./state.js";

/**
 * Returns the nodes of a subgraph that hold every word, and those of them that the text names
 * exactly. The exact ones come first.
 */
export function search(text, subgraphIndex) {
  const { nodes } = state.model.subgraphs[subgraphIndex];
  const query = text.trim().toLowerCase();
  if (!query) return { listed: [...nodes.keys()], exact: [] };
  const backend = (index) => (backendOf(index, subgraphIndex) ?? "").toLowerCase();
  const words = query.split(/\s+/);
  // A backend matches from the start of a word, or "le" would find all that is portable.
  const holds = (index, word) =>
    spellings(nodes[index]).text.includes(word) || `_${backend(index)}`.includes(`_${word}`);
  const found = [...nodes.keys()].filter((index) => words.every((word) => holds(index, word)));
  const strongestFirst = [
    (index) => nodes[index].name === text,
    (index) => spellings(nodes[index]).names.includes(query),
    (index) => spellings(nodes[index]).operators.includes(query),
    (index) => backend(index) === query,
  ];
  const isExact = strongestFirst.find((test) => found.some(test));
  if (!isExact) return { listed: found, exact: [] };
  const exact = found.filter(isExact);
  return { listed: [...exact, ...found.filter((index) => !isExact(index))], exact };
}

/** The search runs again after every edit, so each node keeps its spellings. */
function spellings(node) {
  if (!node.spellings) {
    const [name, operator, opcode] = [node.name, node.operator, node.opcode].map((word) =>
      word.toLowerCase(),
    );
    const short = shortOperator(operator);
    node.spellings = {
      text: `${operator} ${opcode} ${name}`,
      names: [name, name.slice(name.lastIndexOf("/") + 1)],
      operators: [operator, opcode, short, operator.split(".")[0], short.split(".")[0]],
    };
  }
  return node.spellings;
}
