"""What a lab stored with an earlier release opens whole.

Each folder of `releases/` was written by `python -m tests.app.releases.make VERSION` in that release.
It never changes.
"""

from pathlib import Path

import pytest

from app.factory import create_app
from app.running.playback import replayed_wav
from app.store.models import ParticipantRow, TrialRow, db
from tests.app.harness import Lab, Participant, earbench, read_rows
from tests.app.postgresql import on_both_databases

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("releases/*/backup.zip"))
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)


def only(columns, rows):
    return [{name: row[name] for name in columns} for row in rows]


@each_release
@on_both_databases
def test_its_backup_opens_with_the_same_rows_and_sounds_and_its_sessions_go_on(release, database, tmp_path):
    earbench("restore", release / "backup.zip")
    lab = Lab(create_app(), tmp_path)
    then = read_rows(release / "trials.csv")
    assert only(then[0], lab.export("everything")) == then

    with lab.app.app_context():
        played = db.session.query(TrialRow).filter(TrialRow.plays > 0).all()
        assert len([replayed_wav(row) for row in played]) >= len(then)
        unfinished = db.session.query(ParticipantRow).filter_by(finished_at=None).one()
    Participant(lab, unfinished.token, unfinished.code).finish()
    columns = ("participant", "trial", "block", "item", "expected", "track_value")
    assert only(columns, lab.export("everything")) == only(columns, read_rows(release / "finished.csv"))


@each_release
def test_its_study_files_can_be_added(release):
    earbench("restore", release / "backup.zip")
    files = sorted(release.glob("studies/*.toml"))
    assert len(files) > 10
    for path in files:
        assert "version" in earbench("study", "add", path)
