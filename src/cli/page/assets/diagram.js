// The drawing of one tree. The server lays it out, as for `bt show`; this colours and folds it.

import { svg } from "./dom.js";
import { insist } from "./link.js";

const MARKS = { RUNNING: "▶", SUCCESS: "✓", FAILURE: "✕", HALTED: "■", SKIPPED: "»" };
/** Below this scale, text is only specks. */
const TEXT_SCALE = 0.3;

export class Diagram {
  #world;
  #tree;
  #descendants;
  #cells = new Map();
  /** Counts the layouts that were asked for. Only the last is wanted. */
  #requests = 0;
  folded = new Set();
  /** The folds that were opened to show a node, and not by the user. */
  #lent = new Set();

  constructor(world, tree) {
    this.#world = world;
    this.#tree = tree;
    world.replaceChildren();
    this.#descendants = tree.nodes.map(() => 0);
    for (const { id, parent } of tree.nodes.toReversed()) {
      if (parent !== null) this.#descendants[parent] += this.#descendants[id] + 1;
    }
  }

  /** Folds the branches off the running path, but none so small that folding saves nothing. */
  foldIdle(statuses) {
    const branches = this.#tree.nodes.map(({ id }) => id).filter((id) => this.#descendants[id] > 1);
    // The trunk stays open, down to the first node with several children.
    const isTrunk = (id) => id + this.#descendants[id] === this.#descendants[0] &&
      this.lineage(id).length === id + 1;
    const isOpen = (id) => statuses[id] === "RUNNING";
    this.folded = new Set(branches.filter((id) => !isTrunk(id) && !isOpen(id)));
    this.#lent = new Set(branches.filter((id) => !isTrunk(id) && isOpen(id)));
  }

  unfoldAll() {
    this.folded.clear();
    this.#lent.clear();
  }

  toggle(id) {
    if (!this.#descendants[id]) return;
    this.#lent.delete(id);
    if (!this.folded.delete(id)) this.folded.add(id);
  }

  /** The ids from the root down to a node. */
  lineage(id) {
    const ids = [];
    for (let node = this.#tree.nodes[id]; node; node = this.#tree.nodes[node.parent]) {
      ids.unshift(node.id);
    }
    return ids;
  }

  /** Opens the folds that hide these nodes, closes those that it opened for others, and tells
   *  whether that changed anything. */
  uncover(ids) {
    const above = new Set(ids.flatMap((id) => this.lineage(id).slice(0, -1)));
    const opening = [...above].filter((id) => this.folded.has(id));
    const closing = [...this.#lent].filter((id) => above.size > 0 && !above.has(id));
    opening.forEach((id) => { this.folded.delete(id); this.#lent.add(id); });
    closing.forEach((id) => { this.#lent.delete(id); this.folded.add(id); });
    return opening.length + closing.length > 0;
  }

  /** Lays the tree out anew, and tells whether it did: a later call or tree overrules it. */
  async draw(onFailure) {
    const request = ++this.#requests;
    const body = [this.#tree.shape, ...this.folded].join(",");
    const isWanted = () => request === this.#requests;
    const markup = await insist("diagram", { body, isWanted, onFailure });
    if (markup === null) return false;
    // As an SVG document, it would be searched for its title at each node's tooltip.
    const group = new DOMParser().parseFromString(markup, "application/xml").documentElement;
    this.#world.replaceChildren(group);
    const edges = new Map([...group.querySelectorAll(".edge")].map((e) => [e.dataset.id, e]));
    this.#cells = new Map([...group.querySelectorAll(".node")].map((node) =>
      [Number(node.dataset.id), this.#equip(node, edges.get(node.dataset.id))]));
    return true;
  }

  discard() {
    this.#requests += 1;
  }

  drawnIds() {
    return [...this.#cells.keys()];
  }

  #equip(node, edge) {
    const id = Number(node.dataset.id);
    const { e: x, f: y } = node.transform.baseVal.getItem(0).matrix;
    const size = (name) => Number(node.querySelector(".box").getAttribute(name));
    const [width, height] = [size("width"), size("height")];
    const mark = svg("text", { class: "mark", x: width - 18, y: height / 2 + 4 });
    node.append(mark);
    // Until it is known to be in view, or the text of thousands of nodes would be laid out.
    node.classList.add("blank");
    if (this.#descendants[id] > 0) {
      const label = this.folded.has(id) ? `+${this.#descendants[id]}` : "−";
      const span = 9 + 7 * label.length;
      node.append(svg("g", { class: "handle", transform: `translate(${width - 6} ${height / 2})` },
        svg("rect", { class: "reach", x: -12, y: -20, width: span + 24, height: 40 }),
        svg("rect", { y: -8, width: span, height: 16, rx: 8 }),
        svg("text", { x: span / 2, y: 4 }, label)));
    }
    return { node, edge, mark, box: { x, y, width, height }, status: null };
  }

  /** Touches only the nodes that look different now. */
  paint({ statuses, active, causes, halted, fault }, selected) {
    const [leading, justHalted] = [active, halted].map((ids) =>
      new Set(ids.flatMap((id) => this.lineage(id))));
    // Branches that earlier switches have halted keep their marks, but lose their colours.
    const bygone = new Set();
    const busy = new Set(this.#tree.nodes
      .filter(({ id }) => statuses[id] === "RUNNING" && this.#cells.has(id))
      .map(({ parent }) => parent));
    for (const [id, cell] of this.#cells) {
      const status = statuses[id];
      const mark = id === fault ? "!" : MARKS[status] ?? "";
      if (cell.mark.textContent !== mark) cell.mark.textContent = mark;
      if (cell.status !== status) {
        cell.status = cell.node.dataset.status = status;
        if (cell.edge) cell.edge.dataset.status = status;
        // Siblings share a trunk, on which the running edge must lie on top.
        if (status === "RUNNING") cell.edge?.parentNode.append(cell.edge);
      }
      const isOldHalt = status === "HALTED" && statuses[0] === "RUNNING" && !justHalted.has(id);
      if (isOldHalt || bygone.has(this.#tree.nodes[id].parent)) bygone.add(id);
      cell.node.classList.toggle("tinted", status !== "IDLE" && !bygone.has(id));
      cell.node.classList.toggle("active", status === "RUNNING" && leading.has(id) && !busy.has(id));
      cell.node.classList.toggle("cause", causes.includes(id));
      cell.node.classList.toggle("at-fault", id === fault);
      cell.node.classList.toggle("selected", id === selected);
    }
  }

  /** Leaves out the text that cannot be seen: browsers lay all of it out again at each zoom. */
  cull({ scale, left, top, right, bottom }) {
    for (const { node, box: { x, y, width, height } } of this.#cells.values()) {
      const inView = x < right && x + width > left && y < bottom && y + height > top;
      node.classList.toggle("blank", !inView || scale < TEXT_SCALE);
    }
  }

  /** Where a node is, or the fold that hides it. */
  box(id) {
    let node = this.#tree.nodes[id];
    while (node && !this.#cells.has(node.id)) node = this.#tree.nodes[node.parent];
    return this.#cells.get(node?.id)?.box;
  }
}
