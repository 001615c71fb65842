// Workers, memory and the cache.

import { get } from "./api.js";
import { badge, bytes, count, duration, el, facts, grid } from "./dom.js";

function gauge(label, used, limit, format, note) {
  return el(
    "div.card.gauge",
    el("h2", label),
    el("p", el("b", format(used)), el("span.faint", ` of ${format(limit)}`)),
    el("progress", { value: used, max: limit || 1, "aria-label": label }),
    el("p.faint", note),
  );
}

const WORKER_COLUMNS = [
  ["Process", (worker) => worker.pid],
  ["State", (worker) => badge(worker.is_busy ? "running" : "idle"), ".wide"],
  ["Own memory", (worker) => bytes(worker.private_bytes), ".number"],
  ["Shared memory", (worker) => bytes(worker.shared_bytes), ".number"],
  ["Processor time", (worker) => duration(worker.cpu_seconds * 1e6), ".number"],
];

function describe(now) {
  return [
    el("div.heading", el("h1", "Server"), el("a.button.last", { href: "metrics" }, "Metrics")),
    facts([
      ["Version", now.version],
      ["Up for", duration(now.uptime_seconds * 1e6)],
      ["Threads", count(now.threads)],
      ["Own memory", bytes(now.server_memory_bytes)],
      ["Sessions", count(now.sessions)],
      ["Statements finished", count(now.finished)],
      ["Failed", count(now.failed)],
      ["Cancelled", count(now.cancelled)],
      ["Timed out", count(now.timed_out)],
    ]),
    el(
      "div.gauges",
      gauge(
        "Running queries",
        now.queries_running,
        now.queries_running_limit,
        count,
        `${now.queries_waiting} waiting`,
      ),
      gauge(
        "Workers’ memory",
        now.workers_memory_bytes,
        now.memory_limit_bytes,
        bytes,
        `${bytes(now.memory_granted_bytes)} granted to running queries`,
      ),
      gauge("Column cache", now.cache_bytes, now.cache_limit_bytes, bytes, "Shared by all workers"),
      gauge(
        "Open results",
        now.results_bytes,
        now.results_limit_bytes,
        bytes,
        "On disk until their clients close them",
      ),
    ),
    el("h2", "Workers"),
    el("div.card", grid(WORKER_COLUMNS, now.processes)),
  ];
}

export async function serverPage(_, keepFresh) {
  const sheet = el("div.sheet");
  await keepFresh(async () => {
    sheet.replaceChildren(...describe(await get("status")));
    return true;
  });
  return sheet;
}
