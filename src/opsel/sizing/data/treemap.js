// Draws the treemap. Names come from the user's program, so they are only ever set as text.
// A trail is a list of nodes, from a view's root down. The page's address holds the open one.

const HUES = {
  kernels: 210,
  prims: 180,
  runtime: 135,
  delegates: 300,
  models: 42,
  "C library": 8,
  "C++ library": 335,
  application: 262,
  other: null,
};
const LINE = 14;
const LEAST_LABEL_WIDTH = 42;
const LEAST_AREA = 100;
const TITLE_HEIGHT = 18;
const SLIGHT = 0.05;
const MARGIN = 2;
const MOST_SHOWN = 300;
const MOST_CHANGES = 12;

const byId = (id) => document.getElementById(id);
const { baseline, views } = JSON.parse(byId("data").textContent);
const ruler = document.createElement("canvas").getContext("2d");
let open;

const figure = (number) => number.toLocaleString("en-US");
const signed = (number) => `${number > 0 ? "+" : ""}${figure(number)}`;
const percent = (bytes) => `${((100 * bytes) / (open[0].bytes || 1)).toFixed(1)}%`;
const sum = (nodes) => nodes.reduce((total, node) => total + node.bytes, 0);
const growth = (node) => (baseline === null || node.moved ? 0 : node.bytes - (node.old ?? 0));
const query = () => byId("search").value.trim().toLowerCase();
const isMatch = (node) => node.bytes > 0 && node.name.toLowerCase().includes(query());
const holdsMatch = (node) => isMatch(node) || Boolean(node.children?.some(holdsMatch));
const place = (trail) =>
  trail
    .slice(1)
    .map((node) => node.name)
    .join(" › ");

function element(tag, ...content) {
  const made = document.createElement(tag);
  made.append(...content);
  return made;
}

/** Returns an address such as `#0/2/1`: the view, and the position of each box in the one above. */
function address(trail) {
  const boxes = trail.filter((node) => node.children);
  const steps = boxes.slice(1).map((node, depth) => boxes[depth].children.indexOf(node));
  return `#${[views.findIndex(({ root }) => root === trail[0]), ...steps].join("/")}`;
}

function trailAt(hash) {
  const [view, ...steps] = hash.slice(1).split("/").map(Number);
  const trail = [(views[view] ?? views[0]).root];
  for (const step of steps) {
    const node = trail.at(-1).children[step];
    if (node?.children) trail.push(node);
  }
  return trail;
}

function link(trail) {
  return Object.assign(element("a", trail.at(-1).name), { href: address(trail) });
}

/** Yields the trail of each node below `trail` that passes `test`, and of none within those. */
function* below(trail, test) {
  for (const node of trail.at(-1).children ?? []) {
    if (test(node)) yield [...trail, node];
    else yield* below([...trail, node], test);
  }
}

/** Returns the ratio of the sides of the least square tile in a row. */
function worstRatio(row, side, scale) {
  const area = row.reduce((sum, node) => sum + node.bytes * scale, 0);
  const ratios = row.map((node) => (side * side * node.bytes * scale) / (area * area));
  return Math.max(...ratios.map((ratio) => Math.max(ratio, 1 / ratio)));
}

/** Yields each node with its rectangle. A row grows for as long as its tiles get squarer. */
function* squarify(nodes, { x, y, width, height }) {
  const scale = (width * height) / nodes.reduce((sum, node) => sum + node.bytes, 0);
  for (let start = 0, end; start < nodes.length; start = end) {
    const side = Math.min(width, height);
    const ratio = (stop) => worstRatio(nodes.slice(start, stop), side, scale);
    end = start + 1;
    while (end < nodes.length && ratio(end + 1) <= ratio(end)) end += 1;
    const row = nodes.slice(start, end);
    const thickness = row.reduce((sum, node) => sum + node.bytes * scale, 0) / side;
    const isColumn = width >= height;
    let offset = 0;
    for (const node of row) {
      const length = (node.bytes * scale) / thickness;
      yield isColumn
        ? [node, { x, y: y + offset, width: thickness, height: length }]
        : [node, { x: x + offset, y, width: length, height: thickness }];
      offset += length;
    }
    if (isColumn) [x, width] = [x + thickness, width - thickness];
    else [y, height] = [y + thickness, height - thickness];
  }
}

