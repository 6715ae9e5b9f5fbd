// The file's text, with line numbers.

import { byId, element } from "./dom.js";
import { state } from "./state.js";

/** The numbers are one column and the text another: an element for each line would be slow. */
export function fileTab() {
  const lines = state.revision.text.split(/\r\n|\r|\n/);
  if (!lines.at(-1)) lines.pop();
  const numbers = lines.map((_line, at) => at + 1).join("\n");
  const gutter = element("pre.muted", { id: "line-numbers", "aria-hidden": "true" }, numbers);
  const text = element("pre", { id: "file-text" }, lines.join("\n"));
  return [element("div", { id: "file" }, gutter, text)];
}

/** Highlights a line of the open File tab, and scrolls to it. */
export function pointAtLine(line) {
  const highlight = element("div", { id: "line-pointed-at", "--line-number": line });
  byId("file").append(highlight);
  highlight.scrollIntoView({ block: "center" });
  byId("results").focus();
}
