"""Names in XMP sidecars: the files (sidecars), their faces (regions), their XML (rdf),
and what others have written (reading).
"""

from mien.archive.xmp.sidecars import write_sidecar, write_sidecars

__all__ = ["write_sidecar", "write_sidecars"]
