"""What the report opens and closes with: warnings, the design, what was left out, and the methods."""

from collections import Counter
from importlib.metadata import version

import pandas as pd

from analysis.report.page import Page
from analysis.report.trials.labels import level_text, levels_of
from analysis.report.trials.parts import HUMAN, Part
from analysis.report.words import counted, listed, name_and_unit, with_headings
from analysis.summaries import PARTICIPANT
from analysis.tables import LEFT_OUT, as_outcome, usable_rows

_REASONS = {
    "excluded": "from participants whom the experimenter excluded",
    "practice": "in practice",
    "interrupted": "interrupted",
    "unanswered": "without an answer in time",
}
_LEVELS = ["snr_db", "noise_db_spl"]
_MAX_LISTED = 9


def n_listeners(rows: pd.DataFrame) -> int:
    return len(rows[["study", "listener", PARTICIPANT]].drop_duplicates())


def add_notices(page: Page, frame: pd.DataFrame) -> None:
    people = frame["listener"] == HUMAN
    if not people.all():
        kinds = listed(frame.loc[~people, "listener"].unique())
        page.notice(
            f"Some of these data are simulated ({kinds}). They are analysed apart from people's, and marked."
            if people.any()
            else f"Simulated data. The listeners are models ({kinds}), and no person took part."
        )
    if "calibrated" in frame:
        heard = frame["calibrated"][usable_rows(frame)[0] & (people | ~people.any())]
        nominal = int((as_outcome(heard) != 1).sum())
        if nominal:
            share = "" if nominal == len(heard) else f" for {nominal:,} of {counted(len(heard), 'trial')}"
            page.notice(
                f"Sound levels are nominal{share}: no calibration was in force, so figures in dB SPL were not "
                "measured. Signal-to-noise ratios do not depend on calibration."
            )
    if "study_version" in frame:
        for study, versions in frame.groupby("study")["study_version"].unique().items():
            if len(versions := pd.Series(versions).dropna()) > 1:
                page.notice(
                    f"Participants took versions {listed(map(level_text, levels_of(versions)))} of {study}, "
                    "whose settings differ. They are pooled here; the Methods give each version's."
                )


def _left_out(rows: pd.DataFrame) -> Counter[str]:
    usable, counts = usable_rows(rows)
    return +Counter({**counts, "unanswered": int(rows["correct"][usable].isna().sum())})


def add_design(page: Page, frame: pd.DataFrame, parts: list[Part]) -> None:
    page.section("Design and exclusions")
    left_out = _left_out(frame)
    page.text(
        f"The table holds {counted(len(frame), 'trial')} from {counted(n_listeners(frame), 'listener')}.",
        f"Left out were {listed(f'{count:,} {_REASONS[why]}' for why, count in left_out.items())}, "
        f"which leaves {len(frame) - left_out.total():,}."
        if left_out
        else "None had to be left out.",
        "An unanswered trial is missing, not wrong." if "unanswered" in left_out else "",
    )
    rows = []
    for part in parts:
        counts = _left_out(part.rows)
        rows.append(
            {"block": part.label, "design": _design(part), "listeners": part.n_listeners}
            | {"trials_analysed": len(part.trials)}
            | {why: counts[why] for why in left_out}
        )
    caption = "Each block's factors, and its trials analysed and left out."
    page.table(pd.DataFrame(rows), name="design", caption=caption)
    _add_participants(page, frame)


def _design(part: Part) -> str:
    described = []
    for factor in part.factors:
        levels = levels_of(part.trials[factor])
        name, unit = name_and_unit(factor)
        shown = f"{', '.join(map(level_text, levels))} {unit}".strip()
        between = (part.trials.groupby(PARTICIPANT)[factor].nunique() <= 1).all()
        shown = shown if len(levels) <= _MAX_LISTED else f"{len(levels)} levels"
        described.append(f"{name} ({shown}{'; between listeners' * bool(between)})")
    tracks = part.trials["track"].nunique()
    return (
        "; ".join(filter(None, [" × ".join(described), counted(tracks, "staircase") * bool(tracks)])) or "–"
    )


def _add_participants(page: Page, frame: pd.DataFrame) -> None:
    keys = [key for key in ("study", "listener") if frame[key].nunique() > 1] + [PARTICIPANT]
    usable = usable_rows(frame)[0]
    flags = {why: as_outcome(frame[why]) == 1 for why in LEFT_OUT if why in frame}
    counts = frame[keys].assign(
        trials=1,
        analysed=usable & frame["correct"].notna(),
        **flags,
        unanswered=usable & frame["correct"].isna(),
    )
    table = counts.groupby(keys).sum().reset_index()
    excluded = table.get("excluded", 0 * table["trials"]) > 0
    done = table["analysed"] + table["unanswered"]
    # Staircases end when they end, so only a fixed design shows who stopped early.
    most = done.groupby([table[key] for key in keys[:-1]] or (lambda _: 0)).transform("max")
    short = (done < most) & ~excluded & frame["track"].isna().all()
    page.text(
        (
            f"Excluded by the experimenter: {_some(table.loc[excluded, PARTICIPANT])}."
            if excluded.any()
            else ""
        ),
        (
            f"{counted(int(short.sum()), 'listener')} did fewer trials than the others, and may not have finished: "
            f"{_some(table.loc[short, PARTICIPANT])}. What they did is included."
            if short.any()
            else ""
        ),
    )
    with page.folded("Trials of each participant"):
        page.table(table, name="participants", caption="Trials of each participant.")


def _some(names: pd.Series) -> str:
    more = len(names) - _MAX_LISTED
    return listed([*names[:_MAX_LISTED], *[f"{more} more"] * (more > 0)])


def add_methods(page: Page, parts: list[Part]) -> None:
    page.section("Methods")
    for part in parts:
        if len(parts) > 1:
            page.subsection(part.label)
        who = counted(part.n_listeners, "listener" if part.listener == HUMAN else "simulated listener")
        each = part.trials.groupby(PARTICIPANT).size()
        if len(each):
            spread = (f"{each.min():,} to " if each.min() < each.max() else "") + counted(each.max(), "trial")
            page.text(f"The analysis covers {who}, with {spread}{' each' * (len(each) > 1)}.", _levels(part))
        stated = part.rows.dropna(subset="method")
        methods = (
            stated[stated[PARTICIPANT].isin(each.index)].groupby("method", sort=False)[PARTICIPANT].nunique()
        )
        for method, count in methods.items():
            page.text(
                (f"For {counted(count, 'listener')}:" if len(methods) > 1 else ""), with_headings(str(method))
            )
    if len(parts) > 1:
        page.subsection("Analysis")
    page.text(
        "Each listener counts once in a mean. Its 95% interval is the t interval across listeners; for a "
        "proportion it is widened where need be to Wilson's interval for that many trials.",
        f"The analysis was made with Earbench {version('earbench')}.",
    )


def _levels(part: Part) -> str:
    """From the trials themselves, for a table that carries no method."""
    if part.stated("method"):
        return ""
    ranges = []
    for column in _LEVELS:
        if column in part.trials and len(levels := levels_of(part.trials[column].dropna())):
            name, unit = name_and_unit(column)
            ends = " to ".join(dict.fromkeys(map(level_text, (levels[0], levels[-1]))))
            ranges.append(f"the {name} was {ends} {unit}")
    return f"In these trials {listed(ranges)}." if ranges else ""
