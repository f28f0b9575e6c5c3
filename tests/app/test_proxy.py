"""The HTTPS set-up of the docs, with a real proxy."""

import os
import re
import socket
import subprocess
import time
from pathlib import Path

from tests.app.booth_page import answer_trials, wait_for_state
from tests.app.harness import Server, earbench, free_port, program
from tests.app.studies import rhymes

GUIDE = (Path(__file__).parents[2] / "docs" / "server.md").read_text(encoding="utf-8")


def test_a_session_and_the_console_behind_caddy(lab, browser, tmp_path):
    caddy, port = program("caddy"), free_port()
    public = f"https://lab.test:{port}"
    with Server("--public-url", public) as server:
        site = re.search(r"```caddyfile\n(.*?)```", GUIDE, re.DOTALL)[1]
        site = site.replace("lab.example.org", public).replace("8000", str(server.port))
        # Caddy signs its own certificate here, and listens on loopback alone.
        options = (
            "admin off\nlocal_certs\nskip_install_trust\nauto_https disable_redirects\ndefault_bind 127.0.0.1"
        )
        (tmp_path / "Caddyfile").write_text(f"{{\n{options}\n}}\n{site}")
        home = {name: str(tmp_path) for name in ("HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME")}
        proxy = subprocess.Popen([caddy, "run"], cwd=tmp_path, env=os.environ | home)
        try:
            while not list(tmp_path.glob("caddy/certificates/*/*/*.json")):
                assert proxy.poll() is None
                time.sleep(0.1)
            socket.create_connection(("127.0.0.1", port)).close()
            lab.add(rhymes(2))
            link = earbench("enrol", "study").split()[1]
            assert link.startswith(f"{public}/booth/")
            with browser.new_context(ignore_https_errors=True) as context:
                page = context.new_page()
                page.goto(link)
                answer_trials(page, 2)
                wait_for_state(page, "done")

                page.goto(re.search(r"\S+/lab/\S*", server.printed)[0])
                for field in page.locator("form input:visible").all():
                    field.fill(
                        "a long enough secret" if field.get_attribute("type") == "password" else "assistant"
                    )
                page.keyboard.press("Enter")
                page.get_by_text("Sign out").wait_for()
                assert page.url.startswith(public)
                assert {cookie["secure"] for cookie in context.cookies()} == {True}
        finally:
            proxy.terminate()
            proxy.wait()
    assert len(lab.export()) == 2
