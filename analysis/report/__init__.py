"""Reports. `write_report` reports on a trial table; `page`, `style` and `words` are the kit for any other."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from analysis.report.trials.build import write_report

__all__ = ["write_report"]


def __getattr__(name: str) -> Any:
    # Users of the kit alone shouldn't wait for the whole analysis to load.
    if name != "write_report":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from analysis.report.trials.build import write_report

    return write_report
