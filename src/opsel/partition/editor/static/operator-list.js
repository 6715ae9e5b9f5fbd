// The filterable list of nodes. Only the rows in view exist, so its length costs nothing.

import { chip } from "./colours.js";
import { byId, counted, element, number, withCommand } from "./dom.js";
import {
  announce,
  backendOf,
  hasRule,
  on,
  select,
  selection,
  selectSameOpcode,
  subgraph,
  toggle,
} from "./state.js";

const ROW_HEIGHT = 42;
const list = byId("list");
/** The indices of the nodes that pass the filter. `cursor` and `anchor` are places in it. */
let listed = [];
let cursor = -1;
let anchor = 0;
let selectingHere = false;

export function startOperatorList() {
  on("subgraph", restart);
  on("revision", applyFilter);
  on("selection", followSelection);
  byId("filter").oninput = restart;
  byId("filter").onkeydown = leaveFilter;
  byId("select-listed").onclick = selectListed;
  list.onscroll = render;
  list.onpointerdown = press;
  list.ondblclick = (event) => !withCommand(event) && selectSameOpcode();
  list.onkeydown = navigate;
  new ResizeObserver(render).observe(list);
  restart();
}

export const selectListed = () => select(listed);

function restart() {
  [cursor, anchor, list.scrollTop] = [-1, 0, 0];
  applyFilter();
}

function applyFilter() {
  const { nodes } = subgraph();
  const words = byId("filter").value.toLowerCase().split(/\s+/).filter(Boolean);
  const textOf = (at) =>
    `${nodes[at].operator} ${nodes[at].opcode} ${nodes[at].name} ${backendOf(at)}`.toLowerCase();
  listed = [...nodes.keys()].filter((at) => words.every((word) => textOf(at).includes(word)));
  cursor = Math.min(cursor, listed.length - 1);
  const total = counted(nodes.length, "node");
  byId("list-count").textContent = words.length ? `${number(listed.length)} of ${total}` : total;
  byId("select-listed").textContent = words.length ? "Select these" : "Select all";
  byId("select-listed").disabled = !listed.length;
  byId("rows").style.height = `${listed.length * ROW_HEIGHT}px`;
  render();
}

function render() {
  const first = Math.floor(list.scrollTop / ROW_HEIGHT);
  const inView = listed.slice(first, first + Math.ceil(list.clientHeight / ROW_HEIGHT) + 1);
  byId("rows").replaceChildren(...inView.map((index, at) => row(index, first + at)));
  markRows();
}

/** In place: a row that is replaced between two clicks gets no double-click. */
function markRows() {
  for (const one of byId("rows").children) {
    const place = one.ariaPosInSet - 1;
    one.ariaSelected = String(selection().has(listed[place]));
    one.classList.toggle("cursor", place === Math.max(cursor, 0));
  }
  list.setAttribute("aria-activedescendant", cursor < 0 ? "" : `node-${listed[cursor]}`);
}

function row(index, place) {
  const { operator, name } = subgraph().nodes[index];
  const attributes = {
    id: `node-${index}`,
    role: "option",
    title: `${operator}\n${name}`,
    "aria-posinset": place + 1,
    "aria-setsize": listed.length,
  };
  const text = element(
    "div.grow",
    {},
    element("div.clip", {}, operator),
    element("div.clip.muted", {}, name),
  );
  const made = element(
    "div.operator.row",
    attributes,
    text,
    chip(backendOf(index), hasRule(index)),
  );
  Object.assign(made.style, { top: `${place * ROW_HEIGHT}px`, height: `${ROW_HEIGHT}px` });
  return made;
}

function scrollToCursor() {
  const top = cursor * ROW_HEIGHT;
  const before = list.scrollTop;
  list.scrollTop = Math.min(Math.max(before, top + ROW_HEIGHT - list.clientHeight), top);
  if (list.scrollTop !== before) render();
}

/** A selection made elsewhere brings one of its rows into view. */
function followSelection() {
  if (!selectingHere && !selection().has(listed[cursor])) {
    const place = listed.findIndex((index) => selection().has(index));
    if (place >= 0) {
      cursor = anchor = place;
      scrollToCursor();
    }
  }
  markRows();
}

function moveTo(place, how) {
  cursor = Math.min(Math.max(place, 0), listed.length - 1);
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
  if (event.button !== 0 || !event.target.closest(".operator")) return;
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
  if (event.key !== " ") {
    moveTo(
      cursor + steps[event.key],
      event.shiftKey ? "extend" : withCommand(event) ? "move" : "select",
    );
  } else if (!event.repeat && (event.ctrlKey || !byId("graph").matches(":hover"))) {
    // Over the graph, a plain Space is the start of a pan.
    moveTo(cursor, "toggle");
  }
}

function leaveFilter(event) {
  if (!listed.length || !["Enter", "ArrowDown"].includes(event.key)) return;
  event.preventDefault();
  list.focus();
  if (event.key === "Enter") selectListed();
  else moveTo(0, "select");
}
