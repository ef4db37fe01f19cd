// The panels beside the diagram. Each takes a scene: a tree, with its snapshot and blackboard.

import { byId, html, show } from "./dom.js";
import { flatten, lookUp, reference } from "./values.js";

const MAX_MESSAGE_ROWS = 4;
const MAX_SERVED_GOALS = 5;
const MAX_VALUE_ROWS = 500;

const heading = (text) => html("h2", {}, text);
const note = (text) => html("p", { class: "muted" }, text);
const table = (rows) => rows.length > 0 && html("dl", {}, ...rows.flatMap(([key, text, title]) =>
  [html("dt", {}, key), html("dd", title ? { title } : {}, text)]));

/** What is no longer heard of is told in the past tense. */
export const statusWord = (status, isStale) =>
  `${isStale ? "was " : ""}${status.replace("_", " ").toLowerCase()}`;

function row({ isStale }, name, detail, status) {
  const pill = html("span", { class: "pill", "data-status": status }, statusWord(status, isStale));
  const names = [html("strong", {}, name), html("span", { class: "muted" }, detail)];
  return html("div", { class: "row" }, ...names, pill);
}

export function showNode(scene, selected) {
  const { tree, snapshot, blackboard } = scene;
  const node = tree.nodes[selected];
  byId("node-panel").hidden = !node;
  if (!node) return show(byId("node"));
  const lines = (label, port) => {
    const path = reference(port);
    const values = path && scene.hasValues
      ? flatten(`↳ ${path}`, lookUp(tree, blackboard, node, path)) : [];
    return [[label, port.text], ...values];
  };
  const ports = [
    ...node.ports.flatMap((port) =>
      lines(port.direction === "output" ? `${port.name} (out)` : port.name, port)),
    ...Object.entries(node.defaults ?? {}).flatMap(([name, value]) => lines(`${name} (default)`,
      { name, text: typeof value === "string" ? value : JSON.stringify(value) })),
  ];
  const why = snapshot.explanations[node.id];
  const locals = blackboard.subtrees[node.id];
  return show(byId("node"),
    heading(node.kind),
    row(scene, node.name, node.name === node.type ? "" : node.type, snapshot.statuses[node.id]),
    snapshot.fault === node.id && html("p", { class: "error" }, snapshot.reason),
    why && note("When its answer last changed:"),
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
  show(byId("trail"), ...steps, steps.length === 0 && html("span", { class: "muted" }, "Nothing runs"));
}

function section(id, title, parts) {
  show(byId(id), parts.length > 0 && heading(title), ...parts);
}

/** Plain fields such as a distance say more than the parts of a pose. */
function message(label, value) {
  if (!value || Object.keys(value).length === 0) return [];
  const depth = ([path]) => path.split(".").length;
  const rows = flatten(label, value).sort((a, b) => depth(a) - depth(b));
  const rest = rows.splice(MAX_MESSAGE_ROWS);
  const more = rest.map(([path, text]) => `${path} = ${text}`).join("\n");
  return rest.length > 0 ? [...rows, ["…", `${rest.length} more`, more]] : rows;
}

export function showHealth(scene) {
  const { snapshot: { problems, served, goals, inputs }, blackboard: { feedback } } = scene;
  section("problems", "Warnings", problems.map((text) => html("p", {}, text)));
  const jobs = served.slice(0, MAX_SERVED_GOALS).flatMap(({ action, goal_id: id, status, goal }) => [
    row(scene, action, `${id.slice(0, 4)}…${id.slice(28)}`, status),
    table([...message("goal", goal), ...message("feedback", feedback[id])]),
  ]);
  if (served.length > MAX_SERVED_GOALS) jobs.push(note(`and ${served.length - MAX_SERVED_GOALS} more`));
  section("served", "Served goals", jobs);
  section("goals", "Goals", goals.flatMap((goal) =>
    [row(scene, goal.name, goal.server, goal.phase), table(message("", feedback[goal.goal_id]))]));
  section("inputs", "Inputs", inputs.map(({ key, topic, state, detail, queue }) =>
    row(scene, key, queue ? `${topic}: ${detail}` : topic, state)));
}

export function showBlackboard({ blackboard, hasValues }) {
  if (!byId("values").open) return;
  const wanted = byId("filter").value.trim().toLowerCase();
  const rows = Object.entries(blackboard.values).flatMap(([key, value]) => flatten(key, value))
    .filter(([path, text]) => `${path} ${text}`.toLowerCase().includes(wanted));
  const rest = rows.splice(MAX_VALUE_ROWS);
  const none = wanted ? "No entry matches" : "No entries";
  show(byId("entries"),
    table(rows) || note(hasValues ? none : "The values of this time are not known"),
    rest.length > 0 && note(`${rest.length} more; filter to see them`),
    blackboard.truncated && note("Keys beyond the first 2,000 are left out"));
}
