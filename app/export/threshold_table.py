"""One row per staircase: its threshold, or why it has none."""

from collections.abc import Iterator

from app.export.stored import StoredStudy
from app.export.trial_table import Row
from app.store import results

_COLUMNS = (
    "study", "study_version", "participant", "excluded", "block", "paradigm", "track", "track_setting",
    "track_target", "threshold", "threshold_sd", "outcome", "track_trials", "reversals", "calibrated",
)  # fmt: skip
UNFINISHED = "not finished"


def threshold_columns(study: StoredStudy) -> list[str]:
    return [*_COLUMNS, *study.group_columns]


def threshold_rows(study: StoredStudy) -> Iterator[Row]:
    started = {participant.id: participant for participant in study.participants if participant.version_id}
    calibrated = results.calibrated_tracks(study.id)
    for track in results.tracks_of(study.id):
        if participant := started.get(track.participant_id):
            yield {
                **study.group(participant),
                **study.facts(participant),
                **study.versions[participant.version_id or 0].description["blocks"][track.block],
                "track": track.name,
                "threshold": track.threshold,
                "threshold_sd": None if track.threshold is None else track.memory.get("threshold_sd"),
                "outcome": track.outcome or UNFINISHED,
                "track_trials": track.trials,
                "reversals": track.reversals,
                "calibrated": (track.participant_id, track.block, track.name) in calibrated,
            }
