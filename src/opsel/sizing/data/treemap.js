// Draws the treemap. Names come from the user's program, so they are only ever set as text.

const HUES = {
  kernels: 210,
  prims: 180,
  runtime: 135,
  delegates: 300,
  models: 42,
  c_library: 8,
  cxx_library: 335,
  application: 262,
};
const TITLE_HEIGHT = 18;
const MARGIN = 2;

const byId = (id) => document.getElementById(id);
const views = JSON.parse(byId("data").textContent);
let view = views[0];
let path = [view.root];

const figure = (number) => number.toLocaleString("en-US");
const share = (bytes) => `${((100 * bytes) / (view.root.bytes || 1)).toFixed(1)}%`;

function element(tag, text) {
  const made = document.createElement(tag);
  made.textContent = text;
  return made;
}

function link(target) {
  const button = element("button", target.at(-1).name);
  button.addEventListener("click", () => show(target));
  return button;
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

function holdsMatch(node, query) {
  const children = node.children ?? [];
  return node.name.toLowerCase().includes(query) || children.some((c) => holdsMatch(c, query));
}

function makeTile(trail, box, isOpen) {
  const node = trail.at(-1);
  const tile = element("div", "");
  if (box.width > 36 && box.height > 15) {
    // A function is told from its neighbours by the end of its name.
    const name = node.children ? node.name : node.name.split("::").slice(-2).join("::");
    tile.textContent = `${name}${isOpen || box.height < 34 ? "  " : "\n"}${figure(node.bytes)}`;
  }
  const names = trail.slice(1).map((step) => step.name);
  tile.title = `${names.join(" › ")}: ${figure(node.bytes)} bytes, ${share(node.bytes)}`;
  tile.className = node.children ? "tile box" : "tile";
  const query = byId("search").value.trim().toLowerCase();
  tile.classList.toggle(
    "found",
    query !== "" && holdsMatch(isOpen ? { name: node.name } : node, query),
  );
  const hue = HUES[trail[1].group];
  tile.style.cssText =
    `left:${box.x}px;top:${box.y}px;width:${box.width}px;height:${box.height}px;` +
    `--depth:${trail.length - 2};--hue:${hue ?? 0};${hue === undefined ? "--saturation:0%" : ""}`;
  tile.addEventListener("mouseenter", () => (byId("status").textContent = tile.title));
  tile.addEventListener("click", () => show(node.children ? trail : trail.slice(0, -1)));
  return tile;
}

function* tiles(trail, area) {
  for (const [node, box] of squarify(trail.at(-1).children, area)) {
    if (!(box.width >= 1 && box.height >= 1)) continue;
    const isOpen = Boolean(node.children) && box.width > 44 && box.height > 2 * TITLE_HEIGHT;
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
    ...tiles(path, { x: 0, y: 0, width: map.clientWidth, height: map.clientHeight }),
  );
}

function tableRow(node) {
  const row = element("tr", "");
  const name = element("td", "");
  name.append(node.children ? link([...path, node]) : node.name);
  row.append(name, element("td", figure(node.bytes)), element("td", share(node.bytes)));
  return row;
}

function show(target) {
  path = target;
  const here = path.at(-1);
  const above = path.slice(0, -1).flatMap((_, depth) => [link(path.slice(0, depth + 1)), " › "]);
  byId("path").replaceChildren(...above, element("b", here.name), `, ${figure(here.bytes)} bytes`);
  byId("rows").replaceChildren(...here.children.map(tableRow));
  byId("status").textContent = "Click a box to open it, and press Escape to go back.";
  drawMap();
}

function showView(chosen) {
  view = chosen;
  document.title = `opsel size: ${view.root.name}`;
  const advice = view.advice.map(({ saving, finding, fix }) => {
    const paragraph = element("p", "");
    paragraph.append(element("b", saving), `: ${finding}. ${fix}`);
    return paragraph;
  });
  byId("notes").replaceChildren(...advice, ...view.caveats.map((text) => element("p", text)));
  show([view.root]);
}

byId("view").append(...views.map(({ root }) => element("option", root.name)));
byId("view").addEventListener("change", (event) => showView(views[event.target.selectedIndex]));
byId("search").addEventListener("input", drawMap);
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape" && path.length > 1) show(path.slice(0, -1));
});
new ResizeObserver(drawMap).observe(byId("map"));
showView(view);
