"""The turn that a HEIC file's boxes ask for (ISO/IEC 23008-12).

The decoder applies it without saying so, and ignores the EXIF orientation, which may differ.
"""

import io
from collections.abc import Iterator
from typing import IO

import numpy as np

_MOST_META_BYTES = 50_000_000
_CORNERS = np.array([[1, 2], [3, 4]])
# The stored corners that each EXIF orientation, from 1 to 8, shows at the top left and top right.
_TOP_ROWS = [(1, 2), (2, 1), (4, 3), (3, 4), (1, 3), (3, 1), (4, 2), (2, 4)]


def heif_orientation(file: IO[bytes]) -> int:
    """The EXIF orientation that equals the primary picture's rotation and mirror boxes."""
    corners = _CORNERS
    for kind, content in _primary_properties(file):
        if kind == b"irot":  # It counts quarter turns anticlockwise.
            corners = np.rot90(corners, content[0] & 3)
        elif kind == b"imir":  # 0 swaps top and bottom, and 1 left and right.
            corners = np.flip(corners, content[0] & 1)
    return _TOP_ROWS.index(tuple(corners[0])) + 1


def _primary_properties(file: IO[bytes]) -> Iterator[tuple[bytes, bytes]]:
    """Thumbnails and depth maps have properties too, so a table says which are whose."""
    size = next(size for kind, size in box_headers(file) if kind == b"meta")
    meta = dict(_boxes(file.read(min(size, _MOST_META_BYTES))[4:]))
    primary, parts = int.from_bytes(meta[b"pitm"][4:]), _boxes(meta[b"iprp"])
    properties = _boxes(dict(parts)[b"ipco"])
    for table in (io.BytesIO(content) for kind, content in parts if kind == b"ipma"):
        version, flags = _number(table, 1), _number(table, 3)
        width = 2 if flags & 1 else 1
        for _ in range(_number(table, 4)):
            item = _number(table, 4 if version else 2)
            # The top bit says whether the property is essential, and the rest count from 1.
            places = [
                _number(table, width) % 2 ** (8 * width - 1) for _ in range(_number(table, 1))
            ]
            if item == primary:
                yield from (properties[place - 1] for place in places if place)


def _boxes(data: bytes) -> list[tuple[bytes, bytes]]:
    file = io.BytesIO(data)
    return [(kind, file.read(size)) for kind, size in box_headers(file)]


def box_headers(file: IO[bytes]) -> Iterator[tuple[bytes, int]]:
    """Each box's kind and the size of its content, with the file at that content."""
    start, end = 0, file.seek(0, io.SEEK_END)
    while start + 8 <= end:
        file.seek(start)
        size, kind = _number(file, 4), file.read(4)
        size = _number(file, 8) if size == 1 else size or end - start
        start = min(max(start + size, file.tell()), end)
        yield kind, start - file.tell()


def _number(file: IO[bytes], width: int) -> int:
    if len(data := file.read(width)) < width:
        raise ValueError("a box is cut short")
    return int.from_bytes(data)
