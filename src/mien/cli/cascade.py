"""Training a face detector of your own."""

import click


@click.group()
def cascade() -> None:
    """Train a Haar cascade, in OpenCV's format."""
