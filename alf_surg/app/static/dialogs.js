// The forms. Nothing in one takes effect before its button is pressed, and a refusal is shown inside it.

import { onFiles, say, send, upload } from "./api.js";
import { $, fill, h } from "./dom.js";

let view;
let known; // the phases that the open form was filled from
const prepare = {};

function dialog(id, fillIn, submit) {
  const element = $(`#${id}`), form = $("form", element), message = h("div.message", { role: "alert" });
  $(".actions", form).before(message);
  $(".actions", form).prepend(h("button", { type: "button", onclick: () => element.close() }, "Cancel"));
  const done = reply => {
    if (!reply) return;
    element.close();
    say(reply.message, { notes: reply.notes });
  };
  form.onsubmit = async event => {
    event.preventDefault();
    done(await submit(form.elements));
  };
  prepare[id] = () => {
    fill(message);
    fillIn(form.elements);
    element.showModal();
    $("input:not(.button input)", element).focus();
  };
  return done;
}

addEventListener("click", ({ target }) => prepare[target.dataset?.opens]?.());

const sendFile = async (path, file, more) => {
  const name = await upload(file);
  return name && send(path, { upload: name, ...more });
};

function phaseRow({ name = "", aliases = [] } = {}) {
  const tool = (text, label, onclick) => h("button", { type: "button", "aria-label": label, title: label, onclick }, text);
  const row = h("div.row", { was: name || null },
    h("input", { value: name, "aria-label": "Phase", placeholder: "Name" }),
    h("input", { value: aliases.join("; "), "aria-label": "Aliases", placeholder: "Aliases; as in label files" }),
    tool("↑", "Move up", ({ target }) => { row.previousSibling?.before(row); target.focus(); }),
    tool("×", "Remove the phase", event => event.detail < 2 && row.remove()));
  return row;
}

const phasesDone = dialog("phases", ({ ordered }) => {
  ordered.checked = view.ordered;
  known = view.phases.map(({ name }) => name);
  fill($("#phase-rows"), (view.phases.length ? view.phases : [{}, {}]).map(phaseRow));
  fill($("#procedures"), view.procedures.map(name =>
    h("button", { type: "button", onclick: async () => phasesDone(await send("procedure", { name })) }, name)));
}, ({ ordered }) => send("phases", {
  ordered: ordered.checked,
  known,
  phases: [...$("#phase-rows").children].map(({ was, children: [name, aliases] }) => ({
    was, name: name.value.trim() || was, aliases: aliases.value.split(";").map(alias => alias.trim()).filter(Boolean),
  })).filter(({ name }) => name),
}));
$("#add-phase").onclick = () => $("input", $("#phase-rows").appendChild(phaseRow())).focus();
onFiles($("#procedure-file"), async ([file]) => phasesDone(await sendFile("procedure", file)));

dialog("import", ({ file }) => {
  file.value = "";
  fill($("#label-options"), Object.entries(view.label_options).map(([name, text]) => h("label", {}, text, h("input", { name }))));
}, fields => {
  const options = Object.keys(view.label_options).map(name => [name, fields[name].value.trim()]).filter(([, value]) => value);
  return sendFile("labels", fields.file.files[0], { options: Object.fromEntries(options) });
});

function offer(adapters) {
  const use = name => h("button", { type: "button", onclick: async () => adapterDone(await send("adapter", { name })) }, name);
  fill($("#adapters"), [...new Set(adapters)].map(use));
}

const adapterDone = dialog("choose", ({ typed }) => {
  typed.value = "";
  offer(view.adapters);
}, ({ typed }) => send("adapter", { name: typed.value }));
onFiles($("#adapter-zip"), async ([file]) => adapterDone(await sendFile("adapter", file)));
$("#find-shared").onclick = async () => offer([...view.adapters, ...(await send("shared"))?.adapters ?? []]);

dialog("settings", ({ backbone, fps, site, online }) => {
  ({ backbone: backbone.value, fps: fps.value, site: site.value, online: online.checked } = view.settings);
  backbone.placeholder = view.backbones[0];
  fill($("#backbones"), view.backbones.map(name => new Option(name)));
}, ({ backbone, fps, site, online }) =>
  send("settings", { backbone: backbone.value, fps: Number(fps.value) || null, site: site.value, online: online.checked }));

dialog("share", ({ token }) => {
  token.value = "";
  fill($("#exposure"), view.exposure);
}, async ({ repository, token, public: open }) => {
  const reply = await send("push", { repository: repository.value, token: token.value, public: open.checked });
  token.value = "";
  return reply;
});

export const follow = next => { view = next; };
