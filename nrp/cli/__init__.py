"""The `nrp` command. Its modules import nothing heavy until a command runs, so that `--help` is quick."""

import sys
from importlib import import_module
from importlib.util import find_spec

import typer

from nrp.cli.common import fail
from nrp.errors import InputError, NrpError

app = typer.Typer(
    help="Study which nurse-rostering instances are hard, for which algorithm, and why.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for _name in ("studies", "fitting", "evolving", "comparing", "solving", "files", "features", "selection"):
    if find_spec(f"nrp.cli.{_name}"):
        app.add_typer(import_module(f"nrp.cli.{_name}").app)


def main() -> None:
    try:
        app()
    except InputError as error:
        fail(str(error))
        sys.exit(2)
    except NrpError as error:
        fail(str(error))
        sys.exit(1)
    except OSError as error:
        fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
        sys.exit(2 if error.filename else 1)
