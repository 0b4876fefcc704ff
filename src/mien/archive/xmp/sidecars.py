"""Finding, making, changing and deleting a photo's sidecar."""

import functools
import hashlib
import html
import os
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from xml.dom.minidom import Document

from mien._core.files import replacing
from mien.archive.xmp import rdf, regions
from mien.errors import PhotoError
from mien.gallery.records import GroupedFace, ScannedPhoto, Tagger
from mien.media.metadata import read_metadata
from mien.types import Report

_MOST_BYTES = 50_000_000
_MIENS = regions.MIEN.encode()
# Ends a sidecar that began as a copy of the photo's XMP. Any other program's change breaks it.
_SEAL = b"\n<!-- Made by mien. SHA-256 of the above: "


def write_sidecar(
    photo: str | os.PathLike[str], faces: Sequence[GroupedFace], short_name: bool = False
) -> Path | None:
    """Bring a photo's sidecar up to date with its named faces.

    Args:
        photo: The photo's path. The photo itself is never changed.
        faces: All its faces. They replace the regions that their gallery wrote. If there are none,
            or they come from no gallery, they replace all that mien wrote.
        short_name: Whether a new sidecar is named photo.xmp, and not photo.jpg.xmp.

    Returns:
        The sidecar's path if it was made, changed or deleted, and otherwise None.

    Raises:
        PhotoError: The photo or its sidecar cannot be read, or the sidecar cannot be written.
    """
    path = _sidecar(Path(photo), short_name, _stems)
    return path if _write(path, Path(photo), faces, _tagger(faces)) else None


def write_sidecars(
    reports: Iterable[Report[GroupedFace]],
    short_names: bool = False,
    only: str | Iterable[str] | None = None,
) -> tuple[list[Report[GroupedFace]], int]:
    """Bring many photos' sidecars up to date, touching only what their gallery wrote.

    Args:
        reports: Scanned photos. Those with an error are passed over.
        short_names: Whether new sidecars are named photo.xmp, and not photo.jpg.xmp.
        only: A name or several, in any letter case. Only photos that show one of these people are
            updated, and those whose sidecar says so on this gallery's word.

    Returns:
        The reports, with an error where a sidecar could not be written, and the number of sidecars
        that were made, changed or deleted.
    """
    stems, done, changed = functools.cache(_stems), [], 0
    names = [_folded(name) for name in ([only] if isinstance(only, str) else only or ())]
    for report in reports:
        tagger = report.tagger if isinstance(report, ScannedPhoto) else None
        tagger = tagger or _tagger(report.faces)
        try:
            if not report.error:
                path = _sidecar(photo := Path(report.file), short_names, stems)
                if only is None or any(
                    _concerns(name, path, report.faces, tagger) for name in names
                ):
                    changed += _write(path, photo, report.faces, tagger)
            done.append(report)
        except PhotoError as error:
            done.append(replace(report, error=str(error)))
    return done, changed


def own_words(path: Path) -> Document:
    """A sidecar, without the copy of the photo's XMP that mien may have started it from."""
    document = rdf.parsed(data := _read(path))
    return regions.only_miens(document) if data == _sealed(data.rpartition(_SEAL)[0]) else document


def _tagger(faces: Sequence[GroupedFace]) -> Tagger | None:
    return next((face.tagger for face in faces if face.tagger), None)


def _folded(text: str) -> str:
    return unicodedata.normalize("NFD", text).casefold()


def _concerns(name: str, path: Path, faces: Sequence[GroupedFace], tagger: Tagger | None) -> bool:
    if any(face.name and _folded(face.name) == name for face in faces):
        return True
    try:
        data = _read(path)
    except OSError, ValueError:  # Nothing suggests that it is about this person.
        return False
    # Parsing takes far longer than this search, which rules out nearly every sidecar.
    if _MIENS not in data or name not in _folded(html.unescape(data.decode(errors="replace"))):
        return False
    with _left_on_error(path):
        ours = regions.owned(rdf.parsed(data), tagger)
        return any(_folded(regions.name_of(region)) == name for region in ours)


def _write(path: Path, photo: Path, faces: Sequence[GroupedFace], tagger: Tagger | None) -> bool:
    named = [face for face in faces if face.name and face.time is None]
    with _left_on_error(path):
        old = _read(path)
        new = _revised(old, photo, named, tagger)
        if new == old:
            return False
        if new:
            with replacing(path) as draft:
                draft.write_bytes(new)
        else:
            path.unlink()
        return True


@contextmanager
def _left_on_error(path: Path) -> Iterator[None]:
    try:
        yield
    except PhotoError:
        raise
    except (OSError, *rdf.ERRORS) as error:
        raise PhotoError(f"{path} was left as it is: {error}") from error


def _revised(old: bytes, photo: Path, named: Sequence[GroupedFace], tagger: Tagger | None) -> bytes:
    """What the sidecar should hold. No bytes stand for no sidecar."""
    if not (named or _MIENS in old):
        return old
    body = old.rpartition(_SEAL)[0]
    sealed = old == _sealed(body)
    document = rdf.parsed(body if sealed else old or rdf.EMPTY)
    before, ours = rdf.written(document), regions.owned(document, tagger)
    if not (named or ours):
        return old
    disposable = not old or sealed or regions.is_bare(document)
    if named:
        layout, packet, _ = read_metadata(photo)
        embedded = _embedded(packet, needed=not old)
        # A sidecar hides the photo's own XMP, so one that is all ours starts from it each time.
        if embedded and disposable and ours == regions.owned(document, None):
            document, sealed = embedded, True
        blank = rdf.parsed(rdf.EMPTY)
        regions.update(document, named, tagger, layout, embedded or blank)
    else:
        regions.clear(document, tagger)
    if disposable and not regions.owned(document, None if old else tagger):
        return b""
    new = rdf.written(document)
    return old if new == before else _sealed(new) if sealed else new


def _sealed(body: bytes) -> bytes:
    return body + _SEAL + hashlib.sha256(body).hexdigest().encode() + b" -->\n"


def _embedded(packet: bytes, needed: bool) -> Document | None:
    try:
        return rdf.unwrapped(packet) if packet.strip(rdf.PADDING) else None
    except rdf.ERRORS as error:
        if not needed:
            return None
        raise PhotoError(
            f"a new sidecar would hide the photo's own XMP, which is damaged: {error}"
        ) from error


def _sidecar(photo: Path, short_name: bool, stems: Callable[[Path], Counter[str]]) -> Path:
    """digiKam names it photo.jpg.xmp, and Adobe photo.xmp."""
    # Paths are text here, since this runs for every photo of an archive.
    longs = [f"{photo}{suffix}" for suffix in (".xmp", ".XMP")]
    shorts = [os.path.splitext(photo)[0] + suffix for suffix in (".xmp", ".XMP")]
    choices = shorts + longs if short_name else longs + shorts
    choice = next(filter(os.path.exists, choices), choices[0])
    # photo.xmp may be that of photo.cr2 or photo.png, whose faces lie elsewhere.
    if choice in shorts and stems(photo.parent)[photo.stem.casefold()] > 1:
        choice = next(filter(os.path.exists, longs), longs[0])
    return Path(choice)


def _stems(folder: Path) -> Counter[str]:
    others = (file for file in folder.glob("*.*") if file.suffix.lower() != ".xmp")
    return Counter(file.stem.casefold() for file in others)


def _read(path: Path) -> bytes:
    if not path.exists():
        return b""
    if not path.is_file() or path.stat().st_size > _MOST_BYTES:
        raise ValueError(f"it is not a file of under {_MOST_BYTES // 10**6} MB")
    return path.read_bytes().lstrip()
