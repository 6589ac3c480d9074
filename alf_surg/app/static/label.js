// The Label screen. Every change is a list of strokes, each of which paints a phase over a stretch or erases it.

import { address, go, say, send } from "./api.js";
import { $, clock, counted, fill, h, memory, span } from "./dom.js";
import { button, phaseKey } from "./keys.js";
import { Player } from "./player.js";
import { HATCHED, Timeline, boundaries } from "./timeline.js";

const DOWNLOADS = { report: "Report", csv: "CSV", vtt: "WebVTT", elan: "ELAN", "label-studio": "Label Studio" };
const SPEEDS = [1, 2, 4, 8, 16];
const root = $("#label");
const player = new Player($(".player", root), moved);
const timeline = new Timeline($(".timeline", root), { seek: time => player.seek(time), select, move });
player.root.onclick = () => player.play();
let view, recording;
let open = null; // the stretch that has a start and no end yet: {start, phase}
let selected = null; // the stretch that the next phase key labels as a whole

const here = stretches => stretches?.find(({ start, end }) => start <= player.time && player.time < end);
const after = stretches => stretches.find(({ start }) => start > player.time + 0.01) ?? stretches[0];
const edges = () => [
  ...boundaries(recording.labels),
  ...boundaries(recording.result?.segments ?? []).filter(edge => edge.before && edge.after && edge.before !== edge.after)
    .map(edge => ({ ...edge, guessed: true })),
];
const paint = (...strokes) => send(`recordings/${recording.id}/paint`, strokes);

function moved(time) {
  if (!recording) return;
  const marking = open && { start: Math.min(open.start, time), end: Math.max(open.start, time), phase: open.phase };
  timeline.point(time, marking ?? selected);
  player.root.dataset.excluded = here(recording.result?.excluded)?.reason ?? "";
  if (!player.playing || Math.abs(time - moved.saved) > 1) remember();
}

function remember() {
  moved.saved = player.time;
  memory.set(`${view.id} ${recording.id}`, { time: player.time, open, selected, from: timeline.from, length: timeline.length });
}

function begin(next = {}) {
  ({ open = null, selected = null } = next);
  remember();
  drawKeys();
  moved(player.time);
}

/** A phase's key labels the selection, or ends the open stretch; another phase's key also starts the next one. */
async function mark(phase) {
  const before = { open, selected }, time = player.time, { id } = recording;
  const stroke = selected ? { start: selected.start, end: selected.end, phase }
    : open && Math.abs(time - open.start) > 0.05 && { start: Math.min(open.start, time), end: Math.max(open.start, time), phase: open.phase };
  begin(selected || open?.phase === phase ? {} : { open: { start: time, phase } });
  if (stroke && !await paint(stroke) && recording?.id === id) begin(before);
}

function select(stretch, play = false) {
  if (!stretch) return say("There is no stretch here to select.");
  if (open) return say(`End or cancel the open stretch of ${open.phase} first.`);
  begin({ selected: stretch });
  player.seek(stretch.start);
  player.play(play);
}

function erase() {
  const stretch = selected ?? here(recording.labels);
  if (!stretch) return say("There is no label here to remove.");
  begin({ open });
  paint({ start: stretch.start, end: stretch.end, phase: null });
}

/** The side that grows is painted. A boundary of the model's is also pinned, by a second of each phase. */
function move({ time, before, after, guessed }, to) {
  const swept = { start: Math.min(time, to), end: Math.max(time, to), phase: to > time ? before : after };
  const pins = guessed ? [{ start: to - 1, end: to, phase: before }, { start: to, end: to + 1, phase: after }] : [];
  paint(swept, ...pins);
}

function moveNearest() {
  const away = edge => Math.abs(edge.time - player.time);
  const nearest = edges().filter(edge => away(edge) > 0.01).sort((one, other) => away(one) - away(other))[0];
  return nearest ? move(nearest, player.time) : say("There is no boundary to move yet.");
}

function jump(direction) {
  const ahead = edges().map(edge => direction * (edge.time - player.time)).filter(distance => distance > 0.01);
  player.seek(player.time + direction * Math.min(...ahead, recording.duration));
}

/** The next suggested stretch, here or in a later recording. With none left, more are worked out first. */
function suggest() {
  const { suggestions } = view;
  if (!suggestions.length) return send(`recordings/${recording.id}/suggest`).then(reply => reply?.job && (suggest.waiting = true));
  const current = suggestions.findIndex(({ video, start }) => video === recording.id && start === selected?.start);
  const next = current < 0 ? suggestions.find(({ video }) => video === recording.id) ?? suggestions[0]
    : suggestions[(current + 1) % suggestions.length];
  if (next.video === recording.id) return select(next, true);
  memory.set(`${view.id} ${next.video}`, { ...memory.get(`${view.id} ${next.video}`), time: next.start, selected: next });
  go("label", next.video);
}

function showEvidence() {
  const { overlay, time } = player, phase = here(recording.result.segments)?.phase;
  if (!overlay.hidden) return player.seek(time);
  player.play(false);
  overlay.onerror = () => say("The adapter has no evidence to show here.");
  overlay.onload = () => {
    overlay.hidden = player.time !== time;
    say(`On the right, what is lit speaks for ${phase}.`);
  };
  overlay.src = address(`recordings/${recording.id}/evidence/${time.toFixed(2)}`);
}

