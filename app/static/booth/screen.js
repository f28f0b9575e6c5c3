// Everything that the participant sees. Text is always set as text, never as markup.

const SVG = "http://www.w3.org/2000/svg";
const KEY_SIGNS = { ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓" };
const main = document.querySelector("main");

function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function drawing(picture) {
  const svg = document.createElementNS(SVG, "svg");
  svg.setAttribute("viewBox", "0 0 100 100");
  svg.setAttribute("aria-hidden", "true");
  for (const part of ["fill", "line"]) {
    const path = svg.appendChild(document.createElementNS(SVG, "path"));
    path.setAttribute("class", part);
    path.setAttribute("d", picture[part]);
  }
  return svg;
}

function choiceButton(choice) {
  const face = choice.picture ? drawing(choice.picture) : choice.label;
  const button = element("button", { type: "button", disabled: true }, face);
  button.dataset.choice = choice.id;
  if (choice.picture) button.setAttribute("aria-label", choice.label);
  if (choice.key) {
    button.setAttribute("aria-keyshortcuts", choice.key);
    button.dataset.key = KEY_SIGNS[choice.key] ?? choice.key.toUpperCase();
  }
  return button;
}

function draw(state, title, view, { above = [], middle = [], kind }) {
  const heading = element("h1", { id: "title", tabIndex: -1, dir: "auto" }, title);
  const parts = [...above, heading, ...middle];
  if (view.typed) {
    const input = element("input", { disabled: true, maxLength: 2000, autocomplete: "off", spellcheck: false });
    input.setAttribute("aria-labelledby", "title");
    input.setAttribute("autocapitalize", "none");
    input.setAttribute("autocorrect", "off");
    parts.push(input);
  }
  main.className = "";
  main.replaceChildren(...parts, element("div", { className: `choices ${kind}` }, ...view.choices.map(choiceButton)));
  setState(state);
  heading.focus({ preventScroll: true });
}

function stage(className = "") {
  const node = element("div", { className: `stage ${className}` });
  node.setAttribute("aria-live", "polite");
  return node;
}

export function setState(state) {
  main.dataset.state = state;
}

export function showProgress(fraction) {
  document.querySelector("#progress").value = fraction;
}

export function showPage(page, state, onPlay) {
  const paragraphs = page.body.split(/\n\s*\n/).map((text) => element("p", {}, text));
  const middle = [element("div", { className: "body", dir: "auto" }, ...paragraphs)];
  if (page.audio) {
    middle.push(element("button", { type: "button", className: "play", onclick: onPlay }, page.play));
    middle.push(stage(page.cues?.some((cue) => cue.picture) ? "pictures" : ""));
  }
  draw(state, page.title, page, { middle, kind: "page" });
  scrollTo(0, 0);
}

export function showTrial(trial, text) {
  const above = trial.practice ? [element("p", { className: "label" }, text.practice)] : [];
  draw("listen", trial.question, trial, { above, middle: [stage()], kind: "trial" });
  if (trial.show_from_s === undefined) return;
  main.querySelector(".choices").classList.add("unseen");
  main.classList.toggle("learning", trial.show_from_s > 0);
}

export function revealChoices() {
  main.classList.remove("learning");
  main.querySelector(".choices").classList.remove("unseen");
}

export function showCue(cue = {}) {
  main.querySelector(".stage")?.replaceChildren(cue.text ?? "", cue.picture ? drawing(cue.picture) : "");
}

/** Marks the right choice, or names it where it is not among the buttons. */
export function showFeedback({ correct, text, expected }) {
  const right = [...main.querySelectorAll("[data-choice]")].filter(({ dataset }) => expected.includes(dataset.choice));
  for (const button of right) button.classList.add("expected");
  main.querySelector(".stage")?.classList.toggle("right", correct);
  showCue({ text: correct || right.length ? text : [text, ...expected].join(" ") });
}

/** Resolves with the choice, any typed text, and the page-clock time of the click or key press. */
export function awaitChoice(signal) {
  const controls = [...main.querySelectorAll("[data-choice], input")];
  const input = main.querySelector("input");
  const buttons = controls.filter((control) => control !== input);
  const listening = new AbortController();
  const close = () => {
    listening.abort();
    for (const control of controls) control.disabled = true;
    setState("wait");
  };
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const options = { signal: listening.signal };
    const choose = (button, event) => {
      event.preventDefault();
      close();
      button.classList.add("chosen");
      resolve({ choice: button.dataset.choice, text: input?.value, pageTimeMs: event.timeStamp });
    };
    const onKey = (event) => {
      if (event.repeat || event.isComposing || event.ctrlKey || event.altKey || event.metaKey) return;
      const keyed = (button) => button.getAttribute("aria-keyshortcuts")?.toLowerCase() === event.key.toLowerCase();
      const goesOn = event.key === "Enter" && buttons.length === 1 && !event.target.closest("button");
      const button = goesOn ? buttons[0] : buttons.find(keyed);
      if (button) choose(button, event);
    };
    const onAbort = () => {
      close();
      reject(signal.reason);
    };
    signal.addEventListener("abort", onAbort, options);
    addEventListener("keydown", onKey, options);
    for (const button of buttons) button.addEventListener("click", (event) => choose(button, event), options);
    for (const control of controls) control.disabled = false;
    input?.focus();
    setState("answer");
  });
}

// A held Enter would otherwise click whichever button has the focus, again and again.
addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && event.preventDefault());
