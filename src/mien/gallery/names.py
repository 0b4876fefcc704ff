"""What may be a person's name, and when two spellings are one person."""

import unicodedata

from mien.errors import UsageError

_LONGEST = 200


def clean_name(name: str) -> str:
    clean = tidy(name)
    if not 0 < len(clean) <= _LONGEST:
        raise UsageError(f"A name needs 1 to {_LONGEST} characters.")
    if any(unicodedata.category(letter) in ("Cc", "Cs") for letter in clean):
        raise UsageError(f"The name {name!r} holds control characters or is not valid Unicode.")
    if name_key(clean) == "unknown":
        raise UsageError("'unknown' is the answer for strangers, so it cannot be a name.")
    return clean


def name_key(name: str) -> str:
    """Letter case, spacing and the way that accents are encoded make no second person."""
    return tidy(name).casefold()


def tidy(name: str) -> str:
    return unicodedata.normalize("NFC", " ".join(name.split()))
