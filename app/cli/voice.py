"""earbench voice: speak a list of words or sentences into a corpus."""

from pathlib import Path

import click

from auditory.errors import EarbenchError

BUNDLED_LISTS = {
    "rhyme": "rhyme.csv",
    "cvcv": "cvcv.csv",
    "bubbles": "bubbles.csv",
    "sentences": "sentences.txt",
}


@click.command()
@click.argument("source", metavar="LIST")
@click.option(
    "-o", "--output", required=True, type=click.Path(file_okay=False, path_type=Path), help="A new folder."
)
@click.option("--one-length", is_flag=True, help="Match all entries in length, as a closed set needs.")
@click.option(
    "--model",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A Piper voice's .onnx file, instead of fetching the bundled voice.",
)
def command(source: str, output: Path, one_length: bool, model: Path | None) -> None:
    """Speak a list of words or sentences into a corpus.

    LIST is a .txt file with one entry a line, a CSV or Excel table with a column called text, or one of
    the bundled lists: rhyme, cvcv, bubbles or sentences. Entries with the same value in a column called
    pair are matched in length, duration and level.
    """
    from app.cli._progress import with_progress
    from auditory.corpus import load_corpus
    from auditory.voice.render import matched_sets, misheard, render_corpus
    from auditory.voice.script import LISTS, script
    from auditory.voice.synthesiser import load_voice

    if output.exists() and any(output.iterdir()):
        raise EarbenchError(f"{output} is not empty. Choose a new folder, as a study may depend on this one.")
    rows = _rows(LISTS / BUNDLED_LISTS[source] if source in BUNDLED_LISTS else Path(source))
    voice = load_voice(model)
    lines = script(rows)
    sets = matched_sets(lines, one_length=one_length or source == "bubbles")
    render_corpus(voice, with_progress(sets, "Speaking"), output)
    click.echo(f"Wrote {len(lines)} recordings and their manifest to {output}. Listen to them before use.")
    if names := misheard(load_corpus(output)):
        click.echo(f"The recogniser took these for their partners: {', '.join(names)}.")


def _rows(path: Path) -> list[dict[str, str]]:
    if path.suffix.lower() != ".txt":
        from analysis.tables import read_table

        return read_table(path, text=True).to_dict("records")
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError as error:
        raise EarbenchError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    return [{"text": line} for line in lines if line.strip()]
