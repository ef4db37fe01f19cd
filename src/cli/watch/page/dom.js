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

/** A ROS time as the local time of day, or in seconds if it is a simulation's. */
export function clock(stamp) {
  if (stamp < 1e9) return `${stamp.toFixed(3)} s`;
  const digits = { hour: "2-digit", minute: "2-digit", second: "2-digit" };
  const format = { ...digits, hourCycle: "h23", fractionalSecondDigits: 3 };
  return new Date(stamp * 1000).toLocaleTimeString([], format);
}
