from .calibration import calibrate as calibrate
from .evaluation import evaluate as evaluate
from .papers import reproduce as reproduce
from .protocols import Protocol as Protocol
from .report import html_report as html_report
from .results import Evaluation as Evaluation
