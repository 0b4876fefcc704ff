from .frequency import DCTBlock as DCTBlock
from .frequency import Gabor as Gabor
from .frequency import LogGabor as LogGabor
from .frequency import WaveletBand as WaveletBand
from .lbp import LBPHistograms as LBPHistograms
