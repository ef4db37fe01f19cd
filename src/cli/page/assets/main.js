// The page's state, and what changes it: the server's news and the user.

import { byId, clock, isDate, show } from "./dom.js";
import { insist, listen } from "./link.js";
import { showBlackboard, showHealth, showNode, statusWord } from "./panels.js";
import { Timeline } from "./timeline.js";
import { TreeView } from "./view.js";

const NO_VALUES = { values: {}, subtrees: {}, feedback: {} };
/** In microseconds, as all times are. An executor is heard of every second. */
const LONG_SILENCE = 3e6;

const state = {
  link: {},
  isConnected: true,
  /** The tree, snapshot and blackboard of now. A record has none. */
  present: {},
  /** The point that the user has chosen, with its entry if it has one, or null for the present. */
  chosen: null,
  /** The view that the server last gave of the past, and the `point` that it was asked for. */
  past: null,
  /** Why the chosen point cannot be shown. */
  refusal: null,
  /** The ticks that the user has stepped on, or back, while a view was on its way. */
  steps: 0,
};
const isRecord = () => Boolean(state.link.opens_at);

const view = new TreeView({
  onSelect: ({ isPointedAt } = {}) => {
    render();
    byId("panels").scrollTo(0, 0);
    if (isPointedAt) showTab("details");
  },
});
const timeline = new Timeline({
  onChoose: (at, entry) => (entry || at < timeline.span.end ? visit({ at, entry }) : visitEnd()),
  onChange: render,
});

/** The tree, snapshot and blackboard to show, which are all of one time. */
function currentScene() {
  const { tree, snapshot, blackboard } = state.past ?? state.present;
  if (!tree) return null;
  const hasValues = blackboard?.instance === snapshot.instance;
  const isStale = !state.past && Boolean(!state.isConnected || state.link.trouble);
  return { tree, snapshot, blackboard: hasValues ? blackboard : NO_VALUES, hasValues, isStale };
}

/** The time of the chosen point. That of a tick is known only from its view. */
function chosenTime() {
  const { chosen, past } = state;
  return Number.isInteger(chosen?.tick) && past ? past.at : chosen?.at ?? null;
}

function render() {
  const { link, isConnected, chosen, past } = state;
  const scene = currentScene();
  const trouble = isConnected ? link.trouble : "No answer from bt; nothing here is live";
  show(byId("trouble"), [trouble, state.refusal].filter((text) => text).join(". "));
  show(byId("doubt"), link.doubt);
  show(byId("executor"), link.name, link.name && !past && !isRecord() && ` · tick ${link.tick}`);
  document.body.classList.toggle("stale", Boolean(scene?.isStale));
  document.body.classList.toggle("past", Boolean(past));
  show(byId("live"), isRecord() ? "End" : "Live");
  byId("live").ariaPressed = !chosen && !trouble;
  byId("go-to").placeholder = isRecord() ? "Time or tick" : "Go to a time";
  showPastLabel();
  timeline.render(chosenTime(), chosen?.entry);
  if (!scene) return;

  const { tree, snapshot, isStale } = scene;
  const when = past ? ` at ${clock(past.at)}` : "";
  document.title = `${tree.tree}: ${isStale ? "no contact" : snapshot.state}${when}`;
  show(byId("tree-name"), tree.tree || "No tree");
  show(byId("state"), statusWord(snapshot.state, isStale));
  byId("state").dataset.status = snapshot.state;
  byId("reason").textContent = snapshot.reason;
  byId("reason").title = snapshot.reason;
  view.show(scene);
  showNode(scene, view.selected);
  showHealth(scene);
  showBlackboard(scene);
}

function showPastLabel() {
  const { past } = state;
  const entry = past?.point.entry;
  const story = entry && `: ${entry.text}${entry.reason && `, because ${entry.reason}`}`;
  const isFar = past && !Number.isInteger(past.point.tick) && past.point.at - past.at > LONG_SILENCE;
  const caveats = [isFar && `Nothing is known from then until ${clock(past.point.at)}`, past?.caveat];
  const time = past && clock(past.at, isRecord() ? 0 : timeline.span.end);
  show(byId("past"), past && `At ${time}, tick ${past.tick}`, story);
  show(byId("caveat"), caveats.filter((text) => text).join(". "));
  for (const id of ["past", "caveat"]) byId(id).title = byId(id).textContent;
}

let isFetching = false;

/** Has one request under way at a time, so a drag skips the points that it has passed. */
async function fetchPast() {
  if (isFetching) return;
  isFetching = true;
  for (let point = null; state.chosen && state.chosen !== point;) {
    point = state.chosen;
    const known = currentScene()?.tree;
    const text = await insist(`past?${[point.at, point.tick, known?.shape]}`, {
      isWanted: () => state.chosen !== null,
      onFailure: () => {
        state.refusal = "Cannot fetch that time; trying again";
        render();
      },
    });
    if (text === null) continue;
    const answer = JSON.parse(text);
    state.refusal = answer.refusal;
    if (!answer.refusal) state.past = { ...answer, tree: answer.tree ?? known, point };
    takeStep();
    render();
  }
  isFetching = false;
}

