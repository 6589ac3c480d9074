// Talking to the server. The page shows only what the server has stored: a command is followed by a fresh view.

import { $, fill, h, memory } from "./dom.js";

const visitor = memory.get("visitor") ?? crypto.getRandomValues(new Uint8Array(16)).reduce(
  (hex, byte) => hex + byte.toString(16).padStart(2, "0"), "");
memory.set("visitor", visitor);

/** Where this tab is: `#/study/label/<recording>`, or the same under `#/sample`. */
export function place() {
  const [, study = "study", screen = "study", video = ""] = location.hash.split("/");
  return { study, screen, video };
}

export const link = (screen, video = "", study = place().study) => `#/${study}/${screen}/${video}`;
export const go = (...where) => { location.hash = link(...where); };
export const address = (path, study = place().study) => `app/${visitor}/${study}/${path}`;

export function say(text, { alarm = false, notes = [] } = {}) {
  const line = $("dialog[open] .message") ?? $("#message");
  line.classList.toggle("alarm", alarm);
  const close = line.id && h("button", { "aria-label": "Dismiss", onclick: () => fill(line) }, "×");
  fill(line, text && [h("div", {}, h("p", {}, text), notes.map(note => h("p.note", {}, note))), close]);
}

async function request(url, options) {
  const response = await fetch(url, options).catch(() => null);
  const lost = !response || [401, 502, 503, 504].includes(response.status);
  $("#offline").hidden = !lost;
  $("#offline").textContent = "The app does not answer. What you see is saved, and this page goes on when it is back. "
    + "If it was restarted, open the new address that it printed.";
  if (lost) throw new Error("That was not saved, because the app does not answer.");
  const body = await response.json().catch(() => ({}));
  if (!response.ok) throw new Error(body.error ?? "Something went wrong inside alf-surg. Your labels are kept.");
  return body;
}

export const get = path => request(address(path));

let last = Promise.resolve();

/** Send a command after those before it, say what came of it, and redraw. Resolves to null if it was refused. */
export function send(path, body = {}, study = place().study) {
  const file = body instanceof Blob;
  const options = file ? { method: "POST", body }
    : { method: "POST", body: JSON.stringify(body), headers: { "Content-Type": "application/json" } };
  const attempt = async () => {
    try {
      const reply = await request(address(path, study), options);
      await send.redraw();
      if (reply.message) say(reply.message, { notes: reply.notes, alarm: reply.failed });
      return reply;
    } catch (error) {
      say(error.message, { alarm: true });
      return null;
    }
  };
  return file ? attempt() : (last = last.then(attempt));
}

/** Upload a file, and resolve to the name by which a command refers to it. */
export async function upload(file, batch = Date.now()) {
  say(`Uploading ${file.name}…`);
  return (await send(`upload?${new URLSearchParams({ name: file.name, batch })}`, file))?.upload;
}

/** Call `use(files)` whenever files are picked, also the same ones twice. */
export function onFiles(input, use) {
  input.onchange = async () => {
    await use([...input.files]);
    input.value = "";
  };
}
