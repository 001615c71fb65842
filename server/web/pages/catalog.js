// The tree of databases and tables, and the page of one table.

import { events, get, inSession } from "./api.js";
import { byId, bytes, count, el, empty, facts, fill, grid, link, moment, pagedGrid } from "./dom.js";
import { offer } from "./editor.js";
import { coloured, quoteName } from "./sql.js";

const look = (path, parameters) => inSession(get, path, parameters);
const kindName = (kind) => kind.toLowerCase().replace("virtual_", "").replace("_", " ");

// The tree

let opened = null; // the names of the databases that show their tables

function markTree() {
  const wanted = byId("tree-filter").value.toLowerCase();
  for (const entry of byId("tree").querySelectorAll("a")) {
    entry.hidden = !entry.textContent.includes(wanted);
    entry.ariaCurrent = `${location.hash}&`.startsWith(`${entry.hash}&`);
  }
}

async function listTables(database) {
  const { tables } = await look("tables", { database });
  const entry = ({ name, kind }) =>
    el(
      kind.endsWith("VIEW") ? "a.view" : "a",
      { href: link("catalog", { database, table: name }), title: name },
      name,
    );
  return tables.length ? el("div", tables.map(entry)) : el("span.faint", "No tables");
}

async function branch(database) {
  const tables = el("div.branch");
  const load = () => fill(tables, () => listTables(database));
  const details = el("details", el("summary", database), tables);
  details.open = opened.has(database);
  if (details.open) await load();
  details.addEventListener("toggle", () => {
    if (!details.open) opened.delete(database);
    else if (!opened.has(database)) load().then(markTree);
    if (details.open) opened.add(database);
  });
  return details;
}

export async function refreshTree() {
  await fill(byId("tree"), async () => {
    const { databases } = await look("databases");
    opened ??= new Set(databases.length <= 5 ? databases : ["default"]);
    return el("div", await Promise.all(databases.map(branch)));
  });
  markTree();
}

byId("tree-filter").addEventListener("input", markTree);
addEventListener("hashchange", markTree);
events.addEventListener("ran", refreshTree);

// One table. Each part gets its description, and the parameters that name it.

const paged = (path, parameters, columns) =>
  pagedGrid(columns, (offset) => look(path, { ...parameters, offset }));

const within = (location, path) => {
  const folder = `${location?.replace(/^file:(\/\/)?/, "")}/`;
  const local = path?.replace(/^file:(\/\/)?/, "");
  return local?.startsWith(folder) ? local.slice(folder.length) : path;
};

const PARTS = {
  Columns: ({ columns }) =>
    grid(
      [
        [
          "Name",
          (column) => [column.name, column.is_partition_key && el("span.badge", "partition key")],
          ".value",
        ],
        ["Type", (column) => column.type, ".value"],
        ["Comment", (column) => column.comment, ".wide"],
      ],
      columns,
    ),
  Partitions: ({ location }, { database, table }) =>
    paged("table/partitions", { database, table }, [
      [
        "Partition",
        ({ name }) =>
          el("a", { href: link("catalog", { database, table, part: "Files", partition: name }) }, name),
        ".value",
      ],
      ["Rows", (partition) => count(partition.rows), ".number"],
      ["Files", (partition) => count(partition.files), ".number"],
      ["Size", (partition) => bytes(partition.bytes), ".number"],
      ["Location", (partition) => within(location, partition.location), ".value.wide"],
    ]),
  Files: ({ location }, parameters) =>
    paged("table/files", parameters, [
      [
        parameters.partition ? `Files of ${parameters.partition}` : "File",
        (file) => within(location, file.path),
        ".value.wide",
      ],
      ["Size", (file) => bytes(file.bytes), ".number"],
      ["Changed", (file) => moment(file.changed_seconds)],
    ]),
  Statistics: async (_, { database, table }) =>
    el(
      "div",
      await paged("table/statistics", { database, table }, [
        ["Column", (column) => column.col_name, ".value"],
        ["Least", (column) => column.min, ".value.number"],
        ["Greatest", (column) => column.max, ".value.number"],
        ["NULLs", (column) => count(column.num_nulls), ".number"],
        ["Distinct, about", (column) => count(column.distinct_count), ".number"],
        ["Mean length", (column) => column.avg_col_len && Number(column.avg_col_len).toFixed(1), ".number"],
        ["Longest", (column) => count(column.max_col_len), ".number"],
        ["True", (column) => count(column.num_trues), ".number"],
      ]),
      el("p.more.faint", "ANALYZE TABLE … COMPUTE STATISTICS FOR COLUMNS fills in what is missing."),
    ),
  Query: ({ query }) => el("pre.log", coloured(query)),
  Properties: ({ properties }) =>
    grid(
      [
        ["Key", ([key]) => key, ".value"],
        ["Value", ([, value]) => value, ".value.wide"],
      ],
      properties,
    ),
};

export async function catalogPage({ database, table, part, partition }) {
  if (!table) return empty("Choose a table to see its columns, partitions, files and statistics.");
  const about = await look("table", { database, table });
  const has = {
    Partitions: about.columns.some((column) => column.is_partition_key),
    Files: Boolean(about.location),
    Statistics: Boolean(about.location),
    Query: Boolean(about.query),
  };
  const names = Object.keys(PARTS).filter((name) => has[name] !== false);
  const shown = names.includes(part) ? part : names[0];
  const tab = (name) =>
    el("a", { href: link("catalog", { database, table, part: name }), "aria-current": name === shown }, name);
  const content = el("div.card");
  await fill(content, () => PARTS[shown](about, { database, table, ...(partition && { partition }) }));
  const query = () => offer(`SELECT * FROM ${quoteName(database)}.${quoteName(table)} LIMIT 100;`);
  return el(
    "div.sheet",
    el(
      "div.heading",
      el("h1", el("span.faint", `${database}.`), table),
      el("span.badge", kindName(about.kind)),
      el("button.last", { click: query }, "Query it"),
    ),
    facts([
      ["Format", about.format],
      ["Rows", count(about.rows)],
      ["Size", bytes(about.bytes)],
      ["Files", count(about.files)],
      ["Partitions", count(about.partitions)],
      ["Owner", about.owner],
      ["Created", moment(about.created_seconds)],
      ["Location", about.location],
    ]),
    el("div.tabs", names.map(tab)),
    content,
  );
}
