"""The tour in Firefox. Without a sound card its audio clock stands still, so it plays to a PulseAudio null sink."""

import os
import subprocess
import time
from pathlib import Path

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import WebDriverWait

from tests.app.harness import program


@pytest.fixture
def firefox(tmp_path_factory):
    binary, pulseaudio = program("firefox-esr"), program("pulseaudio")
    driver = program("geckodriver", Path(__file__).parents[2] / ".cache" / "geckodriver" / "bin")
    folder = tmp_path_factory.mktemp("pulse")
    environment = os.environ | {"HOME": str(folder), "XDG_RUNTIME_DIR": str(folder)}
    modules = [
        "-L",
        "module-null-sink",
        "-L",
        f"module-native-protocol-unix auth-anonymous=1 socket={folder}/socket",
    ]
    with subprocess.Popen(
        [pulseaudio, "-n", "--exit-idle-time=-1", *modules], env=environment
    ) as sound_server:
        try:
            while not (folder / "socket").exists():
                assert sound_server.poll() is None
                time.sleep(0.05)
            options = webdriver.FirefoxOptions()
            options.binary_location = str(binary)
            options.add_argument("-headless")
            # Firefox's own services are no part of the test, so they get no network.
            options.set_preference("network.dns.disabled", True)
            service = webdriver.FirefoxService(
                str(driver), env=environment | {"PULSE_SERVER": f"unix:{folder}/socket"}
            )
            with webdriver.Firefox(options, service) as browser:
                yield browser
        finally:
            sound_server.terminate()


def test_the_tour(lab, server, firefox):
    firefox.get(server.tour_link)
    ready = "main[data-state=answer] button[data-choice], main[data-state=done]"
    wait = WebDriverWait(firefox, 90, poll_frequency=0.1)
    while (found := wait.until(lambda _: firefox.find_element(By.CSS_SELECTOR, ready))).tag_name != "main":
        found.click()
    rows = lab.export("tour")
    assert {row["paradigm"] for row in rows} == {"repetition", "rise_fall", "cvcv", "drt", "bubbles"}
    assert all(row["interrupted"] == "0" and row["audio_sha256"] and float(row["rt_s"]) > 0 for row in rows)
