"""What training learns and a model file stores, apart from the fitting that uses it."""

from dataclasses import dataclass

from mien._core.linalg import Array
from mien.aam.lights import Appearance
from mien.aam.pose import PoseModel
from mien.aam.search import Sampler, Search
from mien.aam.settings import Settings
from mien.aam.shapes import Shapes


@dataclass(frozen=True, eq=False)
class Parameters:
    """The learnt values of an appearance model. The field names are the keys of its file."""

    settings: Settings
    eye_weights: Array
    """The matrix of shape (2, points) that gives the centres of the eyes from a shape."""
    whole: Search
    parts: tuple[Search, ...]
    """The searches that refine the eyes, the nose and the mouth after the whole face."""
    judge: Sampler
    """It reads orientations whatever the bands are, so that every variant fails by one rule."""
    usual_edges: Array
    """The mean orientation map of the training faces, with which a fit is compared."""
    appearance: Appearance
    pose: PoseModel

    @property
    def mean(self) -> Shapes:
        """The mean shape as complex numbers x + iy, with the eyes at -0.5 and 0.5."""
        return self.whole.shape.mean
