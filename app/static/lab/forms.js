// Forms are sent from here, so that a refusal appears beside what was typed and nothing is lost.

import { FROM_SCRIPT } from "./page.js";

const OFFLINE = "Earbench cannot be reached. Check that it is running, then try again.";

export function showError(form, message) {
  const box = form.querySelector(".form-error");
  box.textContent = message;
  if (message) box.scrollIntoView({ block: "nearest" });
}

/** Resolves with the response, or with null once the refusal is on show. */
export async function post(form, url, body) {
  try {
    const response = await fetch(url, { method: "POST", body, headers: FROM_SCRIPT });
    if (response.ok) return response;
    const refusal = await response
      .json()
      .catch(() => ({ error: "Something went wrong on the server. Its log says what." }));
    if (refusal.csrf_token) form.elements.csrf_token.value = refusal.csrf_token;
    showError(form, refusal.error);
  } catch {
    showError(form, OFFLINE);
  }
  return null;
}

/** Resolves with the address to go on to, or with null. */
export async function submit(form, submitter) {
  if (form.ariaBusy) return null;
  const body = new FormData(form, submitter);
  form.ariaBusy = "true";
  showError(form, "");
  const response = await post(form, form.getAttribute("action") ?? location.href, body);
  if (!response) form.ariaBusy = null;
  return response && (await response.json()).location;
}
