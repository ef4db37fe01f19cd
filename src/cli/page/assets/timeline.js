// The time line: a track to drag along, and the list of what has happened.

import { byId, clock, html, show, svg } from "./dom.js";

/** How many everyday entries are kept, and how many notable ones, as in entry.rs. */
const KEPT = { everyday: 20_000, notable: 5000 };
/** How many of each sort the list has at a time. */
const LISTED = { any: 150, notable: 50 };
/** Where marks fall together, the last of these is drawn. */
const RANKS = ["note", "switch", "job", "notice", "preempted", "fault"];
/** The width of the track's drawing. */
const COLUMNS = 500;

const rank = ({ kind }) => RANKS.indexOf(kind);
const isNotable = ({ kind }) => kind === "preempted" || kind === "fault";

/** The `count` entries around the time `at`. */
function around(entries, at, count) {
  const next = entries.findLastIndex((entry) => entry.at <= at) + 1;
  const end = Math.min(entries.length, Math.max(count, next + count / 2));
  return entries.slice(Math.max(0, end - count), end);
}

export class Timeline {
  /** Oldest first. */
  #entries = [];
  #onChoose;
  /** The items in the list, by their entries. */
  #items = new Map();
  /** The time that the list was made around, and whether it has to be made anew. */
  #listedAt = Infinity;
  #isListDue = true;
  #current = null;
  /** The part of the span that the track shows. */
  #window = { start: 0, end: 0 };
  #isDragged = false;
  #drawnMarks = "";
  #revision = 0;
  span = null;
  isCut = false;

