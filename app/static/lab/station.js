// A booth's waiting page. It opens the link of whoever is sent here.

const POLL_MS = 2000;

for (;;) {
  const station = await fetch("/api/station", { signal: AbortSignal.timeout(2 * POLL_MS) })
    .then((response) => (response.ok ? response.json() : null))
    .catch(() => null);
  document.querySelector("main").dataset.state = station ? "waiting" : "offline";
  if (station?.link) location.replace(`${station.link}?sent=1`);
  else if (station?.paired === false) location.reload();
  await new Promise((resolve) => setTimeout(resolve, POLL_MS));
}
