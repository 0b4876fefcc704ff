from .compensation import XieLam as XieLam
from .filters import Gradientfaces as Gradientfaces
from .filters import TanTriggs as TanTriggs
from .filters import WeberFace as WeberFace
from .histograms import BlockEqualisation as BlockEqualisation
from .histograms import HistogramFitting as HistogramFitting
from .ratio import RatioImage as RatioImage
