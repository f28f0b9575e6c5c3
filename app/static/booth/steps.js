// Runs one page or one trial, and returns its answer.

import { sleep } from "./player.js";
import * as screen from "./screen.js";

// Long enough that the second half of a double click does not turn the next page too.
const PAGE_GUARD_MS = 300;
const NEVER = new AbortController().signal;

const toMs = (seconds) => Math.round(seconds * 1000) / 1000;

/** For work that runs beside a step, and simply ends when the step is cut short. */
function beside(promise, signal) {
  promise.catch((error) => {
    if (!signal.aborted) throw error;
  });
}

async function showCues(player, cues, start, signal) {
  for (const cue of cues ?? []) {
    await player.until(start + cue.at_s, signal);
    screen.showCue(cue);
    await player.until(start + cue.until_s, signal);
    screen.showCue();
  }
}

/** `booth` holds the player, the texts, ways to load a sound, and `newSignal()`, which the stop button aborts. */
export async function runPage(booth, page) {
  const { player } = booth;
  const play = async (signal) => {
    player.silence();
    screen.showCue();
    await player.wake();
    const buffer = await booth.loadOnce(page);
    signal.throwIfAborted();
    const start = player.play(buffer);
    await showCues(player, page.cues, start + page.lead_in_s, signal);
    await player.until(start + buffer.duration, signal);
    screen.showCue(page.example_answer);
  };
  const onPlay = () => {
    const signal = booth.newSignal();
    play(signal).catch(() => signal.aborted || screen.showCue({ text: booth.text.no_sound }));
  };
  screen.showPage(page, "wait", onPlay);
  await sleep(PAGE_GUARD_MS);
  const { choice, text } = await screen.awaitChoice(NEVER);
  booth.newSignal();
  player.silence();
  await player.wake();
  return { choice, text };
}

/**
 * `pace` holds the audio-clock times of the last answer and the last sound's start.
 * Returns null if the trial was stopped before any of its sound was heard.
 */
export async function runTrial(booth, trial, loading, pace) {
  const { player } = booth;
  const stopped = booth.newSignal();
  const over = new AbortController();
  const { signal } = over;
  stopped.addEventListener("abort", () => over.abort(), { once: true });

  const showFrom = trial.lead_in_s + (trial.show_from_s ?? 0);
  const due = Math.max(pace.answeredAt + trial.pause_s, pace.startedAt + (trial.period_s ?? 0));
  const planned = Math.max(due, player.now - Math.min(showFrom, 0));
  const reveal = (start) => beside(player.until(start + showFrom, signal).then(screen.revealChoices), signal);
  let start = Infinity;
  screen.showTrial(trial, booth.text);
  try {
    if (showFrom < 0) reveal(planned);
    const buffer = await loading;
    signal.throwIfAborted();
    start = pace.startedAt = player.play(buffer, planned);
    if (showFrom >= 0) reveal(start);
    const zero = start + trial.lead_in_s;
    const listen = () => trial.show_from_s > 0 || screen.showCue({ text: booth.text.listen });
    beside(player.until(start - 0.3, signal).then(listen), signal);
    beside(showCues(player, trial.cues, zero, signal), signal);
    await player.until(zero + trial.answer_from_s, signal);
    screen.showCue();

    if (trial.deadline_s)
      beside(
        player.until(zero + trial.deadline_s, signal).then(() => over.abort()),
        signal,
      );
    const { choice, text, pageTimeMs } = await screen.awaitChoice(signal);
    return { choice, text, rt_s: toMs(player.heard(pageTimeMs) - zero - trial.onset_s), late_s: toMs(start - due) };
  } catch (error) {
    if (!signal.aborted) throw error;
    if (player.now < start) return null;
    return { choice: null, interrupted: stopped.aborted, late_s: toMs(start - due) };
  } finally {
    over.abort();
    pace.answeredAt = player.now;
  }
}
