// Shows the screen that the address names, and keeps it in step with the study and its jobs.

import { get, go, link, place, say, send } from "./api.js";
import { follow } from "./dialogs.js";
import { $, fill, h, memory } from "./dom.js";
import { listen } from "./keys.js";
import { label } from "./label.js";
import { review } from "./review.js";
import { compare, study } from "./study.js";

const SCREENS = { study, label, review, compare };
let view, shown, asked = 0;

async function redraw() {
  const { study, screen, video } = place(), turn = ++asked;
  const next = await get(`view/${screen in SCREENS ? screen : "study"}?video=${video}`);
  if (turn !== asked) return;
  if (next.recording?.id !== (video || undefined)) {
    // The address names no recording, or one that has been removed.
    if (!next.recording) say("That recording is no longer in the study.");
    return location.replace(link(next.screen, next.recording?.id));
  }
  if (next.screen !== screen) say("Add a recording first.");
  show(next);
}

function show(next) {
  const { study } = place(), { screen } = view = next;
  if (view.limits && (memory.get(`filled ${study}`) ?? view.id) !== view.id) say(`You were away too long, and your files were deleted. ${view.limits}`);
  memory.set(`filled ${study}`, view.empty ? null : view.id);
  memory.set("place", location.hash);
  document.body.classList.toggle("hosted", Boolean(view.limits));
  $("#leave-sample").hidden = study !== "sample";
  for (const tab of document.querySelectorAll("nav a")) {
    Object.assign(tab, { href: destination(tab.dataset.screen), ariaCurrent: tab.dataset.screen === screen ? "page" : null });
  }
  for (const way of ["undo", "redo"]) Object.assign($(`#${way}`), { disabled: !view[way], title: view[way] ?? "" });
  if (shown !== screen) {
    SCREENS[shown]?.leave?.();
    for (const name in SCREENS) $(`#${name}`).hidden = name !== screen;
    $(`#${shown = screen}`).focus({ preventScroll: true });
  }
  follow(view);
  SCREENS[screen].draw(view);
  showJobs(view.jobs);
}

/** Label and Review stay on the open recording. From elsewhere, Label returns to the last and Review picks its own. */
function destination(screen) {
  if (view.recording) memory.set(`${view.id} recording`, view.recording.id);
  const remembered = memory.get(`${view.id} recording`), last = view.recordings?.find(({ id }) => id === remembered);
  return link(screen, { label: view.recording ?? last, review: view.recording }[screen]?.id);
}

function showJobs(jobs) {
  const running = jobs.filter(job => !job.over), bar = $("#jobs");
  for (const line of [...bar.children]) if (!running.some(job => job.id === line.job)) line.remove();
  for (const { id, title, task, share } of running) {
    const line = [...bar.children].find(each => each.job === id) ?? bar.appendChild(h("div.row", { job: id },
      h("b", {}, title), h("small"), h("progress"), h("button", { onclick: () => send(`jobs/${id}/stop`) }, "Stop")));
    fill($("small", line), task);
    if (share) $("progress", line).value = share;
    else $("progress", line).removeAttribute("value");
  }
  // Each outcome is told once, even if the job ended while the page was closed.
  const told = showJobs.told ??= new Set(memory.get("told"));
  for (const job of jobs.filter(({ id, over }) => over && !told.has(id))) {
    memory.set("told", [...told.add(job.id)].slice(-50));
    if (job.message) say(job.message, { alarm: job.failed, notes: job.notes });
  }
}

/** Hear of jobs and of changes made elsewhere. On a Space, this also tells the server that someone is here. */
async function watch() {
  const lost = !$("#offline").hidden;
  try {
    if (!document.hidden) {
      const { stamp, jobs } = await get("pulse");
      if (lost) dispatchEvent(new Event("reconnected"));
      if (lost || stamp !== view?.stamp) await redraw();
      else showJobs(jobs);
    }
  } catch { /* the banner says so */ }
  setTimeout(watch, $("#jobs").children.length ? 250 : 1000);
}

/** Undo and redo go to the recording that they changed, so that nothing changes out of sight. */
async function step(way) {
  const { screen, video } = place();
  const changed = (await send(way, { reviewing: screen === "review" ? video : null }))?.video;
  if (changed && place().video) go(place().screen, changed);
}

const open = screen => () => { location.hash = destination(screen); };
const EVERYWHERE = [
  { key: "Z", run: () => step("undo") }, { key: "Y", run: () => step("redo") },
  { key: "T", run: open("study") }, { key: "L", run: open("label") }, { key: "V", run: open("review") },
];
for (const way of ["undo", "redo"]) {
  Object.assign($(`#${way}`), { onclick: () => step(way), onmousedown: event => event.preventDefault() });
}
listen(() => view ? [...SCREENS[shown].actions?.() ?? [], ...EVERYWHERE] : []);

const arrive = () => redraw().catch(error => $("#offline").hidden && say(error.message, { alarm: true }));
send.redraw = arrive;
addEventListener("hashchange", arrive);
if (!location.hash) history.replaceState(null, "", memory.get("place") ?? link("study"));
await arrive();
watch();
