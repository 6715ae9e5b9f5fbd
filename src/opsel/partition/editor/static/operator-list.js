// The filterable list of nodes. Only the rows in view exist, so its length costs nothing.

import { chip } from "./colours.js";
import { byId, counted, element, number, withCommand } from "./dom.js";
import { longName, shortOperator } from "./names.js";
import { search } from "./search.js";
import {
  announce,
  backendOf,
  faultsOf,
  hasRule,
  on,
  select,
  selectAndFind,
  selection,
  selectSameOpcode,
  state,
  subgraph,
  toggle,
} from "./state.js";

const ROW_HEIGHT = 42;
const list = byId("list");
/** The indices of the nodes that pass the filter. `cursor` and `anchor` are places in it. */
let listed = [];
/** The nodes that match the filter best. They lead the list. */
let best = [];
let cursor = -1;
/** If an edit took the current row out of the list, the place of the row that followed it. */
let gap = null;
/** The node of the current row. It is remembered while the filter hides it. */
let currentNode;
let anchor = 0;
let selectingHere = false;
let pressedOnRow = false;
let spaceIsDown = false;

export function startOperatorList() {
  on("subgraph", restart);
  on("revision", applyFilter);
  on("selection", followSelection);
  byId("filter").oninput = followFilter;
  byId("filter").onkeydown = leaveFilter;
  byId("select-listed").onclick = selectListed;
  list.onscroll = render;
  list.onpointerdown = press;
  list.ondblclick = (event) => pressedOnRow && !withCommand(event) && selectSameOpcode();
  list.onkeydown = navigate;
  list.onkeyup = toggleOnSpace;
  list.onblur = () => {
    spaceIsDown = false;
  };
  new ResizeObserver(render).observe(list);
  restart();
}

export const selectListed = () => select(listed);

function restart() {
  currentNode = undefined;
  followFilter();
}

function followFilter() {
  cursor = -1;
  gap = null;
  list.scrollTop = 0;
  applyFilter();
  anchor = Math.max(cursor, 0);
  if (cursor < 0 || best.length) return;
  list.scrollTop = (cursor + 0.5) * ROW_HEIGHT - list.clientHeight / 2;
  render();
}

function applyFilter() {
  const text = byId("filter").value;
  const earlier = listed;
  const found = search(text, state.shown);
  ({ listed, best } = found);
  keepCursor(earlier);
  byId("list-count").textContent = countOfMatches(text.trim(), found.isExact);
  byId("select-listed").textContent = text.trim() ? "Select these" : "Select all";
  byId("select-listed").disabled = !listed.length;
  byId("rows").style.height = `${listed.length * ROW_HEIGHT}px`;
  render();
}

/** Keeps the cursor on its node, or else where that node stood among the `earlier` rows. */
function keepCursor(earlier) {
  const place = listed.indexOf(currentNode);
  if (place >= 0 || cursor < 0) {
    [cursor, gap] = [place, null];
    return;
  }
  const remaining = new Set(listed);
  const next = earlier.slice(gap ?? cursor).find((index) => remaining.has(index));
  gap = next === undefined ? listed.length : listed.indexOf(next);
  cursor = anchor = Math.min(gap, listed.length - 1);
}

function countOfMatches(text, isExact) {
  const total = counted(subgraph().nodes.length, "node");
  if (!text) return total;
  if (!listed.length && bestMatch()) return "None here; Enter finds it";
  const rest = listed.length - best.length;
  const how = isExact ? "exact" : "by operator";
  if (best.length && rest) return `${number(best.length)} ${how}, ${number(rest)} more`;
  return `${number(listed.length)} of ${total}`;
}

/** An exact match wins over a part of a name, and the subgraph on view over the others. */
function bestMatch() {
  const results = [state.shown, ...state.model.subgraphs.keys()].map((owner) => ({
    owner,
    ...search(byId("filter").value, owner),
  }));
  const match =
    results.find(({ isExact }) => isExact) ?? results.find(({ listed }) => listed.length);
  return match && { owner: match.owner, indices: match.best.length ? match.best : match.listed };
}

function render() {
  const first = Math.floor(list.scrollTop / ROW_HEIGHT);
  const inView = listed.slice(first, first + Math.ceil(list.clientHeight / ROW_HEIGHT) + 1);
  byId("rows").replaceChildren(...inView.map((index, at) => row(index, first + at)));
  markRows();
}

