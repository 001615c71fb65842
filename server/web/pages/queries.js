// The list of running and past statements, and the page of one.

import { get, post } from "./api.js";
import { badge, bytes, count, duration, el, empty, facts, failure, grid, link, moment } from "./dom.js";
import { offer } from "./editor.js";
import { drawPlans } from "./plan.js";
import { coloured } from "./sql.js";

const MAX_LISTED = 500;

function cancelButton({ id, state }) {
  const click = ({ target }) => {
    target.disabled = true;
    post("query/cancel", { id }).catch((error) => target.replaceWith(failure(error)));
  };
  return state === "running" && el("button.cancel", { click }, "Cancel");
}

const progress = (query) => query.steps > 0 && el("progress", { value: query.steps_done, max: query.steps });

const COLUMNS = [
  ["State", (query) => badge(query.state)],
  ["Started", (query) => moment(query.start_micros / 1e6)],
  ["User", (query) => query.user],
  [
    "Statement",
    ({ id, text }) => el("a", { href: link("query", { id }) }, text.trim() || "(empty)"),
    ".wide.line",
  ],
  ["Rows", (query) => progress(query) || count(query.rows), ".number"],
  ["Time", (query) => duration(query.micros), ".number"],
  ["", cancelButton],
];

export async function queriesPage(_, keepFresh) {
  const filter = el("input.last", {
    type: "search",
    placeholder: "Filter by text, user or state",
    "aria-label": "Filter",
  });
  const list = el("div.card");
  let queries = [];
  let shown = "";
  function draw() {
    const wanted = filter.value.toLowerCase();
    const matches = ({ text, user, state }) => `${text} ${user} ${state}`.toLowerCase().includes(wanted);
    const chosen = queries.filter(matches).slice(0, MAX_LISTED);
    if (shown === (shown = JSON.stringify(chosen))) return;
    list.replaceChildren(chosen.length ? grid(COLUMNS, chosen) : empty("No statements."));
  }
  filter.addEventListener("input", draw);
  await keepFresh(async () => {
    ({ queries } = await get("queries"));
    draw();
    return true;
  });
  return el("div.sheet", el("div.heading", el("h1", "Queries"), filter), list);
}

function describe(query) {
  const hidden = "Its error is not shown, since it could quote a secret.";
  return [
    el(
      "div.heading",
      el("h1", "Query"),
      badge(query.state),
      progress(query),
      cancelButton(query),
      !query.is_cut && el("button.last", { click: () => offer(query.text) }, "Open in the editor"),
    ),
    facts([
      ["Time", duration(query.micros)],
      ["Rows", count(query.rows)],
      ["Peak memory", query.peak_memory_bytes && bytes(query.peak_memory_bytes)],
      ["Started", moment(query.start_micros / 1e6)],
      ["User", query.user],
      ["From", query.address],
      ["Database", query.database],
      ["Id", query.id],
    ]),
    ["running", "finished"].includes(query.state) ? "" : failure({ message: query.error ?? hidden }),
    el("pre.card.log.statement", coloured(query.text), query.is_cut && "…"),
  ];
}

export async function queryPage({ id }, keepFresh) {
  const top = el("div.stack");
  const plans = el("div.card");
  let drawn = "";
  await keepFresh(async () => {
    const query = await get("query", { id });
    top.replaceChildren(...describe(query));
    if (drawn !== (drawn = query.state + JSON.stringify(query.plans)))
      plans.replaceChildren(drawPlans(query));
    return query.state === "running";
  });
  return el("div.sheet", top, plans);
}
