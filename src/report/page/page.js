// Filters the tables, and draws the graph. Names from the project only ever become text nodes.

/**
 * @typedef {{path: string, layer: string, state: string | null, edges: [string, number][]}} GraphNode
 * @typedef {{x: number, y: number, shape: SVGElement}} Spot
 */

/** Up to this many specs, each has a label and every link is drawn. */
const FEW = 40;
const LABEL_CHARS = 22;
/** @type {Record<string, string>} */
const BACKWARDS = { "depends on": "needed by", "lowers to": "lowered from", extends: "extended by", uses: "used by" };

/** @param {string} selector */
function find(selector) {
  const found = document.querySelector(selector);
  if (!found) throw new Error(`the page has no ${selector}`);
  return found;
}

/**
 * @param {string} tag
 * @param {string} className
 * @param {(string | Node)[]} children
 */
function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {(string | Node)[]} children
 */
function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  made.append(...children);
  return made;
}

/** @type {GraphNode[]} */
const nodes = JSON.parse(find("#graph").textContent).nodes;
const specs = [...nodes.keys()].filter((index) => nodes[index].layer !== "code");
const links = nodes.map((node) => node.edges.filter(([, to]) => nodes[to].layer !== "code"));
/** @type {[string, number][][]} */
const backLinks = nodes.map(() => []);
for (const from of specs) {
  for (const [relation, to] of links[from]) backLinks[to].push([BACKWARDS[relation] ?? relation, from]);
}

const map = find("#map");
const search = /** @type {HTMLInputElement} */ (find("#search"));
const isLabelled = specs.length <= FEW;
const box = isLabelled ? { width: 176, height: 26, gap: 10, drop: 32 } : { width: 10, height: 10, gap: 3, drop: 8 };
const lines = shape("g", {});
/** @type {Map<number, Spot>} */
const spots = new Map();
/** @type {number | undefined} */
let picked;

/** The specs by depth. Those in or below a cycle come last. */
function layers() {
  const unmet = links.map((own) => own.length);
  const found = [];
  for (let layer = specs.filter((index) => unmet[index] === 0); layer.length > 0; ) {
    found.push(layer);
    layer = layer.flatMap((index) => backLinks[index].map(([, from]) => from).filter((from) => --unmet[from] === 0));
  }
  return [...found, specs.filter((index) => unmet[index] > 0)].filter((layer) => layer.length > 0);
}

/**
 * @param {number} index
 * @param {number} x
 * @param {number} y
 */
function drawSpec(index, x, y) {
  const { path, state } = nodes[index];
  const name = path.replace(/\.spec\.md$/, "");
  const label = name.length > LABEL_CHARS ? `…${name.slice(1 - LABEL_CHARS)}` : name;
  const drawn = shape(
    "g",
    { class: state ?? "" },
    shape("title", {}, `${path} (${state ?? "concrete spec"})`),
    shape("rect", { x, y, width: box.width, height: box.height, rx: 2 }),
    ...(isLabelled ? [shape("text", { x: x + 8, y: y + 17 }, label)] : []),
  );
  drawn.addEventListener("click", () => pick(index === picked ? undefined : index));
  spots.set(index, { x: x + box.width / 2, y, shape: drawn });
  return drawn;
}

function drawMap() {
  const margin = 12;
  const columns = Math.max(1, Math.floor((map.clientWidth - 2 * margin + box.gap) / (box.width + box.gap)));
  const drawn = shape("g", {});
  let top = margin;
  for (const layer of layers()) {
    for (const [at, index] of layer.entries()) {
      const [column, row] = [at % columns, Math.floor(at / columns)];
      drawn.append(drawSpec(index, margin + column * (box.width + box.gap), top + row * (box.height + box.gap)));
    }
    top += Math.ceil(layer.length / columns) * (box.height + box.gap) + box.drop;
  }
  map.classList.toggle("labelled", isLabelled);
  map.setAttribute("height", String(Math.max(0, top - box.drop - box.gap + margin)));
  map.replaceChildren(...(isLabelled ? [lines, drawn] : [drawn, lines]));
  refreshMap();
}