/** Updates the rows in place, because one that is replaced between clicks gets no double-click. */
function markRows() {
  for (const option of byId("rows").children) {
    const place = option.ariaPosInSet - 1;
    option.ariaSelected = String(selection().has(listed[place]));
    option.classList.toggle("cursor", place === Math.max(cursor, 0));
  }
  list.setAttribute("aria-activedescendant", cursor < 0 ? "" : `node-${listed[cursor]}`);
}

function row(index, place) {
  const { operator, name } = subgraph().nodes[index];
  const attributes = {
    id: `node-${index}`,
    role: "option",
    "aria-posinset": place + 1,
    "aria-setsize": listed.length,
  };
  const label = longName("div.grow", shortOperator(operator), { title: operator });
  const made = element(
    "div.operator",
    attributes,
    element("div.row", {}, label, faultMark(faultsOf(index))),
    element(
      "div.row",
      {},
      longName("div.muted.grow", name),
      chip(backendOf(index), hasRule(index)),
    ),
  );
  Object.assign(made.style, { top: `${place * ROW_HEIGHT}px`, height: `${ROW_HEIGHT}px` });
  return made;
}

function faultMark(faults) {
  if (!faults.length) return null;
  const title = faults.map(({ message }) => message).join("\n");
  const attributes = { title, role: "img", "aria-label": "Has a problem" };
  return element(`span.fault.${faults[0].severity}`, attributes, "!");
}

function scrollToCursor() {
  const top = cursor * ROW_HEIGHT;
  const before = list.scrollTop;
  list.scrollTop = Math.min(Math.max(before, top + ROW_HEIGHT - list.clientHeight), top);
  if (list.scrollTop !== before) render();
}

/** A selection made elsewhere brings one of its rows into view. */
function followSelection() {
  if (!selectingHere && selection().size && !selection().has(listed[cursor])) {
    const place = listed.findIndex((index) => selection().has(index));
    currentNode = listed[place] ?? [...selection()][0];
    if (place >= 0) {
      cursor = anchor = place;
      gap = null;
      scrollToCursor();
    }
  }
  markRows();
}

function moveTo(place, how) {
  cursor = Math.min(Math.max(place, 0), listed.length - 1);
  currentNode = listed[cursor];
  gap = null;
  if (how !== "extend") anchor = cursor;
  scrollToCursor();
  selectingHere = true;
  if (how === "toggle") toggle(listed[cursor]);
  else if (how === "move") markRows();
  else select(listed.slice(Math.min(anchor, cursor), Math.max(anchor, cursor) + 1));
  selectingHere = false;
  announce("reveal", [listed[cursor]]);
}

const placeOf = (event) =>
  Math.floor((event.clientY - byId("rows").getBoundingClientRect().top) / ROW_HEIGHT);

function press(event) {
  pressedOnRow = event.button === 0 && Boolean(event.target.closest(".operator"));
  if (!pressedOnRow) return;
  list.setPointerCapture(event.pointerId);
  list.focus();
  moveTo(placeOf(event), withCommand(event) ? "toggle" : event.shiftKey ? "extend" : "select");
  if (withCommand(event)) return;
  list.onpointermove = (moved) => placeOf(moved) !== cursor && moveTo(placeOf(moved), "extend");
  list.onlostpointercapture = () => (list.onpointermove = null);
}

function navigate(event) {
  const page = Math.floor(list.clientHeight / ROW_HEIGHT);
  const steps = {
    ArrowUp: -1,
    ArrowDown: 1,
    PageUp: -page,
    PageDown: page,
    Home: -Infinity,
    End: Infinity,
  };
  if (!listed.length || !(event.key in steps || event.key === " ")) return;
  event.preventDefault();
  if (event.key === " ") {
    spaceIsDown = true;
  } else {
    const how = event.shiftKey ? "extend" : withCommand(event) ? "move" : "select";
    const step = steps[event.key];
    // From a gap, one step down is the row that now stands in its place.
    moveTo(gap === null ? cursor + step : gap + step - Number(step > 0), how);
  }
}

/** Space acts on release. A Space-drag on the graph takes the focus first, and so only pans. */
function toggleOnSpace(event) {
  if (event.key !== " ") return;
  if (spaceIsDown && listed.length) moveTo(cursor, "toggle");
  spaceIsDown = false;
}

function leaveFilter(event) {
  const isSearch = event.key === "Enter" && !event.isComposing && event.target.value.trim();
  const match = isSearch && bestMatch();
  if (match) selectAndFind(match.owner, match.indices);
  else if (event.key === "ArrowDown" && listed.length) moveTo(0, "select");
  else return;
  event.preventDefault();
  list.focus();
}
