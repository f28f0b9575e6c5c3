"""Several trial tables as one, with no trial counted twice and no two listeners taken for one."""

from collections.abc import Mapping

import pandas as pd

from analysis.tables import match_columns
from auditory.errors import EarbenchError

#: What tells one answer from another, and cannot change between two exports.
_ANSWER = ["block", "item", "expected", "response", "correct", "audio_sha256", "answered_at"]


def combine_tables(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Join tables, given by name.

    Where two hold the same trials of a participant, as two exports of one study do, the later table's rows
    are kept. Where one ID has different trials in two, they are two listeners, and the ID gains the name.
    """
    combined = None
    for name, table in tables.items():
        try:
            table = match_columns(table, ["participant", "correct"])
        except EarbenchError as error:
            raise EarbenchError(f"{name}: {error}") from error
        combined = table if combined is None else _join(combined, table, name)
    if combined is None:
        raise EarbenchError("There is no table to analyse.")
    return combined


def _join(earlier: pd.DataFrame, later: pd.DataFrame, name: str) -> pd.DataFrame:
    both = pd.concat([earlier, later], ignore_index=True)
    is_later = pd.Series(both.index >= len(earlier))
    who = [column for column in ("study", "listener", "participant") if column in both]
    listener = both.groupby(who, dropna=False).ngroup()
    place = both["trial"] if "trial" in both else listener.groupby([listener, is_later]).cumcount()
    answer = both.groupby([column for column in _ANSWER if column in both], dropna=False).ngroup()
    rows = pd.DataFrame({"listener": listener, "place": place, "answer": answer}).reset_index()
    shared = rows[~is_later].merge(
        rows[is_later].drop_duplicates(["listener", "place"]), on=["listener", "place"]
    )
    namesakes = shared.loc[shared["answer_x"] != shared["answer_y"], "listener"]
    renamed = is_later & listener.isin(namesakes)
    both["participant"] = both["participant"].astype("str")
    both.loc[renamed, "participant"] += f" ({name})"
    return both.drop(index=shared.loc[~shared["listener"].isin(namesakes), "index_x"]).reset_index(drop=True)
