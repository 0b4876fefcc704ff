from .correlation import TemplateCorrelation as TemplateCorrelation
from .graph import BunchGraphMatching as BunchGraphMatching
from .nearest import NearestMean as NearestMean
from .nearest import NearestNeighbour as NearestNeighbour
from .network import NeuralNetwork as NeuralNetwork
from .rejection import Rejection as Rejection
from .svm import OneVsRestSVM as OneVsRestSVM
