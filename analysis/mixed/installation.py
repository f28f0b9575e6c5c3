"""The conda environment that holds R, lme4 and pymer4. They are GPL or large, so Earbench keeps them apart."""

import os
import shutil
import subprocess
from pathlib import Path

from platformdirs import user_data_path

from auditory.errors import EarbenchError

HOW_TO_INSTALL = (
    "Run `earbench lme4 install`, which fetches R, lme4 and pymer4 (2.5 GB) with micromamba or conda."
)
CONDA_PACKAGES = [
    *["python=3.12", "pip", "rpy2", "r-base", "r-lme4", "r-lmertest", "r-emmeans", "r-tibble", "r-broom"],
    *["r-broom.mixed", "r-insight", "r-parameters", "r-performance", "r-report"],
]
# pymer4 declares none of its dependencies.
PIP_PACKAGES = [
    *["pymer4==0.9.2", "polars", "pyarrow", "pandas", "great_tables", "scikit-learn", "formulae", "joblib"],
    "scipy",
]
_CONTENTS = "\n".join(CONDA_PACKAGES + PIP_PACKAGES)


def folder() -> Path:
    return Path(os.environ.get("EARBENCH_LME4") or user_data_path("earbench-lme4", appauthor=False)).resolve()


def _receipt() -> Path:
    return folder() / "earbench-packages.txt"


def is_installed() -> bool:
    return _receipt().is_file() and _receipt().read_text() == _CONTENTS


def install() -> None:
    """Create the environment, or finish one that was interrupted. Does nothing if it is complete."""
    if is_installed():
        return
    manager = next(filter(None, map(shutil.which, ["micromamba", "mamba", "conda"])), None)
    if manager is None:
        raise EarbenchError("Installing lme4 needs micromamba, mamba or conda. Install one, and try again.")
    action = "install" if (folder() / "conda-meta").is_dir() else "create"
    if action == "create" and any(folder().glob("*")):
        raise EarbenchError(f"{folder()} holds other files. Set EARBENCH_LME4 to a new folder.")
    channel = ["--channel", "conda-forge", "--override-channels"]
    try:
        subprocess.run(
            [manager, action, "--yes", "--prefix", folder(), *channel, *CONDA_PACKAGES], check=True
        )
        for arguments in (
            ["-m", "pip", "install", *PIP_PACKAGES],
            ["-c", "import os, pymer4.tidystats; os._exit(0)"],
        ):
            subprocess.run([_program("python"), *arguments], env=_environment(), check=True)
    except subprocess.CalledProcessError as error:
        raise EarbenchError("lme4 could not be installed. The messages above say why.") from error
    _receipt().write_text(_CONTENTS)


def run(program: str, *arguments: str | Path, cwd: Path | None = None) -> str:
    """Run the environment's `python` or `Rscript`, and return what it prints."""
    if not is_installed():
        raise EarbenchError(f"lme4 isn't installed for Earbench. {HOW_TO_INSTALL}")
    done = subprocess.run(
        [_program(program), *arguments],
        env=_environment(),
        cwd=cwd,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if done.returncode:
        raise EarbenchError("R stopped: " + " ".join(done.stderr.strip().splitlines()[-3:]))
    return done.stdout


def _search_path() -> str:
    return os.pathsep.join(str(folder() / part) for part in ("bin", ".", "Scripts", "Library/bin"))


def _program(name: str) -> str:
    return shutil.which(name, path=_search_path()) or str(folder() / "bin" / name)


def _environment() -> dict[str, str]:
    """As if the environment were active, and the user's own Python and R libraries absent."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "R_"))}
    path = _search_path() + os.pathsep + os.environ.get("PATH", "")
    own_r = {"R_HOME": str(folder() / "lib" / "R"), "R_LIBS_USER": str(folder() / "lib" / "R" / "library")}
    return kept | own_r | {"PATH": path, "PYTHONNOUSERSITE": "1"}
