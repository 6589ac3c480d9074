// The Review screen: one moment on a loop, one key for its phase.

import { go, send } from "./api.js";
import { $, clock, counted, fill, h, swatch } from "./dom.js";
import { button, phaseKey } from "./keys.js";
import { Player } from "./player.js";
import { HATCHED, Timeline } from "./timeline.js";

const [BEFORE, AFTER] = [1.5, 2.5]; // seconds of the loop on each side of the moment
const root = $("#review");
const player = new Player($(".player", root), loop, shown);
const timeline = new Timeline($(".timeline", root));
const dial = $(".player", root).appendChild(h("div.dial"));
let view, recording;
let moment = null; // the time that is asked about
let stage = "loading"; // then "looping" or "held", and "answered" until the next question comes

function enter(next) {
  stage = next;
  root.ariaBusy = moment !== null && ["loading", "answered"].includes(stage);
}

/** The loop starts from the moment itself, once its picture is there. */
function shown() {
  if (moment === null || stage !== "loading" || !player.ready) return;
  enter("looping");
  player.play(true);
}

function loop(time) {
  if (moment === null) return;
  dial.style.setProperty("--at", (time - moment + BEFORE) / (BEFORE + AFTER));
  if (stage !== "looping" || time < Math.min(moment + AFTER, recording.duration)) return;
  player.seek(moment - BEFORE);
  player.play(true);
}

function rewind(next) {
  enter(next);
  player.play(false);
  player.seek(moment ?? player.time);
  shown();
}

/** A key counts only for a picture that has been shown, so a double press cannot answer the next question. */
async function answer(phase) {
  if (!["looping", "held"].includes(stage)) return;
  enter("answered");
  await send(`recordings/${recording.id}/answer`, { moment, phase });
  if (recording && stage === "answered") rewind("loading");
}

const start = () => send(`recordings/${recording.id}/review`);

function answers() {
  if (moment === null) return [];
  return [
    ...view.phases.map(({ name, color }, index) => ({ key: phaseKey(index), text: name, color, run: () => answer(name) })),
    { key: "X", text: "Not surgery", color: HATCHED, run: () => answer(view.not_surgery) },
  ];
}

function otherAnswers() {
  if (moment !== null) return [{ key: "C", text: "I cannot tell", run: () => answer(null) }];
  const main = (text, run) => [{ key: "Enter", text, run, look: "primary" }];
  if (!view.adapter) return main("Go to the study", () => go("study"));
  if (!view.question) return view.jobs.some(job => !job.over) ? [] : main("Start", start);
  return view.next_case ? main("Next case", () => go("review", view.next_case)) : main("Compare the cases", () => go("compare"));
}

const guide = () => [
  moment !== null && { key: " ", text: "Hold the moment", run: () => rewind(stage === "held" ? "loading" : "held") },
  moment !== null && view.next_case && { key: "N", text: "Skip to the next case", run: () => go("review", view.next_case) },
].filter(Boolean);

function prompt() {
  if (moment !== null) return [h("b", {}, `Which phase is this, at ${clock(moment)}?`), view.question.again && "Once more, as your answer was unexpected."];
  if (!view.adapter) return ["Review needs an adapter. Label a few stretches and fit one, or choose one."];
  if (!view.question) return ["Getting this case ready…"];
  return [h("b.done", {}, "This case is done."), view.next_case ? "More answers would change little." : "So are all the others."];
}

const durations = () => view.phases.map(({ name, color }) =>
  h("div.row", {}, swatch(color), h("span", {}, name), clock(recording.result.durations[name] ?? 0)));

export const review = {
  actions: () => recording ? [...answers(), ...otherAnswers(), ...guide()] : [],

  draw(next) {
    const arrived = next.recording.id !== recording?.id, asked = moment;
    ({ recording } = view = next);
    moment = view.question?.moment ?? null;
    if (arrived) player.open(recording, moment ?? 0);
    if (view.adapter && !view.question && (arrived || asked !== null)) start();
    if (arrived || moment !== asked) rewind("loading");
    dial.hidden = moment === null;
    root.dataset.moment = moment ?? "";
    timeline.show(recording, Object.fromEntries(view.phases.map(phase => [phase.name, phase.color])));
    timeline.point(0, moment !== null && { start: moment, end: moment + 1 });
    fill($("h2", root), h("bdi", {}, recording.name));
    fill($("#left"), view.question && `${counted(recording.labels.length, "label")} · about ${clock(view.question.doubt)} may still be wrong`);
    fill($(".prompt", root), prompt());
    fill($(".phases", root), view.question && moment === null ? durations() : answers().map(button));
    fill($(".more", root), otherAnswers().map(button));
    fill($(".guide", root), guide().map(button));
  },

  leave() {
    recording = moment = null;
    player.close();
  },
};
