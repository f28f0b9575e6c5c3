// The study editor. The server makes the form; this asks for it again when its shape changes.

import { post, showError, submit } from "./forms.js";
import { parse } from "./page.js";

const CHECK_AFTER_MS = 600;
const editor = () => document.querySelector("#editor");
const summary = () => document.querySelector("#summary");
let isChanged = false;
let checks = 0;
let checking = Promise.resolve();

async function check(mine) {
  if (mine !== checks) return;
  const form = editor();
  const response = await post(form, form.dataset.check, new FormData(form));
  const html = await response?.text().catch(() => null);
  if (!html || mine !== checks) return;
  summary().replaceChildren(...parse(html).querySelector("#summary").childNodes);
  summary().ariaBusy = null;
  showError(editor(), "");
}

/** A check can take seconds, so they go one at a time, and only the latest counts. */
function checkSoon(delayMs) {
  const mine = ++checks;
  summary().ariaBusy = "true";
  setTimeout(() => (checking = checking.then(() => check(mine))), delayMs);
}

async function reshape(button) {
  const form = editor();
  const body = new FormData(form, button);
  const focused = document.activeElement.id;
  const known = new Map([...form.querySelectorAll("details")].map(({ id, open }) => [id, open]));
  form.inert = true;
  const response = await post(form, form.dataset.reshape, body);
  form.inert = false;
  if (!response) return;
  const fresh = parse(await response.text()).querySelector("#editor");
  for (const details of fresh.querySelectorAll("details")) details.open = known.get(details.id) ?? details.open;
  const added = button?.value === "add" && [...fresh.querySelectorAll(".block")].find(({ id }) => !known.has(id));
  const { scrollY } = window;
  form.replaceWith(fresh);
  scrollTo(0, scrollY);
  document.getElementById(focused)?.focus({ preventScroll: true });
  if (added) Object.assign(added, { open: true }).scrollIntoView({ block: "start" });
  checkSoon(0);
}

document.addEventListener("input", ({ target }) => {
  if (target.form !== editor()) return;
  isChanged = true;
  checkSoon(CHECK_AFTER_MS);
});
document.addEventListener("change", ({ target }) => target.closest("[data-reshapes]") && reshape());

// Capturing, to come before the handler that all forms share.
document.addEventListener(
  "submit",
  async (event) => {
    if (event.target !== editor()) return;
    event.preventDefault();
    if (event.submitter?.name === "action") {
      isChanged ||= !["text", "form"].includes(event.submitter.value);
      return reshape(event.submitter);
    }
    checks++;
    const next = await submit(editor());
    if (!next) return;
    isChanged = false;
    location.assign(next);
  },
  true,
);
addEventListener("beforeunload", (event) => isChanged && event.preventDefault());
