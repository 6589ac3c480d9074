// What happens in the page without the server: seeking, the playhead, marking, and frames in place of video.
(() => {
  const deskOf = (element) => element.closest(".desk");
  const playerOf = (desk) => desk.querySelector(".player");
  const showsStills = (player) => player.classList.contains("stills");
  const durationOf = (desk) => Number(playerOf(desk).dataset.duration);

  // ---- The player: a video, or single frames where the browser cannot play it.

  function now(desk) {
    const player = playerOf(desk);
    return showsStills(player) ? player.querySelector("input").valueAsNumber : player.querySelector("video").currentTime;
  }

  function seek(desk, seconds) {
    const player = playerOf(desk);
    if (showsStills(player)) {
      player.querySelector("input").value = seconds;
      player.querySelector("output").value = new Date(seconds * 1000).toISOString().slice(11, 19).replace(/^[0:]{1,4}/, "");
      loadStill(player);
    } else {
      player.querySelector("video").currentTime = seconds;
    }
    showTime(desk);
  }

  // One request at a time: when a frame arrives, the latest time is asked for.
  function loadStill(player) {
    const image = player.querySelector("img");
    const wanted = `${player.dataset.source}/${player.querySelector("input").valueAsNumber.toFixed(2)}`;
    if (image.complete && image.getAttribute("src") !== wanted) image.src = wanted;
  }

  function showTime(desk) {
    const share = now(desk) / durationOf(desk);
    desk.style.setProperty("--now", share);
    if (!desk.marking) return;
    const from = desk.marking.start / durationOf(desk);
    desk.style.setProperty("--from", Math.min(from, share));
    desk.style.setProperty("--length", Math.abs(share - from));
  }

  function togglePlay(desk, button) {
    clearInterval(desk.playing);
    desk.playing = desk.playing ? null : setInterval(() => step(desk, button), 500);
    button.textContent = desk.playing ? "Pause" : "Play";
  }

  function step(desk, button) {
    if (now(desk) >= durationOf(desk) - 0.01) togglePlay(desk, button);
    else seek(desk, Math.min(now(desk) + 0.5, durationOf(desk)));
  }

  // ---- Marking: a phase's first click starts a stretch, and the next click on any phase ends it.

  function mark(desk, chip) {
    const open = desk.marking;
    if (open) window.alfSurg.edit({ do: "mark", ...open, end: now(desk) });
    const { phase } = chip.dataset;
    const starts = open?.phase !== phase;
    setMarking(desk, starts ? { video: playerOf(desk).dataset.video, phase, start: now(desk) } : null);
  }

  function setMarking(desk, marking) {
    desk.marking = marking;
    desk.style.setProperty("--length", 0);
    showMarking(desk);
  }

  function showMarking(desk) {
    for (const chip of desk.querySelectorAll(".chip")) {
      const pressed = chip.dataset.phase === desk.marking?.phase;
      if (chip.ariaPressed !== String(pressed)) chip.ariaPressed = pressed;
      if (pressed) desk.style.setProperty("--marking", chip.dataset.colour);
    }
  }

  function send(control) {
    if (control.dataset.do === "review") return window.alfSurg.review();
    const { video } = control.closest("[data-video]").dataset;
    const corrected = control.matches("select") ? { phase: control.value } : {};
    window.alfSurg.edit({ video, ...control.closest("tr")?.dataset, ...corrected, do: control.dataset.do });
    if (control.matches("select")) control.value = "";
  }

  // ---- Events. Gradio redraws the panels, so everything listens on the document.

  function on(type, selector, handle) {
    const listener = (event) => {
      const element = event.target.closest?.(`.desk :is(${selector})`);
      if (element) handle(element, deskOf(element), event);
    };
    document.addEventListener(type, listener, true);
  }

  on("click", "button[data-do]", send);
  on("change", "select[data-do]", send);
  on("click", ".chip", (chip, desk) => mark(desk, chip));
  on("click", ".play", (button, desk) => togglePlay(desk, button));
  on("click", "[data-seek], .chart", (element, desk, event) => {
    if (event.target.closest("[data-do]")) return;
    const box = element.getBoundingClientRect();
    seek(desk, Number(element.dataset.seek ?? ((event.clientX - box.left) / box.width) * durationOf(desk)));
    playerOf(desk).scrollIntoView({ block: "nearest", behavior: "smooth" });
  });
  on("keydown", "tr[data-seek]", (row, _, event) => event.key === "Enter" && event.target === row && row.click());
  on("input", ".player input", (slider, desk) => seek(desk, slider.valueAsNumber));
  on("load", ".stills img", (image) => loadStill(image.closest(".player")));
  on("timeupdate", "video", (_, desk) => showTime(desk));
  on("error", "video", (video) => video.closest(".player").classList.add("stills"));
  // A browser that knows the container but not the codec may load the sound alone.
  on("loadedmetadata", "video", (video) => video.closest(".player").classList.toggle("stills", !video.videoWidth));

  document.addEventListener("keydown", (event) => {
    const desk = document.querySelector("#teach");
    const typing = event.target.matches("textarea, select, input:not([type=range])");
    if (!desk?.offsetParent || typing || event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key === "Escape") setMarking(desk, null);
    const chip = desk.querySelectorAll(".chip")[Number(event.key) - 1];
    if (chip) mark(desk, chip);
  });

  // After a redraw: keep the open stretch visible, and start afresh if the recording changed.
  new MutationObserver(() => {
    for (const desk of document.querySelectorAll(".desk")) {
      const source = playerOf(desk)?.dataset.source;
      if (source !== desk.source) {
        clearInterval(desk.playing);
        Object.assign(desk, { source, playing: null, marking: null });
        if (source) seek(desk, 0);
        setMarking(desk, null);
      }
      showMarking(desk);
    }
  }).observe(document, { subtree: true, childList: true, characterData: true, attributeFilter: ["data-source", "aria-pressed"] });

  // Locally, this cookie lets a reloaded page find its work again.
  if (["127.0.0.1", "localhost"].includes(location.hostname) && !document.cookie.includes("alf-surg-visit=")) {
    document.cookie = `alf-surg-visit=${crypto.randomUUID()}; SameSite=Strict; path=/`;
  }
})();
