// The SQL editor: a transparent text area over a coloured copy, and the outcome of the last statement.

import { address, events, get, inSession, post } from "./api.js";
import { byId, duration, el, empty, failure, fill, pagedGrid, plural } from "./dom.js";
import { drawPlans } from "./plan.js";
import { coloured, locate, statements } from "./sql.js";

const PAGE_ROWS = 200;
const PAGE_CELLS = 20000;
const ID_WAIT_MILLIS = 2000;

const area = byId("sql");
let running = null; // {abort, id, isCancelled}
let last = null; // {statement, id, status, error}, and the views of it that have been made
let tab = "Result";

function scrollAlong() {
  byId("colours").style.translate = `${-area.scrollLeft}px ${-area.scrollTop}px`;
  byId("numbers").style.translate = `0 ${-area.scrollTop}px`;
}

function paint(mistake) {
  byId("colours").replaceChildren(el("code", coloured(area.value, mistake)));
  byId("numbers").textContent = area.value
    .split("\n")
    .map((_, index) => index + 1)
    .join("\n");
  scrollAlong();
}

// The outcome

function resultView({ statement, status, error }) {
  if (error) return failure(error);
  if (!status.columns) return empty("Done.");
  const cell = (value) => (value === null ? el("i.faint", "NULL") : value);
  const columns = status.columns.map(({ name, type, is_number }, index) => [
    [name, el("small", type)],
    (row) => cell(row[index]),
    is_number ? ".value.number" : ".value",
  ]);
  const limit = Math.min(PAGE_ROWS, Math.ceil(PAGE_CELLS / columns.length));
  return pagedGrid([["", (_, index) => index + 1, ".ordinal"], ...columns], async (offset) => ({
    items: (await get("statement/rows", { statement, offset, limit })).rows,
    total: status.rows,
  }));
}

const VIEWS = {
  Result: resultView,
  Plan: async ({ id }) => drawPlans(id ? await get("query", { id }) : { plans: [] }),
  Log: ({ status }) => (status ? el("pre.log", status.log.join("\n")) : empty("It did not start.")),
};

function show(name) {
  tab = name;
  for (const button of byId("output-tabs").children) button.ariaCurrent = button.textContent === tab;
  fill(byId("output"), () =>
    last ? (last[tab] ??= VIEWS[tab](last)) : empty(running ? "Running…" : "Results appear here."),
  );
}

function summarize({ status, error }, nDone, nAll) {
  const rows =
    !error && status.rows !== null && plural(status.rows, "row") + (status.columns ? "" : " written");
  const parts = [nAll > 1 && `Statement ${nDone} of ${nAll}`, rows, status && duration(status.micros)];
  return parts.filter(Boolean).join(" · ");
}

// Puts the cursor where the server found the mistake, and words the error by the editor's own lines.
function pointAt(error, text, start, script) {
  const place = locate(error.message, text);
  if (!place) return error;
  const index = start + place.index;
  const lines = script.slice(0, index).split("\n");
  if (area.value === script) paint(index);
  // A selection stays, or the next run would take in the whole script.
  if (area.value === script && area.selectionStart === area.selectionEnd) {
    area.blur();
    area.setSelectionRange(index, index);
    area.focus();
  }
  return new Error(`Line ${lines.length}, column ${[...lines.at(-1)].length + 1}: ${place.reason}`);
}

// Running

function release() {
  if (last?.statement) post("statement/close", { statement: last.statement }).catch(() => {});
  last = null;
  byId("download").hidden = true;
  byId("summary").textContent = "";
}

async function execute(text) {
  const outcome = {};
  const progress = byId("progress");
  progress.removeAttribute("value");
  running.id = null;
  try {
    Object.assign(
      outcome,
      await inSession(post, "statement/run", {}, { body: text, signal: running.abort.signal }),
    );
    running.id = outcome.id;
    if (running.isCancelled) cancel();
    for (;;) {
      const status = await get("statement", { statement: outcome.statement });
      if (status.state !== "running")
        return { ...outcome, status, error: status.error && new Error(status.error) };
      if (status.steps) progress.value = status.steps_done / status.steps;
    }
  } catch (error) {
    const reason = "The connection was dropped, which cancels the statement unless it has taken effect";
    return { ...outcome, error: error.name === "AbortError" ? new Error(reason) : error };
  }
}

function setRunning(value) {
  running = value;
  byId("run").disabled = Boolean(running);
  byId("cancel").disabled = byId("progress").hidden = !running;
}

async function run() {
  const { value: script, selectionStart, selectionEnd } = area;
  const [from, to] = selectionStart < selectionEnd ? [selectionStart, selectionEnd] : [0, script.length];
  const list = statements(script.slice(from, to));
  if (running || list.length === 0) return;
  setRunning({ abort: new AbortController() });
  paint();
  let nDone = 0;
  for (const { text, start } of list) {
    release();
    show(tab);
    last = await execute(text);
    nDone++;
    if (last.status) byId("database").textContent = last.status.database;
    if (last.error) last.error = pointAt(last.error, text, from + start, script);
    if (last.error || running.isCancelled) break;
  }
  setRunning(null);
  byId("summary").textContent = summarize(last, nDone, list.length);
  byId("download").hidden = !last.status?.columns;
  byId("download").href = address("statement/csv", { statement: last.statement });
  show(last.error ? "Result" : tab);
  events.dispatchEvent(new Event("ran"));
}

// Until the statement has an id, only dropping the connection can stop it. It usually gets one in a moment.
function cancel() {
  const mine = running;
  mine.isCancelled = true;
  if (mine.id) post("query/cancel", { id: mine.id }).catch(() => {});
  else setTimeout(() => mine.id || mine.abort.abort(), ID_WAIT_MILLIS);
}

// It goes below what is there, selected, so that Run runs it alone.
export function offer(text) {
  const kept = area.value.trimEnd();
  const before = kept ? `${kept}${kept.endsWith(";") ? "" : "\n;"}\n\n` : "";
  area.value = before + text;
  area.dispatchEvent(new Event("input"));
  area.setSelectionRange(before.length, area.value.length);
  location.hash = "#editor";
}

export function showEditor() {
  area.focus();
}

area.value = sessionStorage.getItem("sql") ?? "";
area.addEventListener("input", () => paint());
area.addEventListener("scroll", scrollAlong);
area.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  run();
});
addEventListener("pagehide", () => sessionStorage.setItem("sql", area.value));
events.addEventListener("session-ended", () => (byId("database").textContent = "default"));
events.addEventListener("leaving", () => (area.value = ""));
byId("run").addEventListener("click", run);
byId("cancel").addEventListener("click", cancel);
byId("output-tabs").append(
  ...Object.keys(VIEWS).map((name) => el("button", { click: () => show(name) }, name)),
);
paint();
show(tab);
