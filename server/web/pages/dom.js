// Building blocks of the pages. Every string becomes a text node, so data is never read as markup.

export const byId = (id) => document.getElementById(id);

function build(node, spec, children) {
  for (const child of children.flat()) {
    if (child === null || child === undefined || child === false) continue;
    if (typeof child !== "object" || child instanceof Node) node.append(child);
    else
      for (const [name, value] of Object.entries(child)) {
        if (typeof value === "function") node.addEventListener(name, value);
        else node.setAttribute(name, value);
      }
  }
  node.classList.add(...spec.split(".").slice(1));
  return node;
}

// el("td.number", {title: "..."}, "text", node, [more]). An object gives attributes, or handlers of events.
export const el = (spec, ...children) => build(document.createElement(spec.split(".")[0]), spec, children);
export const svg = (spec, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", spec.split(".")[0]), spec, children);

export const link = (view, parameters) => `#${view}?${new URLSearchParams(parameters)}`;
export const empty = (text) => el("p.empty", text);
export const failure = (error) => el("p.error", { role: "alert" }, error.message);
export const badge = (state) => el(`span.badge.${state}`, state.replace("_", " "));

// Figures. Each gives "" for one that is unknown.

const known = (format) => (value) => (value === null || value === undefined ? "" : format(value));

export const count = known((n) => Math.round(n).toLocaleString("en-US"));
export const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;

export const bytes = known((n) => {
  const power = Math.min(Math.floor(Math.log2(Math.max(n, 1)) / 10), 5);
  return power ? `${(n / 1024 ** power).toFixed(1)} ${"KMGTP"[power - 1]}iB` : `${n} B`;
});

export const duration = known((micros) => {
  const seconds = Math.floor(micros / 1e6);
  if (micros < 1e3) return `${Math.ceil(micros)} µs`;
  if (micros < 1e6) return `${(micros / 1e3).toFixed(micros < 1e5 ? 1 : 0)} ms`;
  if (seconds < 60) return `${(micros / 1e6).toFixed(2)} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
  return `${Math.floor(seconds / 3600)} h ${Math.floor(seconds / 60) % 60} min`;
});

// Swedish writes it as ISO 8601 does.
export const moment = known((seconds) => new Date(seconds * 1000).toLocaleString("sv-SE"));

// Parts

// Pairs of a label and a value. Those without a value are left out.
export function facts(pairs) {
  const shown = pairs.filter(([, value]) => value);
  return el(
    "dl.facts",
    shown.map(([label, value]) => el("div", el("dt", label), el("dd", value))),
  );
}

// A column is [heading, cell(item, index), classes].
export function gridRow(columns, item, index) {
  return el(
    "tr",
    columns.map(([, cell, classes = ""]) => el(`td${classes}`, cell(item, index))),
  );
}

export function grid(columns, items = []) {
  const headings = columns.map(([heading, , classes = ""]) => el(`th${classes}`, heading));
  const rows = items.map((item, index) => gridRow(columns, item, index));
  return el("table.grid", el("thead", el("tr", headings)), el("tbody", rows));
}

// A grid that grows a page at a time. load(offset) gives {items, total}.
export async function pagedGrid(columns, load) {
  const table = grid(columns);
  const body = table.tBodies[0];
  const note = el("span.faint");
  const more = el(
    "button",
    { click: () => addPage().catch((error) => note.replaceChildren(failure(error))) },
    "Show more",
  );
  const footer = el("div.more", more, note);
  async function addPage() {
    more.disabled = true;
    const offset = body.childElementCount;
    const { items, total } = await load(offset).finally(() => (more.disabled = false));
    body.append(...items.map((item, index) => gridRow(columns, item, offset + index)));
    note.textContent = total ? `${count(offset + items.length)} of ${count(total)}` : "None";
    more.hidden = offset + items.length >= total;
    footer.hidden = more.hidden && total > 0;
  }
  await addPage();
  return el("div", table, footer);
}

// Shows what make() gives, or its error, unless something newer has been asked for meanwhile.
export async function fill(place, make) {
  const turn = (place.turn = Symbol());
  let content;
  try {
    content = await make();
  } catch (error) {
    content = failure(error);
  }
  if (place.turn === turn) place.replaceChildren(content);
}
