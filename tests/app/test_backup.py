"""Backups, migrations and moving between databases."""

import shutil
import subprocess
import sys
import zipfile

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from app.factory import create_app
from app.store import schema
from app.store.models import Base, db
from auditory.corpus import BUNDLED
from auditory.kernels.dictionary import load_dictionary, save_dictionary
from tests.app.harness import Lab, Participant, earbench
from tests.app.postgresql import on_both_databases
from tests.app.studies import rhymes, tracked_rhymes


def half_done(lab, data_folder):
    """A participant in the middle of a staircase on the lab's own recordings."""
    shutil.copytree(BUNDLED / "cvcv", data_folder / "recordings" / "own")
    person = lab.start(tracked_rhymes(4, settings='material = "own"'))
    person.client.get(person.to_trial()["audio"])
    person.answer()
    person.answer()
    return person


def assert_goes_on(person, rows, tmp_path):
    lab = Lab(create_app(), tmp_path)
    assert lab.export() == rows
    earbench("replay", "study", person.code, 1, "-o", tmp_path / "again.wav")
    Participant(lab, person.token, person.code).finish()
    lab.enrol().answer()
    assert [row["track_value"] for row in lab.export()] == ["0", "-1", "-2", "-3", "0"]


@on_both_databases
def test_the_migrations_make_the_schema_of_the_models(lab):
    with lab.app.app_context(), db.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []


@on_both_databases
def test_commands_that_start_together_make_one_database(database):
    command = [sys.executable, "-m", "app.cli", "enrol", "rise-fall"]
    processes = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(3)]
    assert sorted(process.communicate()[0][:4] for process in processes) == ["P001", "P002", "P003"]


@on_both_databases
def test_a_backup_restores_on_a_new_machine_with_its_recordings(lab, data_folder, tmp_path, monkeypatch):
    person, rows = half_done(lab, data_folder), lab.export()
    earbench("backup", "-o", tmp_path / "backup.zip")
    monkeypatch.setenv("EARBENCH_DATA", str(tmp_path / "new machine"))
    monkeypatch.delenv("EARBENCH_DATABASE_URL", raising=False)
    earbench("restore", tmp_path / "backup.zip")
    assert_goes_on(person, rows, tmp_path)


@on_both_databases
def test_restoring_over_data_must_be_asked_for_and_can_be_undone(lab, data_folder, tmp_path):
    person, rows = half_done(lab, data_folder), lab.export()
    earbench("backup", "-o", tmp_path / "backup.zip")
    person.answer()
    assert "--replace" in earbench("restore", tmp_path / "backup.zip", fails=True)
    earlier = earbench("restore", tmp_path / "backup.zip", "--replace").split(" is in ")[1].strip()
    assert_goes_on(person, rows, tmp_path)
    earbench("restore", earlier, "--replace")
    assert len(lab.export()) == 3


@pytest.mark.parametrize(
    "place", ["processors.mine.dictionary = '{}'", "between.processing_dictionary = ['{}']"]
)
def test_a_processors_own_file_is_kept_with_the_study(lab, tmp_path, monkeypatch, place):
    original = tmp_path / "mine.npz"
    save_dictionary(load_dictionary("gammatone"), original)
    original = original.rename(tmp_path / "mine")
    top = f"processors.mine.kind = 'kernels'\n{place.format(original)}"
    person = lab.start(rhymes(1, top=top, settings='processing = "mine"'))
    original.unlink()
    sent = person.client.get(person.to_trial()["audio"]).data
    earbench("backup", "-o", tmp_path / "backup.zip")
    monkeypatch.setenv("EARBENCH_DATA", str(tmp_path / "new machine"))
    earbench("restore", tmp_path / "backup.zip")
    earbench("replay", "study", person.code, 1, "-o", tmp_path / "again.wav")
    assert (tmp_path / "again.wav").read_bytes() == sent


def test_a_damaged_backup_is_refused_and_changes_nothing(lab, data_folder, tmp_path):
    half_done(lab, data_folder)
    earbench("backup", "-o", tmp_path / "cut.zip")
    (tmp_path / "cut.zip").write_bytes((tmp_path / "cut.zip").read_bytes()[:-200])
    for name, member in (("other.zip", "notes.txt"), ("garbled.zip", "earbench.sqlite")):
        with zipfile.ZipFile(tmp_path / name, "w") as archive:
            archive.writestr(member, "not a database" * 100)
    for name in ("cut.zip", "other.zip", "garbled.zip"):
        assert name in earbench("restore", tmp_path / name, "--replace", fails=True)
    assert len(lab.export()) == 2


def test_one_command_moves_a_lab_to_postgresql(lab, data_folder, postgresql, tmp_path, monkeypatch):
    person, rows, url = half_done(lab, data_folder), lab.export(), postgresql.new_database()
    earbench("move", url)
    assert "already holds" in earbench("move", url, fails=True)
    monkeypatch.setenv("EARBENCH_DATABASE_URL", url)
    assert_goes_on(person, rows, tmp_path)


@pytest.mark.parametrize("address", ["nonsense", "mysql://127.0.0.1/lab"])
def test_a_wrong_database_address_gets_a_plain_message(address, monkeypatch):
    monkeypatch.setenv("EARBENCH_DATABASE_URL", address)
    assert "postgresql://" in earbench("study", "list", fails=True)


@on_both_databases
def test_a_newer_database_is_refused(lab):
    with lab.app.app_context():
        db.session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
        db.session.commit()
    assert "written by a newer Earbench" in earbench("study", "list", fails=True)


@on_both_databases
@pytest.mark.parametrize("fails", [False, True])
def test_a_migration_starts_with_a_backup_and_is_all_or_nothing(
    lab, data_folder, tmp_path, monkeypatch, fails
):
    lab.start(rhymes()).finish()
    rows, current = lab.export(), schema.latest_revision()
    later = shutil.copytree(schema.MIGRATIONS, tmp_path / "migrations")
    (later / "versions" / "9000_later.py").write_text(f"""
import sqlalchemy as sa
from alembic import op
revision, down_revision = "9000", "{current}"
def upgrade():
    with op.batch_alter_table("participant") as table:
        table.alter_column("ear", nullable=True)
        table.add_column(sa.Column("added", sa.Integer))
    {"op.execute('SELECT * FROM nowhere')" if fails else ""}
""")
    with monkeypatch.context() as upgraded:
        upgraded.setattr(schema, "MIGRATIONS", later)
        earbench("study", "list", fails=fails)
        assert fails or lab.export() == rows
    with lab.app.app_context():
        assert ("added" in db.session.execute(text("SELECT * FROM participant")).one()._fields) != fails
    (backup,) = (data_folder / "backups").glob("*before-schema-9000.zip")
    monkeypatch.setenv("EARBENCH_DATA", str(tmp_path / "older release"))
    monkeypatch.delenv("EARBENCH_DATABASE_URL", raising=False)
    earbench("restore", backup)
    assert lab.export() == rows
