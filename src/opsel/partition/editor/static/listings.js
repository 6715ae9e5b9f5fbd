// The lines and the nodes that a question lists. Each function returns a list of elements.

import { counted, element, number, someOf } from "./dom.js";
import { nodeIn } from "./state.js";

const MOST_ROWS = 200;
const MOST_NAMES_IN_A_ROW = 12;
const SIDES = { "-": ".removed", "+": ".added" };

const listing = (rows) => element("div.listing", { tabindex: 0 }, ...rows);

/** Shows the lines of the server's `difference`, and says what its two signs stand for. */
export function differenceListing(lines, onlyInOld, onlyInNew) {
  const key = element(
    "div.row.key",
    {},
    element("span.removed", {}, `- ${onlyInOld}`),
    element("span.added", {}, `+ ${onlyInNew}`),
  );
  return [key, listing(lines.map((line) => element(`div${SIDES[line[0]] ?? ""}`, {}, line)))];
}

/** Shows the lines that an edit would take away or rewrite, each with the server's remark. */
export function sideEffectListing(effects) {
  const row = ({ line, text, remark }) => [text, `  line ${line}, ${remark}`];
  return section(`${counted(effects.length, "line")} would change`, effects, row);
}

/** Shows the nodes that would change backend, in rows such as "2 RELU, npu → cpu: a, b". */
export function moveListing(moves) {
  const total = moves.reduce((sum, { nodes }) => sum + nodes.length, 0);
  return section(`${counted(total, "node")} would move`, moves, (move) => {
    const names = move.nodes.map((place) => nodeIn(place).name);
    const route = `${number(names.length)} ${move.operator}, ${move.source} → ${move.target}`;
    return [`${route}: `, someOf(names, MOST_NAMES_IN_A_ROW)];
  });
}

/** `textsOf` gives an item's main text and its detail. Without items, there is no section. */
function section(title, items, textsOf) {
  if (!items.length) return [];
  const rows = items
    .slice(0, MOST_ROWS)
    .map(textsOf)
    .map(([text, detail]) => element("div", {}, text, element("span.muted", {}, detail)));
  const rest = items.length - rows.length;
  if (rest) rows.push(element("div.muted", {}, `… and ${number(rest)} more`));
  return [element("h3", {}, title), listing(rows)];
}
