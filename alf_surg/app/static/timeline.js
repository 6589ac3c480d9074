// A recording over time: pictures, a person's labels, the model's phases and its doubt, at any zoom.

import { address } from "./api.js";
import { clamp, clock, fill, h, span } from "./dom.js";

export const HATCHED = "var(--hatched)";
const STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600];
const NEAR = 0.002; // seconds within which two edges are one boundary

/** Every edge of some stretches, once, with the phase on each side or null. */
export function boundaries(stretches) {
  const edges = [];
  for (const { start, end, phase } of stretches) {
    if (edges.length && start - edges.at(-1).time < NEAR) edges.at(-1).after = phase;
    else edges.push({ time: start, before: null, after: phase });
    edges.push({ time: end, before: phase, after: null });
  }
  return edges;
}

function ink(color) {
  const [red, green, blue] = [1, 3, 5].map(at => parseInt(color.slice(at, at + 2), 16));
  return color === HATCHED ? "var(--ink)" : 0.3 * red + 0.59 * green + 0.11 * blue > 125 ? "#111" : "#fff";
}

export class Timeline {
  #pictures = new Map();

  /** Without `on`, it is only shown. With it, `on.seek`, `on.select` and `on.move` hear of clicks and drags. */
  constructor(root, on) {
    this.on = on;
    this.lanes = h("div.lanes");
    this.band = h("div.band");
    this.cursor = h("div.cursor");
    this.area = h("div.area", {}, this.lanes, this.band, this.cursor);
    root.append(this.area);
    new ResizeObserver(() => this.#draw()).observe(root);
    if (!on) return;
    this.area.onpointerdown = event => this.#press(event);
    this.area.addEventListener("wheel", event => {
      event.preventDefault();
      if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) this.look(this.from + event.deltaX * this.length / 1000, this.length);
      else this.zoom(1.002 ** -event.deltaY, this.#timeAt(event));
    }, { passive: false });
  }

  show(recording, colors) {
    if (recording.id !== this.recording?.id) {
      Object.assign(this, { from: 0, length: recording.duration });
      this.#pictures.clear();
    }
    Object.assign(this, { recording, colors });
    this.#draw();
  }

  look(from, length) {
    this.length = clamp(length, Math.min(10, this.recording.duration), this.recording.duration);
    this.from = clamp(from, 0, this.recording.duration - this.length);
    this.#draw();
  }

  zoom(factor, around) {
    const length = Math.max(this.length / factor, 10);
    this.look(around - (around - this.from) * length / this.length, length);
  }

  /** Put the cursor at a time, following it if it leaves the view, and tint the stretch that is being marked. */
  point(time, band) {
    const left = time !== this.time && (time < this.from || time > this.from + this.length + NEAR);
    Object.assign(this, { time, tinted: band });
    if (left) this.look(time - this.length / 4, this.length);
    this.cursor.style.left = this.#percent(time - this.from);
    this.band.style = band ? `${this.#box(band)}; --color: ${this.colors[band.phase] ?? "var(--accent)"}` : "display: none";
  }

  #percent = seconds => `${100 * seconds / this.length}%`;

  #box({ start, end }) {
    const [left, right] = [start, end].map(time => clamp(time - this.from, 0, this.length));
    return `left: ${this.#percent(left)}; width: ${this.#percent(right - left)}`;
  }

