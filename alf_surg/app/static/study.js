// The Study and Compare screens.

import { address, go, link, onFiles, place, say, send, upload } from "./api.js";
import { $, clock, counted, fill, h, swatch } from "./dom.js";

const path = $("#add").elements.path;
const file = (id, name, offered) => Object.assign($(id), { href: address(`files/${name}`), hidden: !offered });
let latest = []; // the recordings that were last added here
let all = [];

/** Add recordings by a path or as uploads. */
async function add(source) {
  say("Reading…");
  latest = (await send("recordings", source))?.added ?? [];
  if (latest.length) path.value = "";
}

$("#add").onsubmit = event => {
  event.preventDefault();
  add({ path: path.value });
};
onFiles($("#videos"), async files => {
  const uploads = [], refused = [], batch = Date.now();
  for (const each of files) {
    const name = await upload(each, batch);
    if (name) uploads.push(name);
    else refused.push($("#message p").textContent);
  }
  await add({ uploads, refused });
});
$("#recognize").onclick = async () => {
  if (path.value.trim()) await add({ path: path.value });
  else if (all.length === 1) latest = all;
  else if (!latest.length) say("Add a recording first, or press “Recognise all”.");
  if (latest.length && await send("recognize", { videos: latest }) && latest.length === 1) go("label", latest[0]);
};
$("#recognize-all").onclick = () => send("recognize");
$("#fit").onclick = () => send("fit");
$("#try-sample").onclick = async () => await send("sample", {}, "sample") && go("study", "", "sample");
$("#start-over").onclick = async () => {
  const sample = place().study === "sample";
  if (!sample && !confirm("Delete your recordings, labels and adapter from this server? This cannot be undone.")) return;
  if (await send("discard") && sample) send("sample");
};

/** A whole timeline as one gradient, since a study may have hundreds. */
function gradient({ stretches, duration }, colors) {
  const at = seconds => `${(100 * seconds / duration).toFixed(2)}%`;
  const stops = stretches.map(([start, end, phase]) =>
    `transparent 0 ${at(start)}, ${colors[phase] ?? "var(--excluded)"} 0 ${at(Math.max(end, start + duration / 300))}`);
  return `linear-gradient(90deg, ${[...stops, "transparent 0 100%"]})`;
}

function row(recording, colors, longest) {
  const { id, name, duration, state, problem, excluded, doubt } = recording;
  const remove = event => event.detail < 2 && send(`recordings/${id}/remove`);
  return h("div.case", {},
    h("a.name", { href: link("label", id) }, h("bdi", {}, name), h("small", {}, clock(duration))),
    h("div.strip", { style: `width: ${100 * duration / longest}%; background-image: ${gradient(recording, colors)}` }),
    h(`span.state.${problem ? "alarm" : state.toLowerCase()}`, {}, state),
    h("span.number", {}, doubt === null ? "" : clock(doubt)),
    h("span.row.doings", {},
      doubt !== null && h("a.button", { href: link("review", id), "aria-label": `Review ${name}` }, "Review"),
      h("button", { "aria-label": `Remove ${name}`, title: "Remove from the study", onclick: remove }, "×")),
    (problem || excluded) && h(`small.why.${problem ? "alarm" : ""}`, {}, problem || `Excluded: ${excluded}`));
}

export const study = {
  draw(view) {
    const { recordings, phases, adapter, limits } = view, sample = place().study === "sample";
    const colors = Object.fromEntries(phases.map(({ name, color }) => [name, color]));
    const longest = Math.max(1, ...recordings.map(({ duration }) => duration));
    all = recordings.map(({ id }) => id);
    latest = latest.filter(id => all.includes(id));
    $("#limits").hidden = !limits;
    fill($("#limits"), h("b", {}, "Do not upload identifiable video. "), limits);
    $("#welcome").hidden = recordings.length > 0 || sample;
    $("#recordings").hidden = !recordings.length;
    $("#add").parentElement.hidden = sample;
    fill($("#count"), counted(recordings.length, "recording"));
    fill($("#folder"), sample ? "Synthetic, with an untrained backbone: this says nothing of real surgery." : view.folder && `Saved in ${view.folder}`);
    fill($("#cases"), recordings.map(recording => row(recording, colors, longest)));
    fill($("#legend"), phases.length ? phases.map(({ name, color, labels }) =>
      h("div.row", {}, swatch(color), h("span", {}, name), h("small", {}, labels ? counted(labels, "label") : "no label")))
      : h("small", {}, "None yet. They come with an adapter or a label file, or you choose them."));
    fill($("#adapter"), adapter ? h("bdi", {}, adapter) : h("small", {}, "None yet. Choose one, or fit your own."));
    file("#labels-file", "labels.csv", phases.some(phase => phase.labels));
    file("#adapter-file", "adapter.zip", view.fitted);
    $("#share-button").hidden = !view.fitted;
    Object.assign($("#start-over"), { hidden: !sample && !limits, textContent: sample ? "Start the sample over" : "Delete my files now" });
  },
};

onFiles($("#cases-file"), async ([table]) => {
  const name = await upload(table);
  if (name) await send("cases", { upload: name });
});

export const compare = {
  draw({ columns, revision }) {
    const choice = (by, text = by) => h("button", { onclick: () => send("groups", { by }) }, text);
    fill($("#by"), columns.length ? ["Compare by", columns.map(name => choice(name)), choice("", "No groups")]
      : h("small", {}, "To compare groups, give a CSV or Excel table with a row for each recording."));
    const source = address(`pages/?revision=${revision}`);
    $("#page-file").href = source;
    if ($("iframe").getAttribute("src") !== source) $("iframe").src = source;
  },
};
