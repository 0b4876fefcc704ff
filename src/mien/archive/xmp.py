"""Face regions in XMP sidecars, in the Metadata Working Group's schema.

A sidecar is edited as a DOM, which keeps its prefixes, comments and everything else that it holds.
"""

import functools
import os
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from xml.dom import minidom
from xml.dom.minidom import Document, Element
from xml.parsers.expat import ExpatError
from xml.sax.saxutils import escape

import numpy as np

from mien._core.geometry.boxes import same_place
from mien._core.linalg import Array
from mien.archive.records import GroupedFace
from mien.errors import PhotoError
from mien.media.photo import stored_layout
from mien.types import Report

RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
REGIONS = "http://www.metadataworkinggroup.com/schemas/regions/"
AREA = "http://ns.adobe.com/xmp/sType/Area#"
DIMENSIONS = "http://ns.adobe.com/xap/1.0/sType/Dimensions#"
# Marks the regions that mien wrote, which are the only ones that it replaces.
_OURS = "urn:mien:xmp/"

_MOST_BYTES, _MOST_TAGS = 50_000_000, 500_000  # A DOM takes up to a kilobyte for each tag.
# Before Python 3.13 a DOM writes these characters bare, and the next reader sees spaces. So they
# pass through it as stand-ins, which XML itself cannot hold.
_STAND_INS = {"\t": "\1", "\n": "\2", "\r": "\3"}
_EMPTY = (
    f'<x:xmpmeta xmlns:x="adobe:ns:meta/">\n<rdf:RDF xmlns:rdf="{RDF}">\n</rdf:RDF>\n</x:xmpmeta>'
)
_REGIONS = f"""<rdf:Description xmlns:rdf="{RDF}" xmlns:mwg-rs="{REGIONS}" rdf:about="">
 <mwg-rs:Regions rdf:parseType="Resource">
  <mwg-rs:AppliedToDimensions xmlns:stDim="{DIMENSIONS}"
   stDim:w="{{}}" stDim:h="{{}}" stDim:unit="pixel"/>
 </mwg-rs:Regions>
</rdf:Description>"""
_LIST = f'<mwg-rs:RegionList xmlns:mwg-rs="{REGIONS}"/>'
_BAG = f'<rdf:Bag xmlns:rdf="{RDF}"/>'
_REGION = f"""<rdf:li xmlns:rdf="{RDF}" xmlns:mwg-rs="{REGIONS}" rdf:parseType="Resource">
   <mwg-rs:Name>{{}}</mwg-rs:Name>
   <mwg-rs:Type>Face</mwg-rs:Type>
   <mwg-rs:Area xmlns:stArea="{AREA}" stArea:unit="normalized"
    stArea:x="{{:.5f}}" stArea:y="{{:.5f}}" stArea:w="{{:.5f}}" stArea:h="{{:.5f}}"/>
   <mwg-rs:Extensions xmlns:mien="{_OURS}" mien:Written="True"/>
  </rdf:li>"""


def write_sidecar(
    photo: str, faces: Sequence[GroupedFace], short_name: bool = False
) -> Path | None:
    """Bring the photo's sidecar up to date with its named faces; its path if that changed it."""
    return _write(photo, faces, _sidecar(Path(photo), short_name, _stems))


def write_sidecars(
    reports: Iterable[Report[GroupedFace]], short_names: bool = False
) -> tuple[list[Report[GroupedFace]], int]:
    """The reports, with an error where a sidecar could not be written, and how many changed."""
    stems, done, changed = functools.cache(_stems), [], 0
    for report in reports:
        try:
            if not report.error:
                path = _sidecar(Path(report.file), short_names, stems)
                changed += bool(_write(report.file, report.faces, path))
            done.append(report)
        except PhotoError as error:
            done.append(replace(report, error=str(error)))
    return done, changed


def _write(photo: str, faces: Sequence[GroupedFace], path: Path) -> Path | None:
    named = [face for face in faces if face.name]
    try:
        old = _read(path)
        if not (named or _OURS.encode() in old):
            return None
        document = minidom.parseString(old or _EMPTY)
        if document.doctype or not document.getElementsByTagNameNS(RDF, "RDF"):
            raise ValueError("it is not XMP")
        _set_regions(document, named, *stored_layout(Path(photo)))
        if (new := _written(document)) == old:
            return None
        with tempfile.TemporaryDirectory(dir=path.resolve().parent, prefix=".") as folder:
            (draft := Path(folder, "draft")).write_bytes(new)
            if path.exists():
                shutil.copymode(path, draft)
            draft.replace(path.resolve())
    except (OSError, ExpatError, ValueError, LookupError, RecursionError) as error:
        raise PhotoError(f"{path} was left as it is: {error}") from error
    return path


