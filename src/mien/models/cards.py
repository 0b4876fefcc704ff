"""Cards state each model's contract, so that nothing about it is guessed."""

import math
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from mien._core.parsing import MB, Format, toml_of
from mien.errors import ModelError

EMBEDDER_SIDE = 112
_CARD = Format("a card", MB // 10, ModelError, "docs/models.md")
_NEEDED = ("role", "file", "sha256", "channels", "mean", "std", "false_match")
_OPTIONAL = ("lengths", "impostors")
_WIDEST = 10_000  # Far more would leave nothing of a pixel in float32.


@dataclass(frozen=True)
class Card:
    """What a model is, where it comes from, and how its input and output are to be read."""

    role: str
    name: str
    file: str
    sha256: str
    license: str
    repository: str | None = None
    revision: str | None = None
    channels: str = "RGB"
    mean: float = 0.0
    std: float = 1.0
    false_match: dict[float, float] = field(default_factory=dict)
    """The cosine that each share of different-person pairs of photos reaches."""
    lengths: tuple[float, ...] | None = None
    """Of the raw output for a picture that shows no face, and for a clear face."""
    impostors: tuple[float, ...] = (0.1, 0.11, 0.006)
    """The centre, spread and tail of the cosines of strangers who have much in common."""

    @property
    def quantise(self) -> bool:
        """Only SFace is known to stay true on integers. Others pass on samples and then fail."""
        return self.name.lower() == SFACE.name


YUNET = Card(
    role="detector",
    name="yunet",
    repository="opencv/face_detection_yunet",
    revision="3cc26e7f1014a5ee5d74a42acee58bafc9d0a310",
    file="face_detection_yunet_2023mar.onnx",
    sha256="8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4",
    license="MIT",
    channels="BGR",
)

SFACE = Card(
    role="embedder",
    name="sface",
    repository="opencv/face_recognition_sface",
    revision="3d7082438a6e4551e840c9b2bb60b71e8da4b524",
    file="face_recognition_sface_2021dec.onnx",
    sha256="0ba9fbfa01b5270c96627c4ef784da859931e02f04419c829e83484087c34e79",
    license="Apache-2.0",
    # Measured by benchmarks/embedder.py.
    false_match={1e-2: 0.301, 1e-3: 0.368, 1e-4: 0.423, 1e-5: 0.475},
    lengths=(5.1, 13.3),
    impostors=(0.14, 0.105, 0.0),
)


def read_card(path: Path) -> Card:
    """Read an embedder's card, as described in docs/models.md."""
    with _CARD.reading(path):
        return _parse(toml_of(path), path.stem)


def _parse(table: dict[str, Any], default_name: str) -> Card:
    known = {*Card.__dataclass_fields__, "size"}
    if unknown := sorted(table.keys() - known):
        raise ValueError(f"unknown field {unknown[0]!r}")
    defaults = {"name": "", "license": "not stated", "size": EMBEDDER_SIDE}
    defaults |= {key: getattr(Card, key) for key in _OPTIONAL}
    if str(table.get("name") or default_name).strip().lower() == SFACE.name:
        defaults |= vars(SFACE)
    table = defaults | table
    if missing := [key for key in _NEEDED if key not in table]:
        raise ValueError(f"the card needs {missing[0]!r}")
    if not isinstance(curve := table["false_match"], dict):
        raise ValueError("false_match must be a table")

    def text(key: str) -> str:
        if not isinstance(value := table[key], str):
            raise ValueError(f"{key} must be text in quotes, not {value!r}")
        return value.strip()

    def numbers(key: str, count: int) -> tuple[float, ...]:
        if not (isinstance(values := table[key], list | tuple) and len(values) == count):
            raise ValueError(f"{key} must be {count} numbers in brackets, not {values!r}")
        return tuple(_number(value, key) for value in values)

    entry = 'each side of a false_match line, as in "0.01" = 0.235,'
    card = Card(
        role=text("role").lower(),
        name=text("name") or default_name,
        file=text("file").replace("\\", "/"),
        sha256=text("sha256").lower(),
        license=text("license"),
        channels=text("channels").upper(),
        mean=_number(table["mean"], "mean"),
        std=_number(table["std"], "std"),
        false_match={_number(key, entry): _number(value, entry) for key, value in curve.items()},
        lengths=None if table["lengths"] is None else numbers("lengths", 2),
        impostors=numbers("impostors", 3),
    )
    if card.lengths and not 0 <= card.lengths[0] < card.lengths[1] < math.inf:
        raise ValueError("lengths must be that of junk, and then the greater one of a clear face")
    centre, spread, tail = card.impostors
    if not (abs(centre) < 1 and 0 < spread < 1 and 0 <= tail < 1):
        raise ValueError("impostors must be a cosine, and then a spread and a tail from 0 to 1")
    if card.role != "embedder" or _number(table["size"], "size") != EMBEDDER_SIDE:
        raise ValueError(f'only cards with role = "embedder" and size = {EMBEDDER_SIDE} are read')
    if card.channels not in ("RGB", "BGR"):
        raise ValueError(f"channels must be RGB or BGR, not {card.channels!r}")
    if not (abs(card.mean) <= _WIDEST and 1 / _WIDEST <= card.std <= _WIDEST):
        raise ValueError(f"mean must be a number and std a positive one, up to {_WIDEST:,}")
    shares = sorted(card.false_match, reverse=True)
    cosines = [card.false_match[share] for share in shares]
    in_range = all(0 < value < 1 for value in shares + cosines)
    if len(shares) < max(2, len(curve)) or not in_range or cosines != sorted(set(cosines)):
        raise ValueError(
            "false_match needs two or more different shares and cosines between 0 and 1, "
            "with a higher cosine for each smaller share"
        )
    if (card.name.lower(), card.file, card.sha256) == (SFACE.name, SFACE.file, SFACE.sha256):
        return replace(card, repository=SFACE.repository, revision=SFACE.revision)
    return card


def _number(value: object, what: str) -> float:
    try:
        return float(str(value))
    except ValueError:
        raise ValueError(f"{what} must be a number such as 0.5, not {value!r}") from None
