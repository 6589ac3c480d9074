// A recording's pictures: a video where the browser can play it, and frames from the server where it cannot.

import { address } from "./api.js";
import { clamp, clock, h } from "./dom.js";

export class Player {
  time = 0;
  speed = 1;
  playing = false;

  /** `onTime` is called whenever the position or the playing changes, and `onPicture` when a new one has come. */
  constructor(root, onTime, onPicture = () => {}) {
    Object.assign(this, { root, onTime });
    this.still = h("img", { alt: "The recording at this moment", draggable: false });
    this.still.onload = () => {
      this.#showFrame();
      onPicture();
    };
    this.video = h("video", { muted: true, playsInline: true, disableRemotePlayback: true, preload: "auto" });
    this.video.onloadeddata = () => this.#begin();
    this.video.onseeked = onPicture;
    this.video.onerror = () => this.#useFrames();
    this.readout = h("output");
    this.overlay = h("img.overlay", { alt: "Where the evidence for the phase lies", hidden: true });
    root.append(this.video, this.still, this.overlay, this.readout);
    addEventListener("reconnected", () => this.recording && this.open(this.recording, this.time));
  }

  open(recording, time) {
    Object.assign(this, { recording, loaded: false, source: address(`recordings/${recording.id}`) });
    this.still.removeAttribute("src");
    this.root.classList.remove("frames");
    if (recording.playable) this.video.src = `${this.source}/video`;
    else this.#useFrames();
    this.seek(time);
  }

  close() {
    this.play(false);
    this.recording = null;
    this.video.removeAttribute("src");
    this.video.load();
  }

  /** Whether the picture on screen is the one that was asked for. */
  get ready() {
    return this.#framewise ? this.still.complete : this.loaded && !this.video.seeking;
  }

  seek(time) {
    this.time = clamp(time, 0, this.recording.duration);
    if (this.loaded) this.video.currentTime = this.time + 0.001;
    this.#moved();
  }

  play(playing = !this.playing, speed = this.speed) {
    Object.assign(this, { playing, speed });
    this.video.playbackRate = speed;
    if (playing && this.loaded) this.video.play().catch(() => {});
    else this.video.pause();
    cancelAnimationFrame(this.ticking);
    if (playing) this.#tick(performance.now());
    else if (this.recording) this.#moved();
  }

  get #framewise() {
    return this.root.classList.contains("frames");
  }

  #begin() {
    if (!this.video.videoWidth) return this.#useFrames();
    this.loaded = true;
    this.seek(this.time);
    this.play(this.playing);
  }

  #useFrames() {
    this.loaded = false;
    this.root.classList.add("frames");
    this.#showFrame();
  }

  /** One request at a time: when a frame arrives, the one for the position by then is asked for. */
  #showFrame() {
    const wanted = `${this.source}/frame/${this.time.toFixed(2)}`;
    if (this.#framewise && this.still.complete && this.still.getAttribute("src") !== wanted) this.still.src = wanted;
  }

  #tick(before) {
    this.ticking = requestAnimationFrame(now => {
      if (this.#framewise) this.time += this.speed * Math.max(now - before, 0) / 1000;
      else if (this.ready) this.time = this.video.currentTime;
      const over = this.time >= this.recording.duration || (this.video.ended && !this.#framewise);
      this.time = over ? this.recording.duration : Math.max(this.time, 0);
      if (over) return this.play(false);
      this.#tick(now);
      this.#moved();
    });
  }

  #moved() {
    const speed = this.speed === 1 ? "" : ` · ${this.speed}×`;
    this.readout.value = `${clock(this.time)} / ${clock(this.recording.duration)}${speed}`;
    this.overlay.hidden = true;
    this.#showFrame();
    this.onTime(this.time);
  }
}
