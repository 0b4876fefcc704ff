from .collection import Archive as Archive
from .collection import Group as Group
from .collection import GroupedFace as GroupedFace
from .copying import copy_files as copy_files
from .xmp import write_sidecar as write_sidecar
from .xmp import write_sidecars as write_sidecars
