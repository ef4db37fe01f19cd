// Values as text, and the way from a port to its value.

/** What a path leads to if the summary does not have it, though the robot may. */
export const LEFT_OUT = Symbol("left out");
const MAX_EXACT_LENGTH = 14;

const isRecord = (value) => value?.constructor === Object;
const own = (record, key) => (record && Object.hasOwn(record, key) ? record[key] : undefined);
const isCut = (value) =>
  (Array.isArray(value) ? /^… \d+ more$/.test(value.at(-1)) : own(value, "…") !== undefined);

/** The number itself if it is short, and otherwise rounded, with a mark. */
function numberText(number) {
  if (Number.isSafeInteger(number) || String(number).length <= MAX_EXACT_LENGTH) {
    return String(number);
  }
  const whole = Math.trunc(Math.abs(number)).toFixed(0).length;
  return `≈${Number(number.toPrecision(Math.min(16, Math.max(6, whole + 3))))}`;
}

function text(value) {
  if (typeof value === "number") return numberText(value);
  if (Array.isArray(value)) return `[${value.map(text)}]`;
  if (!isRecord(value)) return JSON.stringify(value);
  return `{${Object.entries(value).map(([name, field]) => `${name}: ${text(field)}`).join(", ")}}`;
}

/** The leaves of a value, each as its dotted path, a text, and all its digits. */
export function flatten(path, value) {
  if (isRecord(value) && Object.keys(value).length > 0) {
    return Object.entries(value).flatMap(([name, field]) =>
      flatten(path ? `${path}.${name}` : name, field));
  }
  if (value === LEFT_OUT) return [[path, "left out of the summary"]];
  if (value === null || value === undefined) return [[path, "no value"]];
  if (typeof value === "string") return [[path, `"${value}"`]];
  const shown = text(value);
  return [[path, shown, shown.includes("≈") ? JSON.stringify(value) : undefined]];
}

/** The key that a port's text refers to, with any field path, or undefined for a literal. */
export function reference({ name, text: written }) {
  const key = written.trim().match(/^\{(.+)\}$/)?.[1].trim();
  return key === "=" ? name : key;
}

function part(value, step) {
  if (value === LEFT_OUT) return LEFT_OUT;
  if (!Array.isArray(value)) return own(value, step) ?? (isCut(value) ? LEFT_OUT : undefined);
  const index = Number(step);
  if (!isCut(value)) return Number.isInteger(index) ? value.at(index) : LEFT_OUT;
  return index >= 0 && index < value.length - 1 ? value[index] : LEFT_OUT;
}

/** The value that `node` finds under `path`, through the remappings of the subtrees above it. */
export function lookUp(tree, blackboard, node, path) {
  const [key, ...steps] = path.replace(/^@/, "").split(/[.[\]]+/).filter((step) => step);
  const descend = (value) => steps.reduce(part, value);
  const missing = blackboard.truncated ? LEFT_OUT : undefined;
  let call = path.startsWith("@") ? undefined : tree.nodes[node.parent];
  while (call && call.kind !== "subtree") call = tree.nodes[call.parent];
  const local = own(call ? blackboard.subtrees[call.id] : blackboard.values, key);
  if (local !== undefined) return descend(local);
  if (!call) return missing;
  const port = (name) => call.ports.find((candidate) => candidate.name === name);
  const automatic = /^(true|1)$/i.test(port("_autoremap")?.text) ? key : undefined;
  const outer = port(key) ? reference(port(key)) : automatic;
  return outer ? descend(lookUp(tree, blackboard, call, outer)) : missing;
}
