// A plan as a graph. Rows flow from the scans on the left to the result on the right.

import { bytes, count, duration, el, empty, facts, plural, svg } from "./dom.js";

const BOX = { width: 172, height: 68 };
const STEP = { x: 200, y: 94 };
const MARGIN = 22;
const LINE_CHARACTERS = 24;
const LEAST_SCALE = 0.8; // a plan that would have to be smaller scrolls instead
const ROUGHLY = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });
const EXCHANGES = { CUSTOM_SIMPLE_EDGE: "gather", SIMPLE_EDGE: "shuffle", BROADCAST_EDGE: "broadcast" };

// An exchange becomes a label on the operator that feeds it, which also takes its time.
function connect(operators) {
  const nodes = new Map(operators.map((operator) => [operator.id, { ...operator }]));
  const passOver = (node) => {
    const below = EXCHANGES[node.edge] && nodes.get(node.inputs[0]);
    if (!below) return node;
    Object.assign(below, { exchange: EXCHANGES[node.edge], nanos: below.nanos + node.nanos });
    nodes.delete(node.id);
    return passOver(below);
  };
  const root = passOver(nodes.get(operators[0].id));
  for (const node of nodes.values())
    node.sources = node.inputs.filter((id) => nodes.has(id)).map((id) => passOver(nodes.get(id)));
  return root;
}

// Each leaf has a lane, and an operator lies amid its inputs. One that is shared is placed once, behind all
// that read it.
function layOut(root) {
  const order = [];
  let nLanes = 0;
  (function place(node) {
    const lanes = [];
    for (const source of node.sources) if (source.lane === undefined) lanes.push(place(source));
    order.unshift(node);
    return (node.lane = lanes.length ? (lanes[0] + lanes.at(-1)) / 2 : nLanes++);
  })(root);
  root.depth = 0;
  for (const node of order)
    for (const source of node.sources) source.depth = Math.max(source.depth ?? 0, node.depth + 1);
  const deepest = Math.max(...order.map((node) => node.depth));
  for (const node of order)
    Object.assign(node, { x: MARGIN + (deepest - node.depth) * STEP.x, y: MARGIN + node.lane * STEP.y });
  const width = 2 * MARGIN + deepest * STEP.x + BOX.width;
  return { nodes: order, width, height: 2 * MARGIN + (nLanes - 1) * STEP.y + BOX.height };
}

const title = (node) => node.name.replace(" Operator", "").replace("TableScan", "Table Scan");
const time = (node) => (Number.isFinite(node.nanos) ? duration(node.nanos / 1000) : "");

// The first line of its details, without the labels.
function subject(node) {
  const line = node.details.split("\n")[0];
  const named =
    /(?:keys|table|predicate|expressions|aggregations): (.*?)(?:, (?:alias|aggregations): |$)/.exec(line);
  const text = [...(named?.[1] ?? line.replace(/^mode: .*/, ""))];
  return text.length > LINE_CHARACTERS ? `${text.slice(0, LINE_CHARACTERS - 1).join("")}…` : text.join("");
}

function flow(node) {
  if (node.rows === undefined) return `Estimated rows: ${ROUGHLY.format(node.estimated_rows ?? 0)}`;
  if (node.rows === null) return "Fused →";
  return node.rows < 1e6 ? plural(node.rows, "row") : `${ROUGHLY.format(node.rows)} rows`;
}

function drawEdge(source, target) {
  const [x1, y1, x2, y2] = [
    source.x + BOX.width,
    source.y + BOX.height / 2,
    target.x,
    target.y + BOX.height / 2,
  ];
  const turn = x1 + STEP.x - BOX.width; // at once, into the lane of the target, which is clear
  const middle = (x1 + turn) / 2;
  const rows = source.rows ?? source.estimated_rows ?? 0;
  return svg("path.edge", {
    d: `M${x1} ${y1}C${middle} ${y1} ${middle} ${y2} ${turn} ${y2}H${x2}`,
    "stroke-width": Math.min(1 + Math.log10(rows + 1) * 0.6, 7),
  });
}

function describe(node, share) {
  return [
    el("h2", title(node)),
    facts([
      ["Rows", count(node.rows)],
      ["Estimated", count(node.estimated_rows)],
      ["Time", time(node) && `${time(node)} (${Math.round(share * 100)}%)`],
      ["Rows skipped", node.skipped_rows && count(node.skipped_rows)],
      ["Spilled", node.spilled_bytes && bytes(node.spilled_bytes)],
    ]),
    node.details ? el("pre.log", node.details) : "",
  ];
}

function drawNode(node, share, panel) {
  const choose = ({ currentTarget }) => {
    currentTarget.parentNode.querySelector(".chosen")?.classList.remove("chosen");
    currentTarget.classList.add("chosen");
    panel.replaceChildren(...describe(node, share));
  };
  const [left, right] = [10, BOX.width - 10];
  return svg(
    "g.operator",
    { transform: `translate(${node.x} ${node.y})`, tabindex: 0, focus: choose, click: choose },
    svg("title", node.details || node.name),
    svg("rect.box", { ...BOX, rx: 7 }),
    node.exchange && svg("text.exchange", { x: right, y: -5, "text-anchor": "end" }, `${node.exchange} →`),
    svg("text.name", { x: left, y: 19 }, title(node).replace("Sorted Merge Bucket Map", "Sorted Bucket")),
    svg("text.subject", { x: left, y: 35 }, subject(node)),
    svg("text.rows", { x: left, y: 52 }, flow(node)),
    svg("text.time", { x: right, y: 52, "text-anchor": "end" }, time(node)),
    svg("rect.track", { x: left, y: 58, width: right - left, height: 3, rx: 1.5 }),
    svg("rect.share", { x: left, y: 58, width: (right - left) * share, height: 3, rx: 1.5 }),
  );
}

function explanation(hasCounts, state) {
  if (hasCounts) return "Times are summed over threads.";
  if (state === "finished") return "The rows came from the result cache, so this plan did not have to run.";
  return "Rows and times are known only once a query has finished.";
}

function drawPlan({ operators, is_cut }, state) {
  const { nodes, width, height } = layOut(connect(operators));
  const total = nodes.reduce((sum, node) => sum + (node.nanos || 0), 0);
  const hint = `${explanation("nanos" in operators[0], state)} Choose an operator for its details.`;
  const panel = el("div.details", el("span.faint", hint));
  const picture = svg(
    "svg",
    { viewBox: `0 0 ${width} ${height}`, "aria-label": "The plan" },
    nodes.flatMap((node) => node.sources.map((source) => drawEdge(source, node))),
    nodes.toReversed().map((node) => drawNode(node, node.nanos / total || 0, panel)),
  );
  picture.style.width = `clamp(${width * LEAST_SCALE}px, 100%, ${width}px)`;
  const warning = is_cut && empty(`Only the ${operators.length} operators nearest the result are shown.`);
  return el("section.plan", warning, el("div.graph", picture), panel);
}

export function drawPlans({ plans, state }) {
  if (plans.length)
    return el(
      "div",
      plans.map((plan) => drawPlan(plan, state)),
    );
  return empty(state === "running" ? "It has no plan yet." : "It ran no plan.");
}
