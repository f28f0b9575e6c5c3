"""The manual's links, options, study files and example of a paradigm all hold."""

import re
import sys

import click
import pytest

import app.paradigms
from app.cli import main
from app.studies.reading import parse_study, preset_names
from tests.app.harness import earbench
from tests.app.manual import ROOT, blocks, commands, each_page, fenced


def anchors(path):
    headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_somewhere_and_commands_take_their_options(path):
    prose = re.sub(r"```.*?```", "", path.read_text(encoding="utf-8"), flags=re.DOTALL)
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        linked = path.parent / target if target else path
        assert linked.exists(), target
        assert not anchor or anchor in anchors(linked), (target, anchor)
    for words in commands("".join(text for _, text in fenced(path))):
        command, context = main, click.Context(main)
        while isinstance(command, click.Group) and not words[0].startswith("-"):
            command = command.get_command(context, words.pop(0))
            assert command, words
        known = {name for one in command.get_params(context) for name in one.opts + one.secondary_opts}
        assert {word.split("=")[0] for word in words if re.match(r"--?[a-z]", word)} <= known


@pytest.mark.parametrize("name", ["study-file.md", "staircases.md", "paradigms.md"])
def test_the_study_files_can_be_added(lab, name):
    for toml in blocks(ROOT / "docs" / name, "toml"):
        assert lab.add(toml).survey["trials"] > 0


def test_every_command_preset_and_paradigm_is_in_the_manual():
    listed = (ROOT / "docs" / "commands.md").read_text(encoding="utf-8")
    assert [name for name in main.list_commands(None) if f"`{name}" not in listed] == []
    listed = (ROOT / "docs" / "paradigms.md").read_text(encoding="utf-8")
    assert [
        name for name in preset_names() + app.paradigms.paradigm_names() if f"`{name}`" not in listed
    ] == []


def test_the_example_adds_a_paradigm_in_one_short_file(lab, tmp_path, monkeypatch, request):
    (source,) = blocks(ROOT / "docs" / "architecture.md", "python")
    assert len(source.splitlines()) < 80
    (tmp_path / "pitch.py").write_text(source)
    monkeypatch.setattr(app.paradigms, "__path__", [*app.paradigms.__path__, str(tmp_path)])
    request.addfinalizer(app.paradigms.paradigm.cache_clear)
    request.addfinalizer(lambda: sys.modules.pop("app.paradigms.pitch"))
    toml = """[[blocks]]
paradigm = "pitch"
[blocks.track]
rule = "transformed"
setting = "cents"
start = 100
easiest = 600
hardest = 1
multiply = true
steps = [2, 1.4]"""
    assert parse_study(toml).tasks[0].settings["frequency_hz"] == 1000

    person = lab.start(toml)
    assert person.client.get(person.to_trial()["audio"]).data.startswith(b"RIFF")
    for _ in range(3):
        person.answer()
    assert [row["cents"] for row in lab.export()] == ["100", "100", "50"]
    earbench("simulate", "study", "-o", tmp_path / "pitch.csv", "--listeners", 4)
    earbench("analyze", tmp_path / "pitch.csv", "-o", tmp_path / "report")
    assert "chose the higher of two tones" in (tmp_path / "report" / "report.html").read_text(
        encoding="utf-8"
    )