/** Shows a point of the past, or with null the present. */
function visit(point) {
  Object.assign(state, { chosen: point, steps: 0 });
  if (!point) Object.assign(state, { past: null, refusal: null });
  render();
  fetchPast();
}

const visitEnd = () => visit(isRecord() ? { at: timeline.span.end } : null);

function takeStep() {
  const direction = Math.sign(state.steps);
  const next = direction && state.past?.[direction < 0 ? "earlier" : "later"];
  state.steps = next ? state.steps - direction : 0;
  if (next) state.chosen = { ...next };
}

function stepTick(direction) {
  if (!state.chosen) {
    if (direction < 0 && timeline.span) visit({ at: timeline.span.end });
    return;
  }
  state.steps += direction;
  if (isFetching) return;
  const before = state.chosen;
  takeStep();
  if (state.chosen !== before) fetchPast();
}

function stepEntry(direction) {
  if (!timeline.span) return;
  const entry = timeline.neighbour(chosenTime() ?? Infinity, direction);
  if (entry) visit({ at: entry.at, entry });
  else if (direction > 0) visitEnd();
}

/** The point for a time of day, a simulation's seconds, or the number of a record's tick. */
function namedPoint(text, { start, end }) {
  const tick = text.match(/^(?:tick:?\s*)?(\d{1,15})$/)?.[1];
  if (tick && isRecord()) return { at: end, tick: Number(tick) };
  let at = Math.round(parseFloat(text) * 1e6);
  const parts = text.match(/^(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))?$/);
  if (parts && isDate(end)) {
    const date = new Date(end / 1000);
    date.setHours(parts[1], parts[2], 0, Math.round((parts[3] ?? 0) * 1000));
    if (date * 1000 > end) date.setDate(date.getDate() - 1);
    // A time is shown cut to the millisecond, so it stands for all of that.
    at = date * 1000 + 999;
  }
  return at >= start && at <= end + 999 ? { at } : null;
}

function goToNamed({ target }) {
  const point = timeline.span && namedPoint(target.value.trim(), timeline.span);
  target.ariaInvalid = Boolean(target.value) && !point;
  if (point) visit(point);
}

/** On a small screen, one of the tree, the details and the events is shown at a time. */
function showTab(name) {
  document.body.dataset.tab = name;
  for (const tab of byId("tabs").children) tab.ariaPressed = tab.value === name;
}

function receive({ afresh, link, span, entries, is_cut: isCut, tree, snapshot, blackboard }) {
  const kept = afresh ? {} : state.present;
  state.present = {
    tree: tree ?? kept.tree,
    snapshot: snapshot ?? kept.snapshot,
    blackboard: blackboard ?? kept.blackboard,
  };
  state.link = link ?? state.link;
  Object.assign(timeline, { span: span ?? timeline.span, isCut });
  timeline.add(entries, { afresh });
  if (afresh && span) return visit(state.link.opens_at ?? null);
  // The last second is not on the disk yet, so its record may have come since.
  const { chosen, past } = state;
  if (span && past?.caveat && !isFetching && span.end - chosen.at < LONG_SILENCE) visit({ ...chosen });
  return (link || span || snapshot || blackboard || entries.length > 0) && render();
}

function press(event) {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || byId("keys").open) return;
  if (target.matches("input[type=search], input[type=text], select")) {
    if (key === "Escape") byId("canvas").focus();
    return;
  }
  const step = target === byId("slider") ? stepTick : stepEntry;
  const actions = {
    ArrowLeft: () => step(-1),
    ArrowRight: () => step(1),
    ",": () => stepTick(-1),
    ".": () => stepTick(1),
    Escape: () => !isRecord() && visit(null),
    "?": () => byId("keys").showModal(),
  };
  if (!view.press(event)) {
    if (!Object.hasOwn(actions, key)) return;
    actions[key]();
  }
  event.preventDefault();
}

const on = (id, type, act) => byId(id).addEventListener(type, act);
on("back", "click", () => stepEntry(-1));
on("forward", "click", () => stepEntry(1));
on("tick-back", "click", () => stepTick(-1));
on("tick-on", "click", () => stepTick(1));
on("live", "click", visitEnd);
on("go-to", "keydown", (event) => event.key === "Enter" && goToNamed(event));
on("values", "toggle", ({ target }) => {
  render();
  if (target.open) target.scrollIntoView({ block: "nearest" });
});
on("filter", "input", render);
on("help", "click", () => byId("keys").showModal());
on("tabs", "click", ({ target }) => target.value && showTab(target.value));
document.addEventListener("keydown", press);

listen({
  onNews: receive,
  onLink: (isConnected) => {
    if (isConnected === state.isConnected) return;
    state.isConnected = isConnected;
    render();
  },
});