function phaseActions() {
  const action = (phase, key, more) => ({ key, run: () => mark(phase), pressed: open?.phase === phase, ...more });
  const seconds = phase => recording.result?.durations[phase];
  return [
    ...view.phases.map(({ name, color, labels }, index) => action(name, phaseKey(index), {
      text: name, color, look: labels ? "" : "wanting",
      aside: recording.result ? seconds(name) && `${clock(seconds(name))} long` : labels ? counted(labels, "label") : "no label yet",
    })),
    action(view.not_surgery, "X", { text: "Not surgery", color: HATCHED }),
  ];
}

function stretchActions() {
  const cancel = { key: "Escape", text: "Cancel", run: () => begin() };
  if (open) return [{ key: "Enter", text: "End here", run: () => mark(open.phase), look: "primary" }, cancel];
  if (selected) return [selected.phase && { key: "Enter", text: `It is ${selected.phase}`, run: () => mark(selected.phase), look: "primary" }, cancel];
  return [
    { key: "S", text: "Suggest", run: suggest },
    view.phases.filter(phase => phase.labels).length > 1 && { key: "M", text: "Fit", run: () => send("fit") },
    view.adapter && { key: "R", text: "Recognise", look: recording.result ? "" : "primary",
      run: () => send("recognize", { videos: [recording.id] }) },
  ];
}

function guideActions() {
  const step = direction => event => player.seek(player.time + direction * (event.shiftKey ? 30 : 5));
  const faster = () => player.play(player.playing, SPEEDS[(SPEEDS.indexOf(player.speed) + 1) % SPEEDS.length]);
  const doubtful = recording.result?.doubtful ?? [];
  return [
    { key: " ", text: "Play", run: () => player.play() },
    { key: "F", text: "Speed", run: faster },
    { key: "ArrowLeft", text: "5 s back", run: step(-1), repeats: true },
    { key: "ArrowRight", text: "5 s on (⇧ 30 s)", run: step(1), repeats: true },
    { key: ",", text: "½ s back", run: () => player.seek(player.time - 0.5), repeats: true },
    { key: ".", text: "½ s on", run: () => player.seek(player.time + 0.5), repeats: true },
    { key: "ArrowUp", text: "Last boundary", run: () => jump(-1), repeats: true },
    { key: "ArrowDown", text: "Next boundary", run: () => jump(1), repeats: true },
    { key: "+", text: "Zoom in", run: () => { timeline.zoom(2, player.time); remember(); }, repeats: true },
    { key: "-", text: "Zoom out", run: () => { timeline.zoom(0.5, player.time); remember(); }, repeats: true },
    { key: "A", text: "Select this stretch", run: () => select(here(recording.labels) ?? here(recording.result?.segments)) },
    { key: "B", text: "Bring nearest boundary here", run: moveNearest },
    { key: "Delete", text: "Remove label", run: erase },
    doubtful.length && { key: "D", text: "Next doubt", run: () => select(after(doubtful), true) },
    view.adapter && recording.result && { key: "E", text: "Show the evidence", run: showEvidence },
    recording.previous && { key: "P", text: "Previous recording", run: () => go("label", recording.previous) },
    recording.next && { key: "N", text: "Next recording", run: () => go("label", recording.next) },
  ];
}

function drawKeys() {
  fill($(".prompt", root),
    !view.phases.length ? h("button.primary", { "data-opens": "phases" }, "Choose the phases")
      : open ? `${open.phase} from ${clock(open.start)}. Press its key again where it ends.`
      : selected ? `Which phase is ${span(selected)}?` : "Press a phase's key where it starts, and again where it ends.");
  fill($(".phases", root), phaseActions().map(button));
  fill($(".more", root), stretchActions().filter(Boolean).map(button));
  fill($(".guide", root), guideActions().filter(Boolean).map(button));
}

export const label = {
  actions: () => recording ? [...phaseActions(), ...stretchActions(), ...guideActions()].filter(Boolean) : [],

  draw(next) {
    const arrived = next.recording.id !== recording?.id;
    ({ recording } = view = next);
    const { name, result, problem } = recording;
    timeline.show(recording, Object.fromEntries(view.phases.map(phase => [phase.name, phase.color])));
    if (arrived) {
      const kept = memory.get(`${view.id} ${recording.id}`) ?? {};
      ({ open = null, selected = null } = kept);
      timeline.look(kept.from ?? 0, kept.length ?? recording.duration);
      player.open(recording, kept.time ?? 0);
    }
    fill($("h2", root), h("bdi", {}, name), result && h("small", {}, `by ${result.adapter}`), problem && h("small.alarm", {}, problem));
    fill($("#downloads"), result && [h("small", {}, "Download"), Object.entries(DOWNLOADS).map(([format, text]) =>
      h("a.button", { href: address(`recordings/${recording.id}/export/${format}`), download: "" }, text))]);
    drawKeys();
    if (suggest.waiting && view.suggestions.length) {
      suggest.waiting = false;
      suggest();
    }
  },

  leave() {
    if (recording) remember();
    recording = null;
    player.close();
  },
};
