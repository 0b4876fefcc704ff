"""The parts of a model that can be swapped. The first choice of each is the default."""

from dataclasses import dataclass
from pathlib import Path

from mien.errors import UsageError

BANDS = ("orientations", "grey", "rgb", "hill", "hhg")
LIGHTS = ("model", "none", "ratio", "histogram")
UPDATES = ("cascade", "regression", "compositional")
MOST_DEGREES = 20
TRIALS = 2400
SHIPPED = Path(__file__).with_name("faces.npz")
"""The default model. It is learnt from ORL (AT&T Laboratories Cambridge) and Pointing'04 (Gourier,
Hall and Crowley), with landmarks that are model-labelled by MediaPipe."""


@dataclass(frozen=True)
class Settings:
    """The variant of appearance model to train.

    Args:
        bands: What the texture is made of: "orientations" (the log image's slopes in eight
            directions), "grey", "rgb", "hill" (spread edges) or "hhg" (hue, hill and grey).
        light: How light is handled: "model" (learnt from relit copies), "none", "ratio" (the ratio
            image) or "histogram" (histogram fitting).
        update: How a step is computed: "cascade" (a regression for each round), "regression" (a
            Jacobian from differences) or "compositional" (inverse compositional).
        components: Whether the eyes, the nose and the mouth are refined by models of their own.
    """

    bands: str = BANDS[0]
    light: str = LIGHTS[0]
    update: str = UPDATES[0]
    components: bool = True

    def __post_init__(self) -> None:
        for name, known in (("bands", BANDS), ("light", LIGHTS), ("update", UPDATES)):
            if (value := getattr(self, name)) not in known:
                raise UsageError(f"{name} must be one of {', '.join(known)}, not {value!r}.")