/**
 * @param {number} start
 * @param {[string, number][][]} edges
 */
function reach(start, edges) {
  const reached = new Set([start]);
  for (const index of reached) {
    for (const [, next] of edges[index]) reached.add(next);
  }
  return reached;
}

/** Gives the test that the filters make of a state and some paths. */
function filter() {
  const states = [...document.querySelectorAll("#filters :checked")].map((input) => input.getAttribute("value"));
  const wanted = search.value.trim().toLowerCase();
  return (/** @type {string | null} */ state, /** @type {string[]} */ paths) =>
    (states.length === 0 || states.includes(state)) && paths.some((path) => path.toLowerCase().includes(wanted));
}

function refreshMap() {
  const related = picked === undefined ? undefined : new Set([...reach(picked, links), ...reach(picked, backLinks)]);
  const passes = filter();
  lines.replaceChildren();
  for (const [index, from] of spots) {
    const files = nodes[index].edges.map(([, to]) => nodes[to]).filter((node) => node.layer === "code");
    const isWanted = [nodes[index], ...files].some((node) => passes(node.state, [node.path, nodes[index].path]));
    from.shape.classList.toggle("faint", related ? !related.has(index) : !isWanted);
    from.shape.classList.toggle("picked", index === picked);
    for (const [, target] of links[index]) {
      const to = spots.get(target);
      const isShown = isLabelled
        ? !related || (related.has(index) && related.has(target))
        : [index, target].includes(picked ?? -1);
      if (!to || !isShown) continue;
      const end = to.y + box.height;
      const middle = (from.y + end) / 2;
      lines.append(shape("path", { d: `M${from.x} ${from.y}C${from.x} ${middle} ${to.x} ${middle} ${to.x} ${end}` }));
    }
  }
}

function refreshTables() {
  const passes = filter();
  for (const section of document.querySelectorAll("section:has(tr[data-state])")) {
    const rows = [...section.querySelectorAll("tr")].filter((row) => row.dataset.state);
    for (const row of rows) {
      row.hidden = !passes(row.dataset.state ?? null, [row.cells[0].textContent, row.dataset.spec ?? ""]);
    }
    section.querySelector("output")?.replaceChildren(`${rows.filter((row) => !row.hidden).length} of ${rows.length}`);
  }
}

/** @param {GraphNode} node */
function badge({ state }) {
  return state ? [" ", element("span", `state ${state}`, state)] : [];
}

/** @param {number} index */
function neighbour(index) {
  const { path, layer } = nodes[index];
  const name = element(layer === "code" ? "code" : "button", "", path);
  if (layer !== "code") name.addEventListener("click", () => pick(index));
  return element("li", "", name, ...badge(nodes[index]));
}

const panel = find("#focus");
const invitation = [...panel.children];

/** @param {number | undefined} index */
function pick(index) {
  picked = index;
  refreshMap();
  if (index === undefined) {
    panel.replaceChildren(...invitation);
    return;
  }
  const [above, below] = [links, backLinks].map((edges) => reach(index, edges).size - 1);
  panel.replaceChildren(
    element("p", "", element("strong", "", nodes[index].path), ...badge(nodes[index])),
    element("p", "quiet", `It builds on ${above}, and ${below} build on it, directly or not.`),
  );
  for (const [relation, edges] of Map.groupBy([...nodes[index].edges, ...backLinks[index]], ([name]) => name)) {
    panel.append(element("h3", "", relation), element("ul", "", ...edges.map(([, to]) => neighbour(to))));
  }
  spots.get(index)?.shape.scrollIntoView({ block: "nearest" });
  panel.scrollIntoView({ block: "nearest" });
}

find("#filters").addEventListener("submit", (event) => event.preventDefault());
find("#filters").addEventListener("input", () => {
  refreshTables();
  pick(undefined);
});
find("main").addEventListener("click", ({ target }) => {
  const spec = target instanceof HTMLButtonElement && target.closest("tr")?.dataset.spec;
  if (spec) pick(specs.find((index) => nodes[index].path === spec));
});
addEventListener("resize", drawMap);
refreshTables();
drawMap();
