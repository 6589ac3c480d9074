// Keys. Each is declared once, as `{key, text, run}`, and is both listened for and shown as a button.

import { $, h, swatch } from "./dom.js";

const SHOWN = { " ": "Space", ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓", Escape: "Esc", Delete: "Del" };
const SAME = { Backspace: "Delete", "=": "+" };

/** 1 to 9 and 0, then the same with Shift. Later phases are reached with Tab. */
export const phaseKey = index => index < 20 ? `${index < 10 ? "" : "⇧"}${(index + 1) % 10}` : "";

function nameOf(event) {
  // A digit is known by its place, since French keyboards need Shift for it and others print a sign with Shift.
  const digit = /^(?:Digit|Numpad)(\d)$/.exec(event.code)?.[1];
  if (digit && event.key !== "+") return (event.shiftKey ? "⇧" : "") + digit;
  return SAME[event.key] ?? (event.key.length === 1 ? event.key.toUpperCase() : event.key);
}

/** Run the action of `current()` whose key is pressed. Holding a key repeats only an action that `repeats`. */
export function listen(current) {
  addEventListener("keydown", event => {
    const typing = event.target.matches("input, select") || $("dialog[open]");
    const pressing = event.target.matches("a, button") && [" ", "Enter"].includes(event.key);
    const command = event.ctrlKey || event.metaKey;
    let name = nameOf(event);
    if (typing || pressing || event.altKey || (command && !["Z", "Y"].includes(name))) return;
    if (command && event.shiftKey) name = "Y";
    const action = current().find(({ key }) => key === name);
    if (!action) return;
    event.preventDefault();
    if (!event.repeat || action.repeats) action.run(event);
  });
}

/** A click leaves the focus where it was, so that Space still plays. The second click of two is ignored. */
export function button({ key, text, run, repeats, color, aside, pressed = false, look = "" }) {
  return h(`button.${look}`, {
    "aria-pressed": pressed,
    onmousedown: event => event.preventDefault(),
    onclick: event => (event.detail < 2 || repeats) && run(event),
  }, key && h("kbd", {}, SHOWN[key] ?? key), color && swatch(color), h("span", {}, text), aside && h("small", {}, aside));
}