/** Breaks a name into lines that fit: after `::`, `_` or a space, or else wherever it must. */
function wrapped(name, fits) {
  const lines = [""];
  for (const word of name.slice(0, 120).split(/(?<=::|[^_]_| )|(?=\.)/)) {
    if (lines.at(-1) && !fits(word.trimEnd())) lines.push("");
    for (const part of fits(word.trimEnd()) ? [word] : word) {
      if (fits((lines.at(-1) + part).trimEnd())) lines[lines.length - 1] += part;
      else lines.push(part);
    }
  }
  return lines;
}

/** Returns a tile's text. A namespace goes first, and the name's end last. No figure is cut. */
function label(node, box, isOpen) {
  const height = isOpen ? 1 : Math.floor((box.height - 2) / LINE);
  if (height < 1 || box.width < LEAST_LABEL_WIDTH) return "";
  ruler.font = `${isOpen ? 600 : 400} 11px system-ui, sans-serif`;
  const fits = (text) => ruler.measureText(text).width <= box.width - 7;
  const bytes = figure(node.bytes);
  const amounts = growth(node) ? [`${bytes} (${signed(growth(node))})`, bytes] : [bytes];
  const parts = node.name.startsWith("(") ? [node.name] : node.name.split("::");
  // `Method::init` needs its class, and `native::add_out` does not need its namespace.
  const names = [parts.slice(/^[A-Z]/.test(parts.at(-2)) ? -2 : -1).join("::"), parts.at(-1)];
  const inOneLine = amounts.flatMap((amount) => names.map((name) => `${name}  ${amount}`));
  if (height === 1 && inOneLine.some(fits)) return inOneLine.find(fits);
  const amount = height > 1 ? amounts.filter(fits).slice(0, 1) : [];
  const room = height - amount.length;
  const [long, short] = names.map((name) => wrapped(name, fits));
  const lines = long.length <= room ? long : short.slice(0, room);
  if (short.length > room) {
    let rest = short.slice(room - 1).join("");
    while (rest && !fits(`${rest}…`)) rest = rest.slice(0, -1);
    lines[room - 1] = `${rest}…`;
  }
  return [...lines, ...amount].map((line) => line.trimEnd()).join("\n");
}

function description(trail) {
  const node = trail.at(-1);
  const change = growth(node) ? `, ${signed(growth(node))} since the baseline` : "";
  const moved = node.moved ? ", moved here since the baseline" : "";
  const amount = `${figure(node.bytes)} bytes, ${percent(node.bytes)} of the total`;
  return `${place(trail)}: ${amount}${change}${moved}`;
}

function paint(tile, trail) {
  const node = trail.at(-1);
  const group = trail[1].children ? HUES[trail[1].name] : 40 + 57 * trail[0].children.indexOf(node);
  const hue = baseline === null ? group : null;
  if (growth(node)) {
    tile.classList.add(growth(node) > 0 ? "grew" : "shrank");
    tile.classList.toggle("slight", Math.abs(growth(node)) < SLIGHT * node.bytes);
  } else {
    const lightness = (hue === null ? 74 : 66) + 8 * (node.children ? trail.length - 2 : 2);
    tile.style.cssText += `--hue:${hue ?? 0};--saturation:${hue ? 55 : 0}%;--lightness:${lightness}%`;
  }
}

function makeTile(trail, box, isOpen) {
  const node = trail.at(-1);
  const text = label(node, box, isOpen);
  const tile = text ? element("div", text) : element("div");
  tile.title = description(trail);
  tile.className = isOpen ? "tile open" : "tile";
  const hidden = node.rest ?? (isOpen ? [] : (node.children ?? []));
  tile.classList.toggle("found", query() !== "" && !node.rest && isMatch(node));
  tile.classList.toggle("holds", query() !== "" && hidden.some(holdsMatch));
  tile.style.cssText = `left:${box.x}px;top:${box.y}px;width:${box.width}px;height:${box.height}px`;
  paint(tile, trail);
  tile.addEventListener("mouseenter", () => (byId("status").textContent = tile.title));
  tile.addEventListener("click", () => (location.hash = address(trail)));
  return tile;
}

/** Returns the children that have bytes, with those that are too small to see as one. */
function drawn(node, area) {
  const least = (LEAST_AREA * node.bytes) / (area.width * area.height);
  const children = node.children.filter((child) => child.bytes);
  const small = children.findIndex((child) => child.bytes < least);
  const rest = small < 0 || small === children.length - 1 ? [] : children.splice(small);
  const old = sum(rest) - rest.reduce((total, child) => total + growth(child), 0);
  const joined = { name: `(${figure(rest.length)} smaller)`, bytes: sum(rest), old, rest };
  return rest.length ? [...children, joined] : children;
}