def _sidecar(photo: Path, short_name: bool, stems: Callable[[Path], Counter[str]]) -> Path:
    """digiKam names it photo.jpg.xmp, and Adobe photo.xmp."""
    longs = [photo.with_name(photo.name + suffix) for suffix in (".xmp", ".XMP")]
    shorts = [photo.with_suffix(suffix) for suffix in (".xmp", ".XMP")]
    choices = shorts + longs if short_name else longs + shorts
    choice = next((path for path in choices if os.path.exists(path)), choices[0])
    # photo.xmp may be that of photo.cr2 or photo.png, whose faces lie elsewhere.
    if choice in shorts and stems(photo.parent)[photo.stem.casefold()] > 1:
        return next((path for path in longs if os.path.exists(path)), longs[0])
    return choice


def _stems(folder: Path) -> Counter[str]:
    others = (file for file in folder.glob("*.*") if file.suffix.lower() != ".xmp")
    return Counter(file.stem.casefold() for file in others)


def _read(path: Path) -> bytes:
    if not path.exists():
        return b""
    if not path.is_file() or path.stat().st_size > _MOST_BYTES:
        raise ValueError(f"it is not a file of under {_MOST_BYTES // 10**6} MB")
    data = path.read_bytes().lstrip()
    if data.count(b"<") > _MOST_TAGS:
        raise ValueError(f"it has over {_MOST_TAGS:,} tags")
    if b"<!ENTITY" in data.replace(b"\0", b""):  # Refused unparsed, as entities can multiply.
        raise ValueError("it is not XMP")
    return data


def _written(document: Document) -> bytes:
    hidden = str.maketrans(_STAND_INS)
    for element in document.getElementsByTagName("*"):
        for attribute in element.attributes.values():
            attribute.value = attribute.value.translate(hidden)
    shown = {ord(stand_in): f"&#x{ord(real):X};" for real, stand_in in _STAND_INS.items()}
    return document.toxml("utf-8").decode().translate(shown | {ord("\r"): "&#xD;"}).encode()


def _set_regions(
    document: Document, faces: Sequence[GroupedFace], size: tuple[int, int], orientation: int
) -> None:
    bag = _bag(document, size)
    theirs = []
    for region in [node for node in bag.childNodes if isinstance(node, Element)]:
        if _field(region, _OURS, "Written"):
            bag.removeChild(region)
        elif _field(region, REGIONS, "Name") and _field(region, REGIONS, "Type").lower() == "face":
            x, y, width, height = (_share(_field(region, AREA, key)) for key in "xywh")
            if width > 0 and height > 0:
                theirs.append(np.array([-width, -height, width, height]) / 2 + (x, y, x, y))
    for face in faces:
        box = _as_stored(face.box, size, orientation)
        if not any(same_place(box, other) for other in theirs):
            area = *(box[:2] + box[2:]) / 2, *(box[2:] - box[:2])
            _append(document, bag, _REGION.format(escape(face.name or ""), *area))


def _share(text: str) -> float:
    """Some programs write their locale's decimal comma."""
    try:
        return float(np.nan_to_num(float(text.replace(",", ".") or 0)).clip(-1, 2))
    except ValueError:
        raise ValueError(f"a region's area holds {text[:40]!r}, which is no number") from None


def _bag(document: Document, size: tuple[int, int]) -> Element:
    """The list of regions, which is added if there is none."""
    if not document.getElementsByTagNameNS(REGIONS, "Regions"):
        root = document.getElementsByTagNameNS(RDF, "RDF")[0]
        about = _field(root, RDF, "about")  # All descriptions must be about one thing.
        _append(document, root, _REGIONS.format(*size)).setAttributeNS(RDF, "rdf:about", about)
    regions = document.getElementsByTagNameNS(REGIONS, "Regions")[0]
    if not regions.getElementsByTagNameNS(REGIONS, "RegionList"):
        nested = regions.getElementsByTagNameNS(RDF, "Description")
        direct = [node for node in nested if node.parentNode is regions]
        _append(document, direct[0] if direct else regions, _LIST)
    listing = regions.getElementsByTagNameNS(REGIONS, "RegionList")[0]
    bags = [node for node in listing.childNodes if isinstance(node, Element)]
    return bags[0] if bags else _append(document, listing, _BAG)


def _field(element: Element, namespace: str, name: str) -> str:
    """RDF writes a field as an attribute or as an element, at any depth."""
    for node in (element, *element.getElementsByTagName("*")):
        if node.hasAttributeNS(namespace, name):
            return node.getAttributeNS(namespace, name)
        if (node.namespaceURI, node.localName) == (namespace, name):
            return "".join(child.nodeValue or "" for child in node.childNodes).strip()
    return ""


def _append(document: Document, parent: Element, xml: str) -> Element:
    element = minidom.parseString(xml).documentElement
    assert element is not None
    return parent.appendChild(document.importNode(element, True))


def _as_stored(box: Sequence[int], size: tuple[int, int], orientation: int) -> Array:
    """An upright box as shares of the picture before its EXIF turn, which is what regions mean."""
    sideways = orientation >= 5
    corners = np.reshape(box, (2, 2)) / (size[::-1] if sideways else size)
    flips = orientation in (2, 3, 6, 7), orientation in (3, 4, 7, 8)
    corners = np.sort(np.where(flips, 1 - corners, corners), axis=0)
    return (corners[:, ::-1] if sideways else corners).ravel()
