// Reading pages from the server, and bringing this one up to date with them.

export const FROM_SCRIPT = { "X-Earbench": "1" };

export function parse(html) {
  const page = new DOMParser().parseFromString(html, "text/html");
  localiseTimes(page);
  return page;
}

export function localiseTimes(root) {
  for (const time of root.querySelectorAll("time")) {
    const date = new Date(time.dateTime);
    const isToday = date.toDateString() === new Date().toDateString();
    const clock = date.toLocaleString([], { dateStyle: isToday ? undefined : "medium", timeStyle: "short" });
    time.textContent = isToday ? `today, ${clock}` : clock;
  }
}

/** Makes `old` like `fresh`, and leaves alone whatever the experimenter has opened, chosen or typed. */
export function morph(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeName !== fresh.nodeName || !(old instanceof Element)) {
    old.replaceWith(fresh);
    return;
  }
  if (old.matches("dialog[open], select:focus, .form-error")) return;
  if (old.matches("select")) {
    const { value } = old;
    old.replaceChildren(...fresh.childNodes);
    old.value = value;
    return;
  }
  for (const { name } of [...old.attributes]) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);

  // A card keeps its identity when others come and go around it.
  const wanted = [...fresh.childNodes];
  const ids = new Set(wanted.map((node) => node.id));
  for (const child of [...old.children]) if (child.id && !ids.has(child.id)) child.remove();
  wanted.forEach((node, place) => {
    const same = node.id && [...old.children].find(({ id }) => id === node.id);
    while (same && old.childNodes[place] !== same) old.childNodes[place].remove();
    const here = old.childNodes[place];
    if (here && (here.id || "") === (node.id || "")) morph(here, node);
    else old.insertBefore(node, here ?? null);
  });
  while (old.childNodes.length > wanted.length) old.lastChild.remove();
}
