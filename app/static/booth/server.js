// Talks to the server, and keeps trying. An answer stays on this device until the server has it.

import { sleep } from "./player.js";

const TIMEOUT_MS = { step: 10_000, audio: 60_000 };
const QUIET_TRIES = 2;
const WORTH_RETRYING = (status) => status >= 500 || status === 408 || status === 429;

export const audioUrl = (step, rateHz) => `${step.audio}?rate=${rateHz}&equipment=${step.equipment}`;

export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export class Server {
  #stepUrl;
  #outbox;
  #onTrouble;

  constructor(stepUrl, onTrouble) {
    this.#stepUrl = stepUrl;
    this.#outbox = `earbench-answer:${stepUrl}`;
    this.#onTrouble = onTrouble;
  }

  get hasUnsentAnswer() {
    return localStorage.getItem(this.#outbox) !== null;
  }

  /** The step in hand, after sending any answer that an earlier visit could not. */
  async currentStep(returning = false) {
    const unsent = JSON.parse(localStorage.getItem(this.#outbox));
    if (unsent) await this.send(unsent.id, unsent.answer);
    return this.#request(`${this.#stepUrl}${returning ? "?returning" : ""}`, "step");
  }

  /** Returns the next step. */
  async send(id, answer) {
    localStorage.setItem(this.#outbox, JSON.stringify({ id, answer }));
    const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(answer) };
    // A refusal means that another tab answered first, and the server's step is the one to go on from.
    const step = await this.#request(`${this.#stepUrl}/${id}`, "step", options).catch(() => null);
    localStorage.removeItem(this.#outbox);
    return step ?? this.currentStep();
  }

  audio(step, rateHz) {
    return this.#request(audioUrl(step, rateHz), "audio");
  }

  async #request(url, kind, options = {}) {
    for (let tries = 1; ; tries++) {
      try {
        const response = await fetch(url, { ...options, signal: AbortSignal.timeout(TIMEOUT_MS[kind]) });
        if (response.ok) return await (kind === "audio" ? response.arrayBuffer() : response.json());
        // Only Earbench refuses in JSON. A proxy's error page throws here, and the request is tried again.
        if (!WORTH_RETRYING(response.status)) throw new Refusal(response.status, (await response.json()).error);
      } catch (error) {
        if (error instanceof Refusal) throw error;
      }
      if (tries >= QUIET_TRIES) this.#onTrouble();
      await sleep(Math.min(2000, 250 * tries) * (0.75 + Math.random() / 2));
    }
  }
}
