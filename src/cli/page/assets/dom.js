// Builds elements. Strings only ever become text nodes, so no name or value can become markup.

export const byId = (id) => document.getElementById(id);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.filter((child) => child));
  return node;
}

export function html(tag, attributes, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** Gives `node` these children, or hides it if there are none. Equal content is left alone,
 *  so that a text selection survives. */
export function show(node, ...children) {
  const next = fill(node.cloneNode(), {}, children);
  if (!next.isEqualNode(node)) node.replaceChildren(...next.childNodes);
  node.hidden = !node.hasChildNodes();
}

/** Whether a time, in microseconds, is a date and not a simulation's. */
export const isDate = (at) => at >= 1e15;

/** A time as the local time of day, after its day unless that is the day of `beside`. A
 *  simulation's is in seconds. */
export function clock(at, beside = at) {
  if (!isDate(at)) return `${(at / 1e6).toFixed(3)} s`;
  const pad = (number, digits = 2) => String(number).padStart(digits, "0");
  const day = (date) => `${date.getFullYear()}-${pad(date.getMonth() + 1)}-${pad(date.getDate())}`;
  const date = new Date(at / 1000);
  const time = [date.getHours(), date.getMinutes(), date.getSeconds()].map((part) => pad(part));
  const prefix = day(date) === day(new Date(beside / 1000)) ? "" : `${day(date)} `;
  return `${prefix}${time.join(":")}.${pad(date.getMilliseconds(), 3)}`;
}
