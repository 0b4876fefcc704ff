"""Commands about mien itself."""

import click

from mien.cli.terminal import print_table


@click.group()
def models() -> None:
    """Show or download the neural models."""


@click.command()
def methods() -> None:
    """List the recognition methods."""
    from mien.methods.registry import summaries

    print_table(list(summaries().items()))


@models.command("list")
def list_models() -> None:
    """Show the models in use, and whether they are on disk."""
    from mien.models.files import in_use

    rows = [(m.card.role, m.card.name, m.status, m.card.license, m.path) for m in in_use()]
    print_table([("ROLE", "NAME", "STATUS", "LICENCE", "PATH"), *rows])


@models.command()
def fetch() -> None:
    """Download the missing models, so that mien works offline afterwards."""
    from mien.models.files import in_use

    for model in in_use():
        print(model.fetch())
