// Plays one buffer at a time, and tells the time on the audio clock.

const SCHEDULING_LEAD_S = 0.03;
const RESUME_WAIT_MS = 1500;

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** The audio-clock time of what was being heard at a page-clock time, from an output timestamp. */
export function heardAt(stamp, pageTimeMs) {
  return stamp.contextTime + (pageTimeMs - stamp.performanceTime) / 1000;
}

export class Player {
  #context;
  // After a quick answer, one sound is still playing when the next is scheduled.
  #sources = new Set();
  #onSuspend;
  #endsAt = 0;

  constructor(onSuspend) {
    this.#onSuspend = onSuspend;
  }

  get running() {
    return this.#context?.state === "running";
  }

  get rateHz() {
    return this.#context.sampleRate;
  }

  get now() {
    return this.#context?.currentTime ?? 0;
  }

  /** Browsers allow sound only after a click or key press, so call this from one. */
  async wake() {
    if (!this.#context) {
      this.#context = new AudioContext();
      this.#context.addEventListener("statechange", () => this.running || this.#onSuspend());
    }
    await Promise.race([this.#context.resume(), sleep(RESUME_WAIT_MS)]);
  }

  decode(bytes) {
    return this.#context.decodeAudioData(bytes);
  }

  /** Start on a whole frame, at `time` or as soon after it as is safe. Returns when that is. */
  play(buffer, time = 0) {
    const earliest = Math.max(time, this.#endsAt, this.now + SCHEDULING_LEAD_S);
    const start = Math.ceil(earliest * this.rateHz) / this.rateHz;
    const source = new AudioBufferSourceNode(this.#context, { buffer });
    source.addEventListener("ended", () => this.#sources.delete(source));
    source.connect(this.#context.destination);
    source.start(start);
    this.#sources.add(source);
    this.#endsAt = start + buffer.duration;
    return start;
  }

  silence() {
    for (const source of this.#sources) source.disconnect();
    this.#sources.clear();
    this.#endsAt = 0;
  }

  heard(pageTimeMs = performance.now()) {
    const stamp = this.#context.getOutputTimestamp();
    // The stamp is all zeros until the first block has been played.
    return stamp.performanceTime ? heardAt(stamp, pageTimeMs) : this.now;
  }

  /** Resolves when `time` is heard, or rejects once `signal` aborts. */
  async until(time, signal) {
    signal.throwIfAborted();
    while (this.heard() < time) {
      await sleep(Math.min(50, (time - this.heard()) * 1000));
      signal.throwIfAborted();
    }
  }
}
