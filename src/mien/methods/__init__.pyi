from .contracts import Embedded as Embedded
from .contracts import Embedder as Embedder
from .contracts import ImpostorPrior as ImpostorPrior
from .contracts import Matcher as Matcher
from .contracts import Method as Method
from .registry import get_method as get_method
