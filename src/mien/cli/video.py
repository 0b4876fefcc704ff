"""The command that looks at videos."""

import click


@click.command()
def watch() -> None:
    """Follow the faces in a video or from a camera, and name each once."""
