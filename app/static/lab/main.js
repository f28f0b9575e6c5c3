// What every page of the console does: forms, dialogs, sounds, copying, and keeping live parts up to date.

import { submit } from "./forms.js";
import { FROM_SCRIPT, localiseTimes, morph, parse } from "./page.js";

const POLL_MS = 2000;
const title = document.title;
const audio = new Audio();
const awaited = new Set();
let playing;
let refreshes = 0;

async function refresh() {
  const mine = ++refreshes;
  const response = await fetch(location.href, { headers: FROM_SCRIPT, signal: AbortSignal.timeout(10_000) }).catch(
    () => null,
  );
  if ([401, 404].includes(response?.status)) return location.reload();
  const html = response?.ok && (await response.text().catch(() => null));
  document.querySelector("#offline").hidden = Boolean(html);
  if (!html || mine !== refreshes) return;
  const page = parse(html);
  for (const part of document.querySelectorAll("[data-live]")) morph(part, page.getElementById(part.id) ?? part);
  const alerts = document.querySelectorAll(".alerts li").length;
  document.title = alerts ? `(${alerts}) ${title}` : title;
  for (const id of awaited) {
    const link = document.getElementById(id);
    if (link && awaited.delete(id)) link.click();
  }
}

async function keepUpToDate() {
  await refresh();
  setTimeout(keepUpToDate, POLL_MS);
}

function stopSound() {
  audio.pause();
  playing?.setAttribute("aria-pressed", "false");
  playing = undefined;
}

async function toggleSound(button) {
  const wasPlaying = playing === button;
  stopSound();
  if (wasPlaying) return;
  const box = document.querySelector("#sound-error");
  playing = button;
  button.setAttribute("aria-pressed", "true");
  box.textContent = "";
  audio.src = button.dataset.play;
  await audio.play().catch(async (error) => {
    if (error.name === "AbortError") return;
    stopSound();
    const refusal = await fetch(button.dataset.play, { headers: FROM_SCRIPT })
      .then((response) => response.json())
      .catch(() => null);
    box.textContent = refusal?.error ?? "The sound could not be played.";
  });
}

function copy(button) {
  // The clipboard API is missing over plain http.
  button.parentElement.querySelector("input").select();
  document.execCommand("copy");
  button.dataset.copy = "done";
  setTimeout(() => (button.dataset.copy = ""), 1500);
}

audio.addEventListener("ended", stopSound);
addEventListener("keydown", (event) => event.key === "Escape" && stopSound());
addEventListener("pageshow", (event) => event.persisted && location.reload());

document.addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  if (!button) return;
  const { opens, closes, play, prints } = button.dataset;
  if (opens) document.getElementById(opens).showModal();
  if (closes !== undefined) button.closest("dialog").close();
  if (play) toggleSound(button);
  if (prints !== undefined) print();
  if ("copy" in button.dataset) copy(button);
});

document.addEventListener(
  "change",
  ({ target }) => target.form?.matches("[data-instant]") && target.form.requestSubmit(),
);

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (event.defaultPrevented || form.method !== "post" || form.target) return;
  event.preventDefault();
  stopSound();
  const next = await submit(form, event.submitter);
  if (!next) return;
  if (!("stays" in form.dataset)) return location.assign(next);
  if (form.dataset.stays) awaited.add(form.dataset.stays);
  await refresh();
});

localiseTimes(document);
if (document.querySelector("[data-live]")) setTimeout(keepUpToDate, POLL_MS);
