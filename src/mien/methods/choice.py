"""A method by name, which needs none of the libraries that the method itself does."""

from typing import NamedTuple


class Choice(NamedTuple):
    """All that it takes to build a method again."""

    name: str
    definition: str | None = None
