// Asks before an edit moves a node that is not selected, or changes a line that it does not name.

import { ask } from "./dialogs.js";
import { counted, element } from "./dom.js";
import { moveListing, sideEffectListing } from "./listings.js";
import { canSingleOut, state } from "./state.js";

const movedNodes = ({ moves }) => moves.flatMap(({ nodes }) => nodes);
const capitalised = (text) => text[0].toUpperCase() + text.slice(1);

/**
 * `answer` is the server's answer to the request `edit`. Resolves to `{ agreed }`, or to
 * `{ instead }` with the fields that turn the request into the edit that the user chose instead.
 */
export function consent(answer, edit) {
  const rules = answer.sideEffects.filter(({ mend }) => !mend);
  if (edit.action === "removeBackend" && rules.length) return askAboutRules(answer, edit, rules);
  const harmless = !answer.moves.length && !answer.sideEffects.length && !answer.recoding;
  return harmless ? { agreed: true } : askAboutEdit(answer, edit);
}

async function askAboutEdit(answer, edit) {
  const moved = movedNodes(answer).length;
  const byName = moved > 0 && alternativeByName(edit);
  const choice = await ask({
    title: titleOf(answer, edit),
    text: byName ? byName.text : "This edit cannot be made without it.",
    details: listingsOf(answer),
    answers: {
      ...(byName && { byName: byName.label }),
      agree: moved ? `Move ${counted(moved, "node")}` : "Change it",
    },
  });
  if (choice === "byName") return { instead: { action: "switchToNames" } };
  return { agreed: Boolean(choice) };
}

/** Returns a title such as "Move 2 other nodes and change 1 other line too?". */
function titleOf(answer, { action, selected }) {
  const [nodes, lines] = [movedNodes(answer).length, answer.sideEffects.length];
  const node = selected ? "other node" : "node";
  const kind = answer.sideEffects.some(({ mend }) => mend) ? "line" : "rule";
  const line = action === "repair" ? kind : `other ${kind}`;
  const parts = [
    nodes && `move ${counted(nodes, node)}`,
    lines && `change ${counted(lines, line)}`,
  ];
  const title = parts.filter(Boolean).join(" and ") || "write the file as UTF-8";
  const too = action !== "repair" && (selected || !nodes) ? " too" : "";
  return `${capitalised(title)}${too}?`;
}

/** Returns the answer that spares the other nodes by writing rules for names, if there is one. */
function alternativeByName({ action, selected }) {
  if (state.revision.mode !== "opcode") return null;
  const how = "writes a rule for each assigned node's name, and switches the file to those rules.";
  const limit = state.model.format === "pte" ? " `opsel generate` refuses such rules." : "";
  const offer = (why, label) => ({ label, text: `${why} “${label}” ${how}${limit}` });
  if (action === "setMode") {
    return offer("Opcode rules have no effect in that mode.", "Keep them where they are");
  }
  const isPossible = action === "assign" && canSingleOut(selected);
  return isPossible && offer("A rule covers every node of its opcode.", "Only the selected");
}

/** Asks what becomes of a backend's rules, including the inactive and the unmatched ones. */
async function askAboutRules(answer, { backend }, rules) {
  const count = counted(rules.length, "rule");
  const { backends, default: fallback } = answer.revision;
  const options = backends.map((name) => element("option", { selected: name === fallback }, name));
  const heir = element("select.grow", {}, ...options);
  const choice = await ask({
    title: `Remove ${backend} and its ${count}?`,
    text: "You can move the rules to another backend instead. Deleting them does this:",
    details: [...listingsOf(answer), element("label.row", {}, "Move to", heir)],
    answers: { delete: `Delete ${count}`, move: `Move ${count}` },
  });
  if (choice !== "move") return { agreed: Boolean(choice) };
  // The user has just seen these nodes and chosen their backend, so they count as selected.
  return { instead: { heir: backends[heir.selectedIndex], selected: movedNodes(answer) } };
}

function listingsOf({ moves, sideEffects, recoding, revision }) {
  const known = new Set(state.revision.problems.map(({ message }) => message));
  const errors = revision.problems.filter(
    ({ severity, message }) => severity === "error" && !known.has(message),
  );
  const causes = `This causes ${counted(errors.length, "new error")}: ${errors[0]?.message}`;
  return [
    ...moveListing(moves),
    ...sideEffectListing(sideEffects),
    recoding && element("p", {}, "ONE reads only UTF-8 with no byte-order mark, so that is used."),
    errors.length > 0 && element("p.removed", {}, causes),
  ].filter(Boolean);
}
