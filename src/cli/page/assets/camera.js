// Pan and zoom.

const [MIN_SCALE, MAX_SCALE] = [0.02, 3];
/** Below this the names cannot be read, or a finger cannot hit a handle. */
export const READABLE_SCALE = matchMedia("(pointer: coarse)").matches ? 0.85 : 0.7;
const PADDING = { x: 24, y: 20 };
/** How far a press may wander and still be a click. */
const CLICK_SLOP = 4;

export class Camera {
  #canvas;
  #world;
  #onMove;
  #onPan;
  #onZoom;
  /** Where each finger, or the mouse, that presses the canvas last moved the view from. */
  #pointers = new Map();
  x = 0;
  y = 0;
  scale = 1;

  /** `onPan` and `onZoom` are called when the user moves the view, `onMove` whenever it moves. */
  constructor(canvas, world, { onPan, onZoom, onResize, onMove }) {
    this.#canvas = canvas;
    this.#world = world;
    this.#onMove = onMove;
    this.#onPan = onPan;
    this.#onZoom = onZoom;
    new ResizeObserver(() => {
      onResize();
      onMove();
    }).observe(canvas.parentNode);
    canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      const pixels = event.deltaMode ? event.deltaY * 30 : event.deltaY;
      const { x, y } = this.#placeOf(event);
      this.zoomByHand(Math.exp(-pixels / 500), x, y);
    }, { passive: false });
    canvas.addEventListener("pointerdown", (event) => {
      this.#pointers.set(event.pointerId, { ...this.#placeOf(event), isDragged: false });
    });
    canvas.addEventListener("pointermove", (event) => this.#drag(event));
    for (const type of ["pointerup", "pointercancel"]) {
      window.addEventListener(type, ({ pointerId }) => this.#pointers.delete(pointerId));
    }
  }

  #placeOf({ clientX, clientY }) {
    const frame = this.#canvas.getBoundingClientRect();
    return { x: clientX - frame.x, y: clientY - frame.y };
  }

  /** One pointer pans. With two, the view also scales with their distance. */
  #drag(event) {
    const from = this.#pointers.get(event.pointerId);
    if (!from || !event.buttons) return;
    const to = this.#placeOf(event);
    const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);
    if (!from.isDragged && distance(from, to) < CLICK_SLOP) return;
    // Capturing also keeps the release from counting as a click on a node.
    this.#canvas.setPointerCapture(event.pointerId);
    const other = [...this.#pointers.values()].find((pointer) => pointer !== from);
    this.#pointers.set(event.pointerId, { ...to, isDragged: true });
    const share = other ? 0.5 : 1;
    this.pan(share * (to.x - from.x), share * (to.y - from.y));
    if (other && distance(from, other) > 0) {
      this.zoom(distance(to, other) / distance(from, other), (to.x + other.x) / 2, (to.y + other.y) / 2);
    }
  }

  pan(dx, dy) {
    this.#set(this.x + dx, this.y + dy, this.scale);
    this.#onPan();
  }

  zoomByHand(factor, x, y) {
    this.zoom(factor, x, y);
    this.#onZoom();
  }

  zoom(factor, x = this.#canvas.clientWidth / 2, y = this.#canvas.clientHeight / 2) {
    const scale = Math.min(MAX_SCALE, Math.max(MIN_SCALE, this.scale * factor));
    const ratio = scale / this.scale;
    this.#set(x - (x - this.x) * ratio, y - (y - this.y) * ratio, scale);
  }

  /** Shows everything, or its top left corner if that would take less than `minScale`. */
  fit(minScale = MIN_SCALE) {
    const { width, height } = this.#world.getBBox();
    const room = this.#room();
    const scale = Math.max(minScale, Math.min(1.15, room.width / width, room.height / height));
    const centre = (space, size) => Math.max(0, (space - size * scale) / 2);
    const [x, y] = [centre(room.width, width), centre(room.height, height)];
    this.#set(PADDING.x + x, PADDING.y + y, scale);
  }

  /** Brings a box of the world into view, unless it is there already. */
  reveal({ x, y, width, height }) {
    const room = this.#room();
    if (room.width <= 0) return;
    const [left, top] = [this.x + x * this.scale - PADDING.x, this.y + y * this.scale - PADDING.y];
    const overhang = Math.max(0, left + width * this.scale - room.width);
    const dx = left < 0 ? -left : -overhang;
    const isLevel = top >= 0 && top + height * this.scale <= room.height;
    this.#set(this.x + dx, this.y + (isLevel ? 0 : room.height / 2 - top), this.scale);
  }

  /** Whether any of a box of the world is in view. */
  sees({ x, y, width, height }) {
    const { left, top, right, bottom } = this.view();
    return x < right && x + width > left && y < bottom && y + height > top;
  }

  /** The part of the world that is in view. */
  view() {
    const { x, y, scale } = this;
    const [right, bottom] = [this.#canvas.clientWidth - x, this.#canvas.clientHeight - y];
    return { scale, left: -x / scale, top: -y / scale, right: right / scale, bottom: bottom / scale };
  }

  #room() {
    const { clientWidth, clientHeight } = this.#canvas;
    return { width: clientWidth - 2 * PADDING.x, height: clientHeight - 2 * PADDING.y };
  }

  #set(x, y, scale) {
    Object.assign(this, { x, y, scale });
    this.#onMove();
    this.#world.setAttribute("transform", `translate(${x} ${y}) scale(${scale})`);
  }
}
