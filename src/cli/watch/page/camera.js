// Pan and zoom.

const [MIN_SCALE, MAX_SCALE] = [0.02, 3];
/** Below this the names cannot be read. */
export const READABLE_SCALE = 0.7;
const PADDING = { x: 24, y: 20 };
/** How far a press may wander and still be a click. */
const CLICK_SLOP = 4;

export class Camera {
  #canvas;
  #world;
  #onMove;
  x = 0;
  y = 0;
  scale = 1;

  /** `onPan` is called when the user drags the view, and `onMove` whenever it changes. */
  constructor(canvas, world, { onPan, onMove }) {
    this.#onMove = onMove;
    new ResizeObserver(onMove).observe(canvas.parentNode);
    this.#canvas = canvas;
    this.#world = world;
    canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      const pixels = event.deltaMode ? event.deltaY * 30 : event.deltaY;
      const frame = canvas.getBoundingClientRect();
      this.zoom(Math.exp(-pixels / 500), event.clientX - frame.x, event.clientY - frame.y);
    }, { passive: false });

    let grip = null;
    canvas.addEventListener("pointerdown", ({ clientX, clientY }) => {
      grip = { clientX, clientY, x: this.x, y: this.y };
    });
    canvas.addEventListener("pointermove", (event) => {
      if (!grip || !event.buttons) return;
      const [dx, dy] = [event.clientX - grip.clientX, event.clientY - grip.clientY];
      if (!canvas.hasPointerCapture(event.pointerId) && Math.hypot(dx, dy) < CLICK_SLOP) return;
      // Capturing also keeps the release from counting as a click on a node.
      canvas.setPointerCapture(event.pointerId);
      this.#set(grip.x + dx, grip.y + dy, this.scale);
      onPan();
    });
    window.addEventListener("pointerup", () => { grip = null; });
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
    const [left, top] = [this.x + x * this.scale - PADDING.x, this.y + y * this.scale - PADDING.y];
    const overhang = Math.max(0, left + width * this.scale - room.width);
    const dx = left < 0 ? -left : -overhang;
    const isLevel = top >= 0 && top + height * this.scale <= room.height;
    this.#set(this.x + dx, this.y + (isLevel ? 0 : room.height / 2 - top), this.scale);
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
