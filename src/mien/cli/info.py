"""Commands about mien itself."""

from typing import Annotated

import typer

import mien
from mien.cli.terminal import print_table

models_app = typer.Typer(help="Show or download the neural models.", no_args_is_help=True)


def methods() -> None:
    """List the recognition methods."""
    print_table(list(mien.methods().items()))


@models_app.command("list")
def list_models() -> None:
    """Show the models in use, and whether they are on disk."""
    from mien.models.files import in_use

    rows = [(m.card.role, m.card.name, m.status, m.card.license, m.path) for m in in_use()]
    print_table([("ROLE", "NAME", "STATUS", "LICENCE", "PATH"), *rows])


@models_app.command()
def fetch() -> None:
    """Download the missing models, so that mien works offline afterwards."""
    from mien.models.files import in_use

    for model in in_use():
        print(model.fetch())


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"mien {version('mien')}")
        raise typer.Exit


def version_option(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    pass
