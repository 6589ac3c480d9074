// Making elements. Text only ever enters the page as text nodes, so a user's names cannot become markup.

export const $ = (selector, root = document) => root.querySelector(selector);

const shown = children => children.flat(2).filter(child => child || child === 0);

/** `h("a.button", {href}, "text")`. Properties are assigned, and those with a dash become attributes. */
export function h(selector, properties = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes.filter(Boolean));
  for (const [name, value] of Object.entries(properties)) {
    if (name.includes("-")) element.setAttribute(name, value);
    else element[name] = value;
  }
  element.append(...shown(children));
  return element;
}

/** Replace an element's children. The keyboard's focus stays on the control at the same place. */
export function fill(parent, ...children) {
  const controls = () => [...parent.querySelectorAll("a, button, input")];
  const focused = controls().indexOf(document.activeElement);
  parent.replaceChildren(...shown(children));
  controls()[focused]?.focus({ preventScroll: true });
}

/** `m:ss`, or `h:mm:ss` from an hour on. */
export function clock(seconds) {
  const time = new Date(Math.round(seconds) * 1000).toISOString().slice(11, 19);
  return time.replace(/^(00:)?0?/, "");
}

export const span = ({ start, end }) => `${clock(start)}–${clock(end)}`;
export const counted = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
export const swatch = color => h("i.swatch", { style: `background: ${color}` });

/** What this browser remembers: the screen, the position and an open stretch. It holds no recording's name. */
export const memory = {
  get(key) {
    try { return JSON.parse(localStorage[`alf-surg ${key}`]); } catch { return undefined; }
  },
  set(key, value) {
    try { localStorage[`alf-surg ${key}`] = JSON.stringify(value); } catch { /* storage is off in some frames */ }
  },
};