  #timeAt(event) {
    const { left, width } = this.area.getBoundingClientRect();
    return this.from + this.length * clamp((event.clientX - left) / width, 0, 1);
  }

  #draw() {
    if (!this.recording || !this.area.clientWidth) return;
    const { labels, result } = this.recording;
    const lane = (name, look, ...children) => h(`div.lane.${look}`, { "data-name": name }, ...children);
    fill(this.lanes,
      this.on && lane("", "pictures", this.#filmstrip()),
      lane("Labels", "labels", this.#stretches(labels), this.#handles(labels, false)),
      result && lane("Model", "model", this.#stretches([...result.segments, ...result.excluded]), this.#handles(result.segments, true)),
      result && this.on && lane("Doubt", "doubt", this.#visible(result.doubtful).map(each =>
        h("span", { style: this.#box(each), title: `Doubtful, ${span(each)}`, stretch: each }))),
      lane("", "axis", this.#ticks()));
    this.cursor.hidden = !this.on;
    this.point(this.time ?? 0, this.tinted);
    this.#loadPicture();
  }

  #visible(stretches) {
    return stretches.filter(({ start, end }) => end > this.from && start < this.from + this.length);
  }

  #stretches(stretches) {
    return this.#visible(stretches).map(stretch => {
      const color = this.colors[stretch.phase] ?? HATCHED;
      const name = stretch.phase ?? stretch.reason;
      const sure = stretch.confidence == null ? "" : `, ${Math.round(100 * stretch.confidence)}% sure`;
      const style = `${this.#box(stretch)}; background: ${color}; color: ${ink(color)}`;
      const fits = (stretch.end - stretch.start) / this.length * this.area.clientWidth > 40;
      return h(`span.${fits ? "" : "narrow"}`, { style, title: `${name}, ${span(stretch)}${sure}`, stretch }, name);
    });
  }

  #handles(stretches, guessed) {
    return this.on && boundaries(stretches)
      .filter(({ time, before, after }) => time >= this.from && time <= this.from + this.length && before !== after)
      .filter(({ before, after }) => !guessed || (before && after))
      .map(edge => h("b", { style: `left: ${this.#percent(edge.time - this.from)}`, edge: { ...edge, guessed } }));
  }

  #ticks() {
    const step = STEPS.find(seconds => seconds / this.length * this.area.clientWidth > 70) ?? this.length;
    const ticks = [];
    for (let time = Math.ceil(this.from / step) * step; time < this.from + this.length - step / 2; time += step) {
      ticks.push(h("time", { style: `left: ${this.#percent(time - this.from)}` }, clock(time)));
    }
    return ticks;
  }

  /** Pictures stand on a grid of the whole recording, so that scrolling asks only for the new ones. */
  #filmstrip() {
    const { duration } = this.recording;
    const step = duration / 2 ** Math.round(Math.log2(duration / this.length * this.area.clientWidth / 80));
    const pictures = [];
    for (let index = Math.floor(this.from / step); (index + 0.01) * step < this.from + this.length; index++) {
      const time = ((index + 0.5) * step).toFixed(2);
      if (!this.#pictures.has(time)) this.#pictures.set(time, h("img", { alt: "", draggable: false, time }));
      pictures.push(Object.assign(this.#pictures.get(time), { style: this.#box({ start: index * step, end: (index + 1) * step }) }));
    }
    return pictures;
  }

  /** One at a time, so that a mark never waits behind them for a connection. */
  #loadPicture() {
    const picture = this.lanes.querySelector("img:not([src])");
    if (this.loading || !picture) return;
    this.loading = true;
    picture.onload = picture.onerror = () => {
      this.loading = false;
      this.#loadPicture();
    };
    picture.src = address(`recordings/${this.recording.id}/frame/${picture.time}?size=160`);
  }

  /** A press seeks, a second one selects, and a drag scrubs or moves the boundary that it began on. */
  #press(event) {
    if (event.button) return;
    const { edge, stretch } = event.target;
    const again = event.timeStamp - this.pressed?.timeStamp < 400 && Math.abs(event.clientX - this.pressed.clientX) < 4;
    this.pressed = event;
    if (again && stretch) return this.on.select(stretch);
    this.area.setPointerCapture(event.pointerId);
    this.on.seek(edge?.time ?? this.#timeAt(event));
    this.area.onpointermove = moved => {
      if (edge) event.target.style.left = this.#percent(this.#timeAt(moved) - this.from);
      this.on.seek(this.#timeAt(moved));
    };
    this.area.onpointerup = this.area.onpointercancel = released => {
      this.area.onpointermove = this.area.onpointerup = this.area.onpointercancel = null;
      const dragged = released.type === "pointerup" && Math.abs(released.clientX - event.clientX) > 2;
      if (edge && dragged) this.on.move(edge, this.#timeAt(released));
    };
  }
}
