"""The main job, through an installed `earbench` alone: serve, take the tour, export, replay, analyse."""

import csv
import json
import re
import socket
import subprocess
from pathlib import Path
from urllib.request import urlopen

with socket.create_server(("127.0.0.1", 0)) as probe:
    port = probe.getsockname()[1]
origin = f"http://127.0.0.1:{port}"

with subprocess.Popen(
    ["earbench", "serve", "--port", str(port)], stdout=subprocess.PIPE, text=True
) as server:
    try:
        link = next(line for line in server.stdout if "/booth/" in line).split()[-1]
        for page in (link, f"{origin}/lab/"):
            for asset in re.findall(r'"(/static/[^"]+)"', urlopen(page).read().decode()):
                assert urlopen(origin + asset).read()
        url = link.replace("/booth/", "/api/booth/") + "/step"
        step = json.load(urlopen(url))
        while step["kind"] != "done":
            assert urlopen(origin + step["audio"]).read().startswith(b"RIFF")
            answer = json.dumps({"choice": step["choices"][0]["id"], "rt_s": 1}).encode()
            step = json.load(urlopen(f"{url}/{step['id']}", answer))
    finally:
        server.terminate()

for command in (
    "export tour -o tour.csv",
    "replay tour P001 1 -o first.wav",
    "analyze tour.csv -o tour-report",
    "simulate cvcv -o cvcv.csv --listeners 60",
    "analyze cvcv.csv -o cvcv-report",
):
    subprocess.run(["earbench", *command.split()], check=True)
with Path("tour.csv").open(encoding="utf-8-sig") as file:
    assert len({row["paradigm"] for row in csv.DictReader(file)}) == 5
assert "image/svg+xml" in Path("cvcv-report/report.html").read_text(encoding="utf-8")
