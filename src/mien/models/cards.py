"""Cards state each model's contract, so that nothing about it is guessed."""

import math
import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mien.errors import ModelError

EMBEDDER_SIDE = 112


@dataclass(frozen=True)
class Card:
    role: str
    name: str
    file: str
    sha256: str
    license: str
    repository: str | None = None
    channels: str = "RGB"
    mean: float = 0.0
    std: float = 1.0
    false_match: dict[float, float] = field(default_factory=dict)
    """The cosine that each share of different-person pairs of photos reaches."""


YUNET = Card(
    role="detector",
    name="yunet",
    repository="opencv/face_detection_yunet",
    file="face_detection_yunet_2023mar.onnx",
    sha256="8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4",
    license="MIT",
    channels="BGR",
)

SFACE = Card(
    role="embedder",
    name="sface",
    repository="opencv/face_recognition_sface",
    file="face_recognition_sface_2021dec.onnx",
    sha256="0ba9fbfa01b5270c96627c4ef784da859931e02f04419c829e83484087c34e79",
    license="Apache-2.0",
    # Not measured: MobileFaceNet's curve raised by 0.10, the gap between their best LFW cosines.
    false_match={1e-2: 0.335, 1e-3: 0.420, 1e-4: 0.493, 1e-5: 0.554},
)


def read_card(path: Path) -> Card:
    """Read an embedder's card, as described in docs/models.md."""
    try:
        return _parse(tomllib.loads(path.read_text(encoding="utf-8-sig")), path.stem)
    except KeyError as error:
        raise ModelError(f"{path}: the card needs {error}; see docs/models.md") from None
    except (OSError, ValueError, TypeError, AttributeError) as error:
        raise ModelError(f"{path}: {error}; see docs/models.md") from None


def _parse(table: dict[str, Any], default_name: str) -> Card:
    known = {*Card.__dataclass_fields__, "size"}
    if unknown := sorted(table.keys() - known):
        raise ValueError(f"unknown field {unknown[0]!r}")
    card = Card(
        role=table["role"].strip().lower(),
        name=table.get("name", default_name).strip(),
        file=table["file"].strip(),
        sha256=table["sha256"].strip().lower(),
        license=table.get("license", "not stated").strip(),
        channels=table["channels"].strip().upper(),
        mean=float(table["mean"]),
        std=float(table["std"]),
        false_match={float(share): float(cosine) for share, cosine in table["false_match"].items()},
    )
    if card.role != "embedder" or float(table.get("size", EMBEDDER_SIDE)) != EMBEDDER_SIDE:
        raise ValueError(f'only cards with role = "embedder" and size = {EMBEDDER_SIDE} are read')
    if card.channels not in ("RGB", "BGR"):
        raise ValueError(f"channels must be RGB or BGR, not {card.channels!r}")
    if not (math.isfinite(card.mean) and 0 < card.std < math.inf):
        raise ValueError("mean must be a number and std a positive one")
    shares = sorted(card.false_match, reverse=True)
    cosines = [card.false_match[share] for share in shares]
    in_range = all(0 < value < 1 for value in shares + cosines)
    if len(shares) < 2 or not in_range or cosines != sorted(set(cosines)):
        raise ValueError(
            "false_match needs two or more shares and cosines between 0 and 1, "
            "with a higher cosine for each smaller share"
        )
    return card
