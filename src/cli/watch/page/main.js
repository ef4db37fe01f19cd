// The page's state, and what changes it: the server's stream and the user.

import { Camera, READABLE_SCALE } from "./camera.js";
import { Diagram } from "./diagram.js";
import { byId, clock, show } from "./dom.js";
import { showBlackboard, showHealth, showNode, showTrail, timelineItem } from "./panels.js";

const TIMELINE_LENGTH = 200;
/** A tree with more nodes opens with its idle branches folded. */
const LARGE_TREE = 60;
const LETTERS = { R: "RUNNING", S: "SUCCESS", F: "FAILURE", K: "SKIPPED", H: "HALTED" };
const NO_VALUES = { values: {}, subtrees: {}, feedback: {} };

const state = {
  tree: null,
  snapshot: null,
  latestBlackboard: NO_VALUES,
  get blackboard() {
    return this.latestBlackboard.instance === this.tree.instance ? this.latestBlackboard : NO_VALUES;
  },
  /** Oldest first. */
  timeline: [],
  /** The entry of the timeline that is shown in place of the present. */
  past: null,
  selected: null,
  following: true,
};
let diagram = null;
const camera = new Camera(byId("canvas"), byId("world"), {
  onPan: () => follow(false),
  onMove: () => diagram?.cull(camera.view()),
});

/** What the diagram shows: the present, or the tick of a past switch. */
function moment() {
  const ids = (parts = []) => parts.map(({ node }) => node);
  if (!state.past) {
    const last = state.snapshot.history.findLast((event) => canVisit({ event }));
    const shown = state.snapshot.state === "running" ? last : undefined;
    return { ...state.snapshot, causes: ids(shown?.causes), halted: ids(shown?.halted) };
  }
  const { statuses, causes, started, halted } = state.past.event;
  const then = state.tree.nodes.map(({ id }) => LETTERS[statuses[id]] ?? "IDLE");
  // A switch of a very large tree has only the nodes that took part.
  halted.forEach(({ node }) => { then[node] = "HALTED"; });
  started.forEach(({ node }) => { then[node] = "RUNNING"; });
  causes.forEach(({ node, status }) => { then[node] = status; });
  return {
    statuses: then,
    active: ids([...started, ...halted]),
    causes: ids(causes),
    halted: ids(halted),
    explanations: Object.fromEntries(causes.map(({ node, detail }) => [node, detail])),
  };
}

function render() {
  if (!state.tree) return;
  const { tree, snapshot, past } = state;
  const shown = moment();
  document.title = `${tree.tree}: ${snapshot.state}`;
  show(byId("tree-name"), tree.tree);
  show(byId("state"), snapshot.state);
  byId("state").dataset.status = snapshot.state;
  byId("reason").textContent = byId("reason").title = snapshot.reason;
  show(byId("past"), past && `At ${clock(past.event.stamp)}: ${past.text}`);
  diagram.paint(shown, state.selected);
  showTrail(tree, diagram.lineage(shown.active[0]));
  showNode(state, shown);
  showHealth(state);
  showBlackboard(state);
}

let drawing = null;

/** Waits until the layout is the latest one asked for, which may overrule the one under way. */
async function drawn() {
  for (let awaited = null; awaited !== drawing;) await (awaited = drawing);
}

function redraw() {
  drawing = diagram.draw().then((isDrawn) => {
    if (!isDrawn) return;
    diagram.cull(camera.view());
    render();
  });
  return drawn();
}

/** Unfolds and pans until the first of these nodes is in view. */
async function goTo(ids) {
  await (diagram.uncover(ids) ? redraw() : drawn());
  const box = diagram.box(ids[0]);
  if (box) camera.reveal(box);
}

function follow(following) {
  state.following = following;
  byId("follow").ariaPressed = following;
  if (following && diagram) goTo(moment().active);
}

async function openTree(tree) {
  diagram?.discard();
  diagram = new Diagram(byId("world"), tree);
  Object.assign(state, { tree, selected: null });
  if (tree.nodes.length > LARGE_TREE) diagram.foldIdle(state.snapshot.statuses);
  visit(null);
  state.timeline.forEach((entry) => entry.item.classList.toggle("plain", !canVisit(entry)));
  await redraw();
  camera.fit(READABLE_SCALE);
  follow(true);
}

const canVisit = ({ event }) => event.kind === "switch" && event.instance === state.tree?.instance;

