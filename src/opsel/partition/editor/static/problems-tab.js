// The problems, each with a way to its line and its nodes, and a way to mend it.

import { once } from "./clicks.js";
import { counted, element, note } from "./dom.js";
import { edit } from "./history.js";
import { longName } from "./names.js";
import { announce, selectAndFind, selectedPlaces, state } from "./state.js";

export function problemsTab() {
  const items = state.revision.problems.map(item);
  if (state.revision.needsRepair) {
    const text = element(
      "span.grow",
      {},
      "ONE would misread this file. An edit or a save asks to mend it.",
    );
    const mend = element("button", { onclick: once(() => edit("repair")) }, "Mend now");
    items.unshift(element("div.item", {}, element("span.row", {}, text, mend)));
  }
  return items.length ? items : [note("No problems.")];
}

function item(problem, at) {
  const { severity, message, line, nodes } = problem;
  const link = (label, onclick) =>
    element("button.link", { "data-key": `${label} of problem ${at}`, onclick }, label);
  const heading = element(
    "span.row",
    {},
    element(`span.tag.${severity}`, {}, severity),
    line && link(`line ${line}`, () => announce("line", line)),
    nodes.length > 0 && link(counted(nodes.length, "node"), () => showNodes(nodes)),
  );
  return element("div.item", {}, heading, message, ...remedies(problem));
}

/** A selection holds nodes of one subgraph. The one on view is preferred. */
function showNodes(nodes) {
  const [owner] = nodes.find(([subgraph]) => subgraph === state.shown) ?? nodes[0];
  const indices = nodes.filter(([subgraph]) => subgraph === owner).map(([, index]) => index);
  selectAndFind(owner, indices);
}

/** Selects the operator's nodes first, so that the user sees what moves. */
function useLibrary(operator, backend, nodes) {
  if (nodes.length) showNodes(nodes);
  edit("useLibrary", { operator, backend, selected: nodes.length ? selectedPlaces() : [] });
}

function remedies({ kind, line, nodes, key, backend, operator, suggestions }) {
  const button = (label, onclick) =>
    element("button", { onclick: once(onclick) }, longName("span", label));
  const correct = (name) => edit("correctRule", { line, key, name });
  const buttons = [];
  for (const name of suggestions) {
    if (operator !== null)
      buttons.push(button(`Take it from ${name}`, () => useLibrary(operator, name, nodes)));
    else if (key !== null) buttons.push(button(`Change to ${name}`, () => correct(name)));
    else if (!state.revision.backends.includes(name)) {
      buttons.push(button(`Rename to ${name}`, () => edit("renameBackend", { backend, name })));
    }
  }
  if (key !== null)
    buttons.push(button("Remove the rule", () => edit("removeRule", { line, key })));
  return [
    kind === "unmatched-rule" && key !== null && correction(line, key, correct),
    buttons.length > 0 && element("div.remedies", {}, ...buttons),
  ];
}

function correction(line, key, correct) {
  const field = element("input.grow", {
    value: key,
    required: true,
    spellcheck: "false",
    "aria-label": `Key of the rule on line ${line}`,
    "data-key": `key ${key}`,
  });
  const onsubmit = (event) => {
    event.preventDefault();
    correct(field.value.trim());
  };
  // The second click would submit the form of the next problem.
  const onclick = (event) => event.detail > 1 && event.preventDefault();
  return element("form.remedies", { onsubmit }, field, element("button", { onclick }, "Correct"));
}
