"""What may be the token that opens the app."""

import os
import re

from mien.errors import UsageError

_LEAST_LENGTH, _LEAST_DIFFERENT = 20, 8


def fixed_token(given: str | None = None) -> str | None:
    """The `given` token, or else that of the environment, if any."""
    token = os.environ.get("MIEN_TOKEN") if given is None else given
    # An empty token would match a request that has none.
    if token is not None and not re.fullmatch("[!-~]+", token):
        raise UsageError(
            "The token (MIEN_TOKEN) must be ASCII letters, digits or punctuation, and not empty."
        )
    return token


def strong_token(given: str | None = None) -> str:
    """Like `fixed_token`, for an app that other machines may reach."""
    token = fixed_token(given) or ""
    if len(token) < _LEAST_LENGTH or len(set(token)) < _LEAST_DIFFERENT:
        raise UsageError(
            f"A server that other machines may reach needs a strong token in MIEN_TOKEN: at least "
            f"{_LEAST_LENGTH} random characters, {_LEAST_DIFFERENT} of them different. "
            "`openssl rand -hex 24` makes one."
        )
    return token
