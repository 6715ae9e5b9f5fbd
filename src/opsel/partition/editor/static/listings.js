// Lines of the file, as a question shows them.

import { element, number } from "./dom.js";

const MOST_SIDE_EFFECTS = 200;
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
  const rows = effects
    .slice(0, MOST_SIDE_EFFECTS)
    .map(({ line, text, remark }) =>
      element("div", {}, text, element("span.muted", {}, `  line ${line}, ${remark}`)),
    );
  const rest = effects.length - rows.length;
  if (rest) rows.push(element("div.muted", {}, `… and ${number(rest)} more`));
  return listing(rows);
}
