"""Names in XMP sidecars: the files (sidecars), their faces (regions) and their XML (rdf)."""

from mien.archive.xmp.sidecars import write_sidecar, write_sidecars

__all__ = ["write_sidecar", "write_sidecars"]
