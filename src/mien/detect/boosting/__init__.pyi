from .committee import Committee as Committee
from .committee import Stump as Stump
from .committee import boost as boost
from .haar import normalised as normalised
from .model import Stage as Stage
from .model import TrainedCascade as TrainedCascade
from .samples import face_windows as face_windows
from .training import train as train

STAGES: int
