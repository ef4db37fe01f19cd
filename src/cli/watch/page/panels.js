// The panels beside the diagram.

import { byId, clock, html, show } from "./dom.js";

const MAX_FEEDBACK_ROWS = 4;

const heading = (text) => html("h2", {}, text);
const pill = (status) =>
  html("span", { class: "pill", "data-status": status }, status.replace("_", " ").toLowerCase());
const row = (name, note, status) => html("div", { class: "row" },
  html("strong", {}, name), html("span", { class: "muted" }, note), pill(status));
const table = (pairs) => pairs.length > 0 &&
  html("dl", {}, ...pairs.flatMap(([key, text]) => [html("dt", {}, key), html("dd", {}, text)]));
const isRecord = (value) => value?.constructor === Object;
const own = (record, key) => (record && Object.hasOwn(record, key) ? record[key] : undefined);

/** The leaves of a value as pairs of a dotted path and a text. */
function flatten(path, value) {
  if (isRecord(value) && Object.keys(value).length > 0) {
    return Object.entries(value).flatMap(([k, v]) => flatten(path ? `${path}.${k}` : k, v));
  }
  if (typeof value === "string") return [[path, `"${value}"`]];
  const round = (_, v) =>
    (typeof v === "number" && !Number.isInteger(v) ? Number(v.toPrecision(6)) : v);
  return [[path, value === null ? "no value" : JSON.stringify(value, round)]];
}

/** The key that a port's text refers to, with any field path, or undefined for a literal. */
function reference({ name, text }) {
  const key = text.trim().match(/^\{(.+)\}$/)?.[1].trim();
  return key === "=" ? name : key;
}

/** The value that `node` finds under `path`, through the remappings of the subtrees above it. */
function lookUp(tree, blackboard, node, path) {
  const [key, ...steps] = path.replace(/^@/, "").split(/[.[\]]+/).filter((step) => step);
  const descend = (value) => steps.reduce((inner, step) => own(inner, step), value);
  let call = path.startsWith("@") ? undefined : tree.nodes[node.parent];
  while (call && call.kind !== "subtree") call = tree.nodes[call.parent];
  if (!call) return descend(own(blackboard.values, key));
  const local = own(blackboard.subtrees[call.id], key);
  if (local !== undefined) return descend(local);
  const port = (name) => call.ports.find((candidate) => candidate.name === name);
  const automatic = /^(true|1)$/i.test(port("_autoremap")?.text) ? key : undefined;
  const outer = port(key) ? reference(port(key)) : automatic;
  return outer && descend(lookUp(tree, blackboard, call, outer));
}

/** `moment` has the statuses and explanations of now, or of the switch stepped back to. */
export function showNode({ tree, blackboard, selected }, moment) {
  const node = tree.nodes[selected];
  if (!node) return show(byId("node"));
  const lines = (label, port) => {
    const path = reference(port);
    const value = path && lookUp(tree, blackboard, node, path);
    return [[label, port.text], ...(path ? flatten(`↳ ${path}`, value ?? null) : [])];
  };
  const ports = [
    ...node.ports.flatMap((port) =>
      lines(port.direction === "output" ? `${port.name} (out)` : port.name, port)),
    ...Object.entries(node.defaults ?? {}).flatMap(([name, value]) => lines(`${name} (default)`,
      { name, text: typeof value === "string" ? value : JSON.stringify(value) })),
  ];
  const why = moment.explanations[node.id];
  const locals = blackboard.subtrees[node.id];
  show(byId("node"),
    heading(node.kind),
    row(node.name, node.name === node.type ? "" : node.type, moment.statuses[node.id]),
    why && html("p", { class: "muted" }, "When its answer last changed:"),
    why && html("p", { class: "why" }, why),
    table([...ports, ...(locals ? flatten("", locals) : [])]),
    html("p", { class: "muted", title: node.file },
      `${node.path} · ${node.file.split("/").at(-1)}:${node.line}`));
}

/** The way to the active leaf, by the nodes whose names say something. */
export function showTrail(tree, ids) {
  const nodes = ids.map((id) => tree.nodes[id]).filter(({ id, kind, name, type }) =>
    name !== type || kind === "subtree" || id === ids.at(-1));
  const steps = nodes.map(({ id, name }) => html("button", { value: id }, name));
  show(byId("trail"), ...(steps.length > 0 ? steps : [html("span", { class: "muted" }, "Nothing runs")]));
}

function section(id, title, parts) {
  show(byId(id), parts.length > 0 && heading(title), ...parts);
}

export function showHealth({ snapshot, blackboard }) {
  const depth = ([path]) => path.split(".").length;
  const feedback = (value) => value &&
    table(flatten("", value).sort((a, b) => depth(a) - depth(b)).slice(0, MAX_FEEDBACK_ROWS));
  section("problems", "Warnings", snapshot.problems.map((text) => html("p", {}, text)));
  section("goals", "Goals", snapshot.goals.flatMap((goal) =>
    [row(goal.name, goal.server, goal.phase), feedback(blackboard.feedback[goal.goal_id])]));
  section("inputs", "Inputs", snapshot.inputs.map(({ key, topic, state, detail, queue }) =>
    row(key, queue ? `${topic}: ${detail}` : topic, state)));
}

export function showBlackboard({ blackboard }) {
  if (!byId("values").open) return;
  const entries = Object.entries(blackboard.values).flatMap(([key, value]) => flatten(key, value));
  show(byId("entries"), table(entries) || html("p", { class: "muted" }, "No entries"));
}

/** A line of the timeline. */
export function timelineItem({ event, text }) {
  const time = html("time", {}, clock(event.stamp));
  if (event.kind !== "switch") return html("li", { class: "plain" }, time, text);
  return html("li", { class: event.preempted ? "preempted" : "" },
    time, event.summary, event.reason && html("p", { class: "why" }, event.reason));
}
