// What the user sees of the tree: the folds, the selection, the search and the following.

import { Camera, READABLE_SCALE } from "./camera.js";
import { Diagram } from "./diagram.js";
import { byId, show } from "./dom.js";
import { showTrail } from "./panels.js";

/** A tree with more nodes opens with its idle branches folded. */
const LARGE_TREE = 60;
const PAN_STEP = 80;
const ZOOM_STEP = 1.3;

const plain = (text) => text.trim().toLowerCase().replace(/\s+/g, " ");

/** The nodes that a snapshot draws attention to. */
function highlights(snapshot) {
  const ids = (parts = []) => parts.map(({ node }) => node);
  const last = snapshot.history.findLast(({ kind, instance }) =>
    kind === "switch" && instance === snapshot.instance);
  const shown = snapshot.state === "running" ? last : undefined;
  return { ...snapshot, causes: ids(shown?.causes), halted: ids(shown?.halted) };
}

export class TreeView {
  #camera;
  #diagram = null;
  #tree = null;
  #snapshot = null;
  #drawing = null;
  #needsFit = false;
  #isFollowing = true;
  #onSelect;
  selected = null;

  constructor({ onSelect }) {
    this.#onSelect = onSelect;
    this.#camera = new Camera(byId("canvas"), byId("world"), {
      onPan: () => this.#follow(false),
      onZoom: () => {
        const box = this.#diagram?.box(this.#focus()[0]);
        if (box && !this.#camera.sees(box)) this.#follow(false);
      },
      onResize: () => this.#diagram && this.#settle(),
      onMove: () => this.#diagram?.cull(this.#camera.view()),
    });
    const on = (id, type, act) =>
      byId(id).addEventListener(type, (event) => this.#diagram && act(event));
    on("canvas", "click", (event) => this.#click(event));
    on("trail", "click", ({ target }) => target.value && this.select(Number(target.value)));
    on("find", "input", () => this.#find(0));
    on("find", "keydown", ({ key, shiftKey }) => key === "Enter" && this.#find(shiftKey ? -1 : 1));
    on("follow", "click", () => this.#follow(!this.#isFollowing));
    on("fold", "click", () => this.#refold(() => this.#diagram.foldIdle(this.#snapshot.statuses)));
    on("unfold", "click", () => this.#refold(() => this.#diagram.unfoldAll()));
    on("fit", "click", () => this.#camera.fit());
    on("zoom-in", "click", () => this.#camera.zoomByHand(ZOOM_STEP));
    on("zoom-out", "click", () => this.#camera.zoomByHand(1 / ZOOM_STEP));
    on("close", "click", () => this.select(null));
  }

  show({ tree, snapshot }) {
    const before = this.#snapshot && String(this.#focus());
    this.#snapshot = highlights(snapshot);
    if (tree.shape !== this.#tree?.shape) {
      this.#open(tree);
    } else if (this.#isFollowing && String(this.#focus()) !== before) {
      this.#goTo(this.#focus());
    }
    this.#paint();
    showTrail(tree, this.#diagram.lineage(snapshot.active[0]));
  }

  /** Acts on a key, and tells whether it was one for the tree. */
  press({ key, shiftKey, target }) {
    if (!this.#diagram) return false;
    const pan = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] }[key];
    const isOnTree = target === byId("canvas") || target === document.body;
    if (pan && shiftKey) this.#camera.pan(pan[0] * PAN_STEP, pan[1] * PAN_STEP);
    else if (pan?.[1] && isOnTree) this.#walk(-pan[1]);
    else if (["Enter", " "].includes(key) && isOnTree && this.selected !== null) this.#toggle(this.selected);
    else if (key === "Escape" && this.selected !== null) this.select(null);
    else if (key === "+" || key === "=") byId("zoom-in").click();
    else if (key === "-") byId("zoom-out").click();
    else if (key === "0") byId("fit").click();
    else if (key === "f") byId("follow").click();
    else if (key === "/") byId("find").select();
    else return false;
    return true;
  }

  select(id) {
    this.selected = id;
    this.#onSelect();
    if (id === null) return;
    this.#follow(false);
    if (this.#camera.scale < READABLE_SCALE) this.#camera.zoom(1 / this.#camera.scale);
    this.#goTo([id]);
  }

  /** The nodes to keep in view. */
  #focus() {
    const { fault, active } = this.#snapshot;
    return fault === undefined ? active : [fault];
  }

  #open(tree) {
    this.#diagram?.discard();
    this.#diagram = new Diagram(byId("world"), tree);
    this.#tree = tree;
    this.selected = null;
    this.#isFollowing = true;
    this.#refold(() => tree.nodes.length > LARGE_TREE && this.#diagram.foldIdle(this.#snapshot.statuses));
  }

  #paint() {
    this.#diagram.paint(this.#snapshot, this.selected);
    const node = this.#tree.nodes[this.selected];
    const label = node ? `${node.name}, ${this.#snapshot.statuses[node.id]}` : "The tree";
    byId("canvas").ariaLabel = label;
  }

  /** Waits until the layout is the latest one asked for, which may overrule the one under way. */
  async #drawn() {
    for (let awaited = null; awaited !== this.#drawing;) await (awaited = this.#drawing);
  }

  #redraw() {
    const onFailure = () => show(byId("undrawn"), "Cannot fetch the diagram; trying again");
    this.#drawing = this.#diagram.draw(onFailure).then((isDrawn) => {
      if (!isDrawn) return;
      show(byId("undrawn"));
      this.#diagram.cull(this.#camera.view());
      this.#paint();
    });
    return this.#drawn();
  }

  async #refold(change) {
    change();
    await this.#redraw();
    this.#needsFit = true;
    this.#settle();
  }

  /** On a phone the canvas has no size while another tab is shown, so this waits for one. */
  #settle() {
    if (byId("canvas").clientWidth === 0) return;
    if (this.#needsFit) this.#camera.fit(READABLE_SCALE);
    this.#needsFit = false;
    this.#follow(this.#isFollowing);
  }

  /** Unfolds and pans until the first of these nodes is in view. */
  async #goTo(ids) {
    const diagram = this.#diagram;
    await (diagram.uncover(ids) ? this.#redraw() : this.#drawn());
    const box = diagram === this.#diagram && diagram.box(ids[0]);
    if (box) this.#camera.reveal(box);
  }

  #follow(isFollowing) {
    this.#isFollowing = isFollowing;
    byId("follow").ariaPressed = isFollowing;
    if (isFollowing) this.#goTo(this.#focus());
  }

  #toggle(id) {
    this.#diagram.toggle(id);
    // Following would undo a fold over the active branch at the next switch.
    if (this.#diagram.folded.has(id) && this.#snapshot.statuses[id] === "RUNNING") this.#follow(false);
    this.#redraw();
  }

  #click({ target }) {
    const node = target.closest(".node");
    if (!node) return;
    const id = Number(node.dataset.id);
    if (target.closest(".handle")) {
      this.#toggle(id);
    } else {
      this.selected = this.selected === id ? null : id;
      this.#onSelect({ isPointedAt: this.selected !== null });
    }
  }

  /** Selects the next or the previous node that is drawn, and at first the active one. */
  #walk(direction) {
    const ids = this.#diagram.drawnIds();
    const start = this.#focus().find((id) => ids.includes(id)) ?? ids[0];
    const next = this.selected === null ? start : ids[ids.indexOf(this.selected) + direction];
    if (next !== undefined) this.select(next);
  }

  #find(direction) {
    const wanted = plain(byId("find").value);
    const words = ({ name, type, path, ports }) =>
      [name, type, path, ...ports.map((port) => `${port.name}=${port.text}`)].join(" ");
    const ids = this.#tree.nodes.filter((node) => wanted && plain(words(node)).includes(wanted))
      .map(({ id }) => id);
    const index = direction === 0 ? 0 : (ids.indexOf(this.selected) + direction + ids.length) % ids.length;
    byId("find").ariaInvalid = Boolean(wanted) && ids.length === 0;
    show(byId("found"), wanted && (ids.length > 0 ? `${index + 1} of ${ids.length}` : "Not found"));
    if (ids.length > 0) this.select(ids[index]);
  }
}