function* tiles(trail, area) {
  for (const [node, box] of squarify(drawn(trail.at(-1), area), area)) {
    if (!(box.width >= 1 && box.height >= 1)) continue;
    const isOpen = Boolean(node.children) && box.width > 110 && box.height > 3 * TITLE_HEIGHT;
    yield makeTile([...trail, node], box, isOpen);
    if (isOpen) {
      yield* tiles([...trail, node], {
        x: box.x + MARGIN,
        y: box.y + TITLE_HEIGHT,
        width: box.width - 2 * MARGIN,
        height: box.height - TITLE_HEIGHT - MARGIN,
      });
    }
  }
}

function drawMap() {
  const map = byId("map");
  map.replaceChildren(
    ...tiles(open, { x: 0, y: 0, width: map.clientWidth, height: map.clientHeight }),
  );
}

/** Fills a table with a row for each trail. `columns` has each heading, with its cell's function. */
function fillTable(id, title, trails, columns, most = MOST_SHOWN) {
  const rows = trails.slice(0, most).map((trail) => {
    const isHere = trail.length === open.length + 1 && trail.at(-2) === open.at(-1);
    const name = element("td", isHere && !trail.at(-1).children ? trail.at(-1).name : link(trail));
    if (!isHere) name.append(element("small", place(trail.slice(0, -1))));
    const cells = Object.values(columns).map((cell) => element("td", cell(trail.at(-1))));
    return element("tr", name, ...cells);
  });
  const headings = [title, ...Object.keys(columns)].map((text) => element("th", text));
  const parts = [element("thead", element("tr", ...headings)), element("tbody", ...rows)];
  if (trails.length > most) {
    const more = element("button", `Show more of the ${figure(trails.length)}`);
    more.addEventListener("click", () => fillTable(id, title, trails, columns, most + MOST_SHOWN));
    parts.push(element("tfoot", element("tr", element("td", more))));
  }
  byId(id).replaceChildren(...(rows.length ? parts : []));
}

function drawLists() {
  const bytes = (node) => figure(node.bytes);
  const change = (node) => (node.moved ? "moved" : growth(node) ? signed(growth(node)) : "");
  const columns = { bytes, ...(baseline !== null && { change }) };
  columns["of the total"] = (node) => percent(node.bytes);
  const largestFirst = (trails, measure) =>
    [...trails].sort((a, b) => Math.abs(measure(b.at(-1))) - Math.abs(measure(a.at(-1))));

  const matches = largestFirst(query() ? below([open[0]], isMatch) : [], (node) => node.bytes);
  const count = `${figure(matches.length)} ${matches.length === 1 ? "match" : "matches"}`;
  byId("count").value = query() && `${count}, ${figure(sum(matches.map((t) => t.at(-1))))} bytes`;
  fillTable("matches", "matches", matches, columns);

  const changed = below(open, (node) => !node.children && growth(node));
  fillTable(
    "changes",
    "what changed",
    largestFirst(changed, growth),
    { bytes, change },
    MOST_CHANGES,
  );
  const contents = open.at(-1).children.map((node) => [...open, node]);
  fillTable("contents", "in this box", contents, columns);
}

function draw() {
  open = trailAt(location.hash);
  const here = open.at(-1);
  const view = views.find(({ root }) => root === open[0]);
  document.title = `opsel size: ${view.root.name}`;
  byId("view").selectedIndex = views.indexOf(view);
  byId("view").title = view.file;
  const above = open.slice(0, -1).flatMap((_, depth) => [link(open.slice(0, depth + 1)), " › "]);
  const change = baseline === null ? "" : ` (${signed(growth(here))})`;
  const total = `, ${figure(here.bytes)} bytes${change}`;
  byId("path").replaceChildren(...above, element("b", here.name), total);
  byId("status").textContent = "Click a box to open it. Escape goes up.";
  byId("notes").replaceChildren(
    ...view.advice.map(({ finding, fix }) => element("p", element("b", finding), ` ${fix}`)),
    ...view.caveats.map((text) => element("p", text)),
  );
  drawLists();
  drawMap();
}

byId("legend").hidden = baseline === null;
byId("baseline").textContent = baseline;
byId("view").append(...views.map(({ root }) => element("option", root.name)));
byId("view").addEventListener("change", (event) => (location.hash = event.target.selectedIndex));
byId("search").addEventListener("input", draw);
document.addEventListener("keydown", ({ key, target }) => {
  const clearsSearch = target === byId("search") && query();
  if (key === "Escape" && !clearsSearch && open.length > 1)
    location.hash = address(open.slice(0, -1));
});
addEventListener("hashchange", draw);
new ResizeObserver(drawMap).observe(byId("map"));
draw();