  /** `onChoose` gets a time, and the entry if one was chosen. */
  constructor({ onChoose, onChange }) {
    this.#onChoose = onChoose;
    const slider = byId("slider");
    slider.addEventListener("input", () => {
      const { start, end } = this.#window;
      onChoose(Math.round(start + (end - start) * (slider.value / slider.max)));
    });
    slider.addEventListener("pointerdown", () => { this.#isDragged = true; });
    for (const type of ["pointerup", "pointercancel"]) {
      window.addEventListener(type, () => { this.#isDragged = false; });
    }
    new ResizeObserver(() => this.#revealCurrent()).observe(byId("timeline"));
    byId("scale").addEventListener("change", onChange);
    byId("notable").addEventListener("change", () => {
      this.#isListDue = true;
      onChange();
    });
  }

  add(entries, { afresh }) {
    if (!afresh && entries.length === 0) return;
    let all = (afresh ? entries : this.#entries.concat(entries)).sort((a, b) => a.at - b.at);
    if (all.length > 1.1 * KEPT.everyday + KEPT.notable) {
      const everyday = all.filter((entry) => !isNotable(entry)).slice(-KEPT.everyday);
      all = [...everyday, ...all.filter(isNotable).slice(-KEPT.notable)].sort((a, b) => a.at - b.at);
    }
    this.#entries = all;
    this.#isListDue = true;
    this.#revision += 1;
  }

  #wanted() {
    return byId("notable").checked ? this.#entries.filter(isNotable) : this.#entries;
  }

  /** The weightiest of the entries that have the time of this one. */
  #foremost(entry) {
    const together = this.#wanted().filter(({ at }) => at === entry?.at);
    return together.reduce((best, other) => (rank(other) >= rank(best) ? other : best), entry);
  }

  /** The entry before or after the time `at`. */
  neighbour(at, direction) {
    const entries = this.#wanted();
    return this.#foremost(direction < 0
      ? entries.findLast((entry) => entry.at < at) : entries.find((entry) => entry.at > at));
  }

  /** `at` is the time that is looked at, or null for the present. */
  render(at, chosen) {
    if (!this.span) return;
    this.#drawTrack(at);
    const current = at === null ? null : chosen ?? this.neighbour(at + 1, -1) ?? null;
    const hasMoved = current !== this.#current;
    if (hasMoved && !this.#items.has(current)) {
      this.#listedAt = at ?? Infinity;
      this.#isListDue = true;
    } else if (hasMoved && this.#listedAt === Infinity) {
      this.#listedAt = at;
    }
    this.#current = current;
    const wasListDue = this.#isListDue;
    if (wasListDue) this.#list();
    if (!hasMoved && !wasListDue) return;
    for (const [entry, item] of this.#items) {
      item.ariaCurrent = entry === current ? "true" : null;
      item.classList.toggle("ahead", at !== null && entry.at > at);
    }
    if (hasMoved) this.#revealCurrent();
    if (hasMoved && at === null) byId("timeline").scrollTo(0, 0);
  }

  #revealCurrent() {
    this.#items.get(this.#current)?.scrollIntoView({ block: "nearest" });
  }

  /** Leaves the items that stay where they are, so that the focus and the scrolling do too. */
  #list() {
    this.#isListDue = false;
    const entries = this.#wanted();
    const near = new Set([
      ...around(entries, this.#listedAt, LISTED.any),
      ...around(entries.filter(isNotable), this.#listedAt, LISTED.notable),
    ]);
    for (const [entry, item] of this.#items) {
      if (near.has(entry)) continue;
      item.remove();
      this.#items.delete(entry);
    }
    let older = null;
    for (const entry of entries.filter((candidate) => near.has(candidate))) {
      if (!this.#items.has(entry)) {
        this.#items.set(entry, byId("timeline").insertBefore(this.#item(entry), older));
      }
      older = this.#items.get(entry);
    }
    const count = `${near.size} of ${entries.length}; drag the time line for others.`;
    show(byId("listed"), near.size < entries.length && count, this.isCut && " The oldest are left out.");
  }

  #item(entry) {
    const reason = entry.reason && html("span", { class: "why" }, entry.reason);
    const time = html("time", {}, clock(entry.at, this.span.end));
    // The arrow keys step through the list, so Tab need not.
    const button = html("button", { tabindex: -1 }, time, entry.text, reason);
    button.addEventListener("click", () => this.#onChoose(entry.at, entry));
    return html("li", { class: entry.kind }, button);
  }

  /** The window stays where it is while it has the time that is looked at. */
  #moveWindow(at) {
    const { span } = this;
    const length = Math.min(span.end - span.start, Number(byId("scale").value) * 1e6);
    let { start, end } = this.#window;
    if (end - start !== length || at < start || at > end) start = at - length / 2;
    start = Math.round(Math.max(span.start, Math.min(span.end - length, start)));
    end = start + length;
    this.#window = { start, end };
  }

  #drawTrack(at) {
    const slider = byId("slider");
    if (!this.#isDragged) this.#moveWindow(at ?? this.span.end);
    const { start, end } = this.#window;
    const share = (time) => (end > start ? (time - start) / (end - start) : 1);
    if (!this.#isDragged) slider.value = slider.max * (at === null ? 1 : share(at));
    slider.ariaValueText = at === null ? "now" : clock(at);
    const drawing = `${start} ${end} ${this.#revision}`;
    if (drawing === this.#drawnMarks) return;
    this.#drawnMarks = drawing;
    show(byId("track-start"), clock(start, this.span.end));
    show(byId("track-end"), clock(end, this.span.end));
    const columns = new Map();
    for (const entry of this.#entries.filter((one) => one.at >= start && one.at <= end)) {
      const column = Math.round(COLUMNS * share(entry.at));
      columns.set(column, Math.max(rank(entry), columns.get(column) ?? 0));
    }
    byId("marks").replaceChildren(...RANKS.map((kind, weight) => {
      const top = isNotable({ kind }) ? 0 : 3;
      const strokes = [...columns].filter(([, drawn]) => drawn === weight);
      return svg("path", { class: kind, d: strokes.map(([x]) => `M${x} ${top}V${10 - top}`).join("") });
    }));
  }
}
