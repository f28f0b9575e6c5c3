// The booth page: asks the server for a step, runs it, sends the answer, and again.

import { Player, sleep } from "./player.js";
import * as screen from "./screen.js";
import { audioUrl, Refusal, Server } from "./server.js";
import { runPage, runTrial } from "./steps.js";

const FEEDBACK_MS = { right: 700, wrong: 1600 };
const HOLD_POLL_MS = 1500;
const STATION_POLL_MS = 2000;
const HIDDEN_MS = 700;
const STALE = 409;
const TOO_LOUD = 422;

const { stepUrl, text, longGapS } = JSON.parse(document.querySelector("#setup").textContent);
const deviceKey = `earbench-device:${stepUrl}`;
const pace = { answeredAt: 0, startedAt: -Infinity };
let running = new AbortController();
// The notice to show before the next sound. No sound follows a stop or a fault until the listener asks for it.
let prompt = "ready";

const notice = (name, choices = []) => ({ title: text[`${name}_title`], body: text[name], choices });
const startButton = [{ id: "start", label: text.start }];

// The equipment that this device's volume was set for, and when it last began a step.
const device = () => JSON.parse(localStorage.getItem(deviceKey)) ?? {};
const remember = (facts) => localStorage.setItem(deviceKey, JSON.stringify({ ...device(), ...facts }));
const wasAway = () => Date.now() - device().activeAt > 1000 * longGapS;

function halt(reason) {
  prompt = reason;
  running.abort();
  player.silence();
}

const player = new Player(() => halt("ready"));
const server = new Server(stepUrl, () => {
  halt("ready");
  screen.showPage(notice("offline"), "offline");
});
const booth = {
  player,
  text,
  load: async (step) => player.decode(await server.audio(step, player.rateHz)),
  // A page's sound must not put the offline notice in place of the page, so it is tried only once.
  loadOnce: async (page) => player.decode(await (await fetch(audioUrl(page, player.rateHz))).arrayBuffer()),
  newSignal() {
    running.abort();
    running = new AbortController();
    return running.signal;
  },
};

document.querySelector("#stop").addEventListener("click", () => halt("stopped"));
addEventListener("keydown", (event) => event.key === "Escape" && halt("stopped"));
// A hidden tab shows no cues, and its timers run late. A page that reloads or closes is hidden too, but is gone
// before this timer ends, and so comes back to the same trial.
document.addEventListener("visibilitychange", () => setTimeout(() => document.hidden && halt("ready"), HIDDEN_MS));

async function takePage(page) {
  const answer = await runPage(booth, page);
  if (page.sound === "volume") remember({ equipment: page.equipment, activeAt: Date.now() });
  prompt = null;
  pace.answeredAt = player.now;
  return answer;
}

async function awaitReady() {
  while (prompt || !player.running) await takePage(notice(prompt ?? "ready", startButton));
}

async function showFeedback(feedback) {
  screen.showFeedback(feedback);
  await sleep(FEEDBACK_MS[feedback.correct ? "right" : "wrong"]);
  pace.answeredAt = player.now;
}

/** Returns the answer to send, or null if the server must be asked for the step again. */
async function takeTrial(trial) {
  let loading;
  try {
    for (;;) {
      await awaitReady();
      if (wasAway()) return null;
      loading ??= booth.load(trial);
      const answer = await runTrial(booth, trial, loading, pace);
      if (answer) return answer;
      await loading;
    }
  } catch (error) {
    if (error.status === STALE) return null;
    if (error.status !== TOO_LOUD) throw error;
    await takePage(notice("refused", startButton));
    return { choice: null, interrupted: true };
  }
}

/** No sound plays at a volume that was set long ago, on another device or for other equipment. */
async function settleIn(step) {
  const unset = step.volume && step.equipment !== device().equipment;
  for (const page of step.reminders ?? (unset ? [step.volume] : [])) await takePage(page);
  remember({ activeAt: Date.now() });
}

async function run() {
  let step = await server.currentStep(wasAway());
  screen.showProgress(step.progress);
  while (step.kind !== "done") {
    let answer = null;
    if (step.choices.length) {
      await settleIn(step);
      answer = await (step.kind === "trial" ? takeTrial(step) : takePage(step));
    } else {
      halt("ready");
      screen.showPage(step, "paused");
      await sleep(HOLD_POLL_MS);
    }
    if (answer) step = await server.send(step.id, answer);
    if (!answer || wasAway()) step = await server.currentStep(wasAway());
    screen.showProgress(step.progress);
    if (step.feedback && !prompt) await showFeedback(step.feedback);
  }
  screen.showPage(step, "done");
}

/** A paired booth goes back to its waiting page once the experimenter wants it for someone else. */
async function followStation() {
  for (let link = location.pathname; link === location.pathname; await sleep(STATION_POLL_MS)) {
    const station = await fetch("/api/station", { signal: AbortSignal.timeout(STATION_POLL_MS) })
      .then((response) => (response.ok ? response.json() : null))
      .catch(() => null);
    if (station) link = station.link;
    if (link !== location.pathname) halt("ready");
  }
  while (server.hasUnsentAnswer) await sleep(STATION_POLL_MS);
  location.replace("/station");
}

if (new URLSearchParams(location.search).has("sent")) followStation();
run().catch((error) => {
  halt("ready");
  const gone = error instanceof Refusal;
  screen.showPage({ ...notice("fault"), ...(gone && { body: error.message }) }, "fault");
  if (!gone) throw error;
});
