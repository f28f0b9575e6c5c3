"""An experimenter who uses the console's forms without a browser."""

import io
import os
import re
from html import unescape

import soundfile

from app.lab import entry_path
from app.store import sessions
from auditory.sound import Sound

PASSWORD = "quiet booth please"


def sound_of(response):
    assert response.status_code == 200, response.text
    return Sound(*soundfile.read(io.BytesIO(response.data)))


def exchange(pipe):
    """Work that says where it runs, and lasts until it gets an answer."""
    pipe.send(os.getpid())
    pipe.recv()


class Browser:
    """Sends forms as the console's script does."""

    def __init__(self, lab):
        self.lab, self.client = lab, lab.app.test_client()
        self.get = self.client.get

    def text(self, path):
        response = self.get(f"/lab/{path}")
        assert response.status_code == 200, response.text
        return " ".join(unescape(response.text).split())

    def post(self, path, **fields):
        script = {"X-Earbench": "1"}
        token = self.get("/lab/nowhere", headers=script).json["csrf_token"]
        return self.client.post(f"/lab/{path}", data={"csrf_token": token, **fields}, headers=script)

    def do(self, path, **fields):
        """Returns where the form leads."""
        response = self.post(path, **fields)
        assert response.status_code == 200, response.text
        return response.json["location"]

    def refused(self, path, **fields):
        """Returns the reason."""
        response = self.post(path, **fields)
        assert 400 <= response.status_code < 500, response.text
        return response.json["error"]

    def sign_in(self):
        self.do("sign-in", name="assistant", password=PASSWORD)


class Booth(Browser):
    def __init__(self, console, name):
        super().__init__(console.lab)
        self.path = console.do("booths", name=name).removeprefix("/lab/")
        self.id = self.path.rpartition("/")[2]
        code = re.search(r'id="code">(\w+)', console.text(self.path))[1]
        assert self.client.post("/station", data={"code": code}).status_code == 303
        self.client.set_cookie(
            "earbench_lab", console.client.get_cookie("earbench_lab", path="/lab").value, path="/lab"
        )

    @property
    def link(self):
        return self.get("/api/station").json["link"]

    def step(self):
        found = re.search(r'name="step" value="(.+?)"', self.text(f"{self.path}/calibrate"))
        return found and found[1]

    def tone_db_fs(self):
        return (
            sound_of(
                self.get(f"/lab/{self.path}/calibrate/tone?step={self.step()}&rate=8000")
            ).fast_max_db_spl
            - 100
        )

    def read(self, db_spl):
        return self.post(f"{self.path}/calibrate/reading", step=self.step(), reading=db_spl)

    def measure(self, full_scale_db_spl=105, transducer="headphones"):
        self.do(f"{self.path}/calibrate/start", transducer=transducer)
        while self.step():
            assert self.read(round(self.tone_db_fs() + full_scale_db_spl, 1)).status_code == 200

    def calibrate(self, full_scale_db_spl=105, transducer="headphones", **fields):
        self.measure(full_scale_db_spl, transducer)
        self.do(f"{self.path}/calibrate/save", **fields)


class Console(Browser):
    """Signed in with the lab's first account."""

    def __init__(self, lab):
        super().__init__(lab)
        self.booths = []
        with lab.app.app_context():
            welcome = entry_path().removeprefix("/lab/")
        self.do(welcome, name="Assistant", password=PASSWORD, again=PASSWORD)

    def booth(self, name="Booth 1", *, calibrated=False):
        self.booths.append(booth := Booth(self, name))
        if calibrated:
            booth.calibrate()
        return booth

    def id_of(self, participant):
        with self.lab.app.app_context():
            return sessions.participant_by_token(participant.token).id

    def page_of(self, participant):
        return f"listeners/{self.id_of(participant)}"

    def send(self, participant, booth):
        """From then on the participant uses the booth's browser."""
        self.do("send", listener=self.id_of(participant), booth=booth.id)
        participant.client = booth.client

    def not_sent(self, participant, booth):
        return self.refused("send", listener=self.id_of(participant), booth=booth.id)

    def open_link(self, study="study"):
        self.do(f"studies/{study}/open", open="yes")
        return re.search(r"/join/[\w-]+", self.text(f"studies/{study}/listeners"))[0]