/** Shows the tick of a timeline entry, or with null the present. */
function visit(entry) {
  state.past?.item.removeAttribute("aria-current");
  state.past = entry;
  entry?.item.setAttribute("aria-current", "true");
  entry?.item.scrollIntoView({ block: "nearest" });
  byId("live").ariaPressed = !entry;
  render();
  if (entry) goTo([...moment().active, ...moment().causes]);
  else follow(state.following);
}

function step(direction) {
  const stops = [...state.timeline.filter(canVisit), null];
  const next = stops[Math.max(0, stops.indexOf(state.past) + direction)];
  if (next !== undefined) visit(next);
}

function extendTimeline(entries) {
  for (const entry of entries) {
    entry.item = timelineItem(entry);
    entry.item.addEventListener("click", () => canVisit(entry) && visit(entry));
    state.timeline.push(entry);
    byId("timeline").prepend(entry.item);
  }
  // While the user looks back, more is kept so that the entries around stay to step through.
  const excess = state.timeline.length - TIMELINE_LENGTH * (state.past ? 10 : 1);
  state.timeline.splice(0, Math.max(0, excess)).forEach(({ item }) => item.remove());
}

function receive({ link, tree, snapshot, blackboard, journal }) {
  if (link) {
    show(byId("trouble"), link.trouble);
    show(byId("doubt"), link.doubt);
    show(byId("executor"), link.name && `${link.name} · tick ${link.tick}`);
  }
  const moved = snapshot && String(snapshot.active) !== String(state.snapshot?.active);
  state.snapshot = snapshot ?? state.snapshot;
  state.latestBlackboard = blackboard ?? state.latestBlackboard;
  if (journal) extendTimeline(journal);
  if (tree) return openTree(tree);
  render();
  if (moved && state.following && !state.past) goTo(snapshot.active);
}

function find(event) {
  const wanted = event.target.value.trim().toLowerCase();
  const matches = state.tree.nodes.filter(({ name, type }) =>
    wanted && `${name} ${type}`.toLowerCase().includes(wanted));
  event.target.ariaInvalid = matches.length === 0;
  if (matches.length === 0) return;
  const next = event.key === "Enter" && matches.find(({ id }) => id > state.selected);
  select((next || matches[0]).id);
}

function select(id) {
  state.selected = id;
  follow(false);
  render();
  if (camera.scale < READABLE_SCALE) camera.zoom(1 / camera.scale);
  goTo([id]);
}

function clickDiagram({ target }) {
  const node = target.closest(".node");
  if (!node) return;
  const id = Number(node.dataset.id);
  if (target.closest(".handle")) {
    diagram.toggle(id);
    // Following would undo a fold over the active branch at the next switch.
    if (diagram.folded.has(id) && node.dataset.status === "RUNNING") follow(false);
    redraw();
  } else {
    state.selected = state.selected === id ? null : id;
    render();
    byId("panels").scrollTo(0, 0);
  }
}

async function refold(change) {
  change();
  await redraw();
  camera.fit(READABLE_SCALE);
  follow(state.following);
}

const on = (id, type, act) => byId(id).addEventListener(type, (event) => diagram && act(event));
on("canvas", "click", clickDiagram);
on("trail", "click", ({ target }) => target.value && select(Number(target.value)));
on("find", "input", find);
on("find", "keydown", (event) => event.key === "Enter" && find(event));
on("follow", "click", () => follow(!state.following));
on("fold", "click", () => refold(() => diagram.foldIdle(moment().statuses)));
on("unfold", "click", () => refold(() => diagram.unfoldAll()));
on("fit", "click", () => camera.fit());
on("zoom-in", "click", () => camera.zoom(1.3));
on("zoom-out", "click", () => camera.zoom(1 / 1.3));
on("back", "click", () => step(-1));
on("forward", "click", () => step(1));
on("live", "click", () => visit(null));
on("values", "toggle", render);
document.addEventListener("keydown", ({ key, target }) => {
  if (!diagram || target === byId("find")) return;
  if (key === "ArrowLeft") step(-1);
  if (key === "ArrowRight") step(1);
  if (key === "Escape") visit(null);
});

const stream = new EventSource("stream");
stream.addEventListener("message", ({ data }) => receive(JSON.parse(data)));
stream.addEventListener("error", () => show(byId("trouble"), "No connection to bt watch"));
// Every connection begins with the whole journal.
stream.addEventListener("open", () => {
  state.timeline = [];
  byId("timeline").replaceChildren();
});
