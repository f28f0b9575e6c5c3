"""The `earbench` command.

Each public module here defines one `command`. It imports what it needs inside its function, so that
`--help` stays quick.
"""

import importlib
import pkgutil
import sys
from typing import Any

import click

from auditory.errors import EarbenchError


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name for module in pkgutil.iter_modules(__path__) if not module.name.startswith("_")]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        return importlib.import_module(f"{__name__}.{cmd_name}").command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (EarbenchError, OSError) as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="earbench")
def main() -> None:
    """Listening tests in the browser, from the booth to a mixed model."""
    # On Windows, output sent to a file would take a code page that lacks χ, and most of the world's letters.
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
