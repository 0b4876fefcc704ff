from .collection import Archive as Archive
from .records import Group as Group
from .records import GroupedFace as GroupedFace
from .xmp import write_sidecar as write_sidecar
from .xmp import write_sidecars as write_sidecars
