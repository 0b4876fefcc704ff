"""Face regions in the Metadata Working Group's schema. Microsoft's are read, but not written."""

import re
from collections.abc import Iterator, Sequence
from xml.dom.minidom import Document, Element
from xml.sax.saxutils import escape, quoteattr

import numpy as np

from mien._core.geometry.boxes import same_place
from mien._core.linalg import Array
from mien.archive.xmp import rdf
from mien.archive.xmp.rdf import RDF, children, field, first, made
from mien.gallery.records import GroupedFace, Tagger
from mien.media.metadata import Layout
from mien.media.opening import SIDEWAYS

REGIONS = "http://www.metadataworkinggroup.com/schemas/regions/"
AREA = "http://ns.adobe.com/xmp/sType/Area#"
DIMENSIONS = "http://ns.adobe.com/xap/1.0/sType/Dimensions#"
MICROSOFT = "http://ns.microsoft.com/photo/1.2/t/Region#"
MICROSOFT_INFO = "http://ns.microsoft.com/photo/1.2/t/RegionInfo#"
MIEN = "urn:mien:xmp/"

# It goes in a standard field, since programs that copy a region drop any others.
_GUESS = "Recognised by mien as {}"
_DECLARATION = re.compile(rb' xmlns:[\w-]+="[^"]*"')
_REGIONS = f"""<rdf:Description xmlns:rdf="{RDF}" xmlns:mwg-rs="{REGIONS}" rdf:about="">
 <mwg-rs:Regions rdf:parseType="Resource">
  <mwg-rs:AppliedToDimensions xmlns:stDim="{DIMENSIONS}"
   stDim:w="{{}}" stDim:h="{{}}" stDim:unit="pixel"/>
 </mwg-rs:Regions>
</rdf:Description>"""
_DIMENSIONS = f"""<mwg-rs:AppliedToDimensions xmlns:mwg-rs="{REGIONS}" xmlns:stDim="{DIMENSIONS}"
 stDim:w="{{}}" stDim:h="{{}}" stDim:unit="pixel"/>"""
_LIST = f'<mwg-rs:RegionList xmlns:mwg-rs="{REGIONS}"/>'
_BAG = f'<rdf:Bag xmlns:rdf="{RDF}"/>'
_REGION = f"""<rdf:li xmlns:rdf="{RDF}" xmlns:mwg-rs="{REGIONS}" rdf:parseType="Resource">
   <mwg-rs:Name>{{}}</mwg-rs:Name>{{}}
   <mwg-rs:Type>Face</mwg-rs:Type>
   <mwg-rs:Area xmlns:stArea="{AREA}" stArea:unit="normalized"
    stArea:x="{{:.5f}}" stArea:y="{{:.5f}}" stArea:w="{{:.5f}}" stArea:h="{{:.5f}}"/>
   <mwg-rs:Extensions xmlns:mien="{MIEN}" mien:Written="True"{{}}/>
  </rdf:li>"""


def owned(document: Document, tagger: Tagger | None) -> list[Element]:
    """The regions that a gallery may replace. With no tagger, those are all that mien wrote."""
    ours = [region for region in _regions(document) if field(region, MIEN, "Written")]
    if tagger is None:
        return ours
    marks = (tagger.id, "") if tagger.inherits else (tagger.id,)
    return [region for region in ours if field(region, MIEN, "Gallery") in marks]


def name_of(region: Element) -> str:
    """The name of a region, or ""."""
    return field(region, REGIONS, "Name")


def decided(document: Document, tagger: Tagger, layout: Layout) -> Iterator[tuple[str, Array]]:
    """Each name that a person gave outside this gallery, with its box in the upright photo."""
    for region, name, shares in _named_by_others(document, tagger):
        is_guess = field(region, REGIONS, "Description") == _GUESS.format(name)
        # Before its regions named their gallery, mien did not mark its guesses.
        if not is_guess and (field(region, MIEN, "Gallery") or not field(region, MIEN, "Written")):
            yield name, _upright(shares, layout)


def only_miens(document: Document) -> Document:
    """A new document with just the regions that mien wrote."""
    bag = _bag(new := rdf.parsed(rdf.EMPTY), (0, 0))
    for region in owned(document, None):
        bag.appendChild(rdf.copied(region, new))
    return new


def clear(document: Document, tagger: Tagger | None) -> None:
    """Remove a gallery's regions."""
    for region in (ours := owned(document, tagger)):
        rdf.remove(region)
    # An empty list would hide the regions in the photo itself.
    if ours and not _regions(document) and (empty := first(document, REGIONS, "Regions")):
        rdf.remove(empty)


def update(
    document: Document,
    faces: Sequence[GroupedFace],
    tagger: Tagger | None,
    layout: Layout,
    embedded: Document,
) -> None:
    """Make a gallery's regions those of the `faces` that nobody else has named.

    Others' names count whether they are in the document or `embedded` in the photo.
    """
    taken = [box for *_, box in _named_by_others(document, tagger)]
    in_photo = list(_named_by_others(embedded, tagger))
    hides_photo = bool(first(document, REGIONS, "Regions"))
    new = []
    for face in faces:
        box = _as_stored(face.box, layout)
        # Where the document's list hides the photo's, a name that the photo agrees with must stay.
        rivals = [other for _, name, other in in_photo if not (hides_photo and name == face.name)]
        if not any(same_place(box, other) for other in taken + rivals):
            new.append(made(_region(face, box, tagger), document))
    if new:
        old, bag = owned(document, tagger), _bag(document, layout.size)
        for region in [] if hides_photo else _others(embedded, tagger):
            bag.appendChild(rdf.copied(region, document))
        # They keep their place, or two galleries would reorder the list for ever.
        for region in new:
            bag.insertBefore(region, old[0] if old else None)
        for region in old:
            rdf.remove(region)
    else:
        clear(document, tagger)
    if _regions(document) and not first(document, REGIONS, "AppliedToDimensions"):
        _fields(document).appendChild(made(_DIMENSIONS.format(*layout.size), document))


def is_bare(document: Document) -> bool:
    """Whether this is just what mien makes from nothing, whatever regions it put in."""
    actual, blank = rdf.parsed(rdf.written(document)), rdf.parsed(rdf.EMPTY)
    for region in owned(actual, None):
        rdf.remove(region)
    root = actual.getElementsByTagNameNS(RDF, "RDF")[0]
    _bag(blank, (field(root, DIMENSIONS, "w"), field(root, DIMENSIONS, "h")))
    # Versions of mien differ in where they declare the prefixes.
    return _DECLARATION.sub(b"", rdf.written(actual)) == _DECLARATION.sub(b"", rdf.written(blank))


def _region(face: GroupedFace, box: Array, tagger: Tagger | None) -> str:
    mark = f" mien:Gallery={quoteattr(tagger.id)}" if tagger else ""
    name = escape(face.name or "")
    guess = f"<mwg-rs:Description>{_GUESS.format(name)}</mwg-rs:Description>" * (not face.confirmed)
    return _REGION.format(name, guess, *(box[:2] + box[2:]) / 2, *(box[2:] - box[:2]), mark)


def _regions(document: Document) -> list[Element]:
    listing = first(document, REGIONS, "RegionList")
    return [region for bag in children(listing)[:1] for region in children(bag)] if listing else []


def _others(document: Document, tagger: Tagger | None) -> list[Element]:
    ours = set(owned(document, tagger))
    return [region for region in _regions(document) if region not in ours]


def _named_by_others(
    document: Document, tagger: Tagger | None
) -> Iterator[tuple[Element, str, Array]]:
    for region in _others(document, tagger):
        if name_of(region) and field(region, REGIONS, "Type").lower() == "face":
            x, y, width, height = (_share(field(region, AREA, key)) for key in "xywh")
            if width > 0 and height > 0:
                box = np.array([-width, -height, width, height]) / 2 + (x, y, x, y)
                yield region, name_of(region), box
    for listing in document.getElementsByTagNameNS(MICROSOFT_INFO, "Regions"):
        for region in listing.getElementsByTagNameNS(RDF, "li"):
            name = field(region, MICROSOFT, "PersonDisplayName")
            text = field(region, MICROSOFT, "Rectangle")
            # A comma with no space after it may be a decimal one.
            parts = text.split(",") if text.count(",") == 3 else re.split(r",\s+", text)
            if name and len(parts) == 4:
                left, top, width, height = map(_share, parts)
                if width > 0 and height > 0:
                    yield region, name, np.array([left, top, left + width, top + height])


def _share(text: str) -> float:
    """Some programs write their locale's decimal comma."""
    try:
        return float(np.nan_to_num(float(text.replace(",", ".") or 0)).clip(-1, 2))
    except ValueError:
        raise ValueError(f"a region's area holds {text[:40]!r}, which is no number") from None


def _bag(document: Document, size: Sequence[object]) -> Element:
    """The list of regions, which is added if there is none."""
    if not first(document, REGIONS, "Regions"):
        root = document.getElementsByTagNameNS(RDF, "RDF")[0]
        about = field(root, RDF, "about")  # All descriptions must be about one thing.
        description = root.appendChild(made(_REGIONS.format(*size), document))
        description.setAttributeNS(RDF, "rdf:about", about)
    listing = first(document, REGIONS, "RegionList")
    listing = listing or _fields(document).appendChild(made(_LIST, document))
    return (children(listing) or [listing.appendChild(made(_BAG, document))])[0]


def _fields(document: Document) -> Element:
    """The element that holds the fields of `Regions`, which may be a description inside it."""
    regions = document.getElementsByTagNameNS(REGIONS, "Regions")[0]
    nested = regions.getElementsByTagNameNS(RDF, "Description")
    return next((node for node in nested if node.parentNode is regions), regions)


def _as_stored(box: Sequence[int], layout: Layout) -> Array:
    """An upright box as shares of the picture before its turn, which is what regions mean."""
    axes = _axes(layout)
    corners = np.reshape(box, (2, 2)) / np.take(layout.size, axes)
    return _flipped(corners, layout)[:, axes].ravel()


def _upright(shares: Array, layout: Layout) -> Array:
    """The inverse of `_as_stored`."""
    axes = _axes(layout)
    return np.ravel(_flipped(shares.reshape(2, 2)[:, axes], layout) * np.take(layout.size, axes))


def _axes(layout: Layout) -> list[int]:
    return [1, 0] if layout.orientation in SIDEWAYS else [0, 1]


def _flipped(corners: Array, layout: Layout) -> Array:
    flips = layout.orientation in (2, 3, 6, 7), layout.orientation in (3, 4, 7, 8)
    return np.sort(np.where(flips, 1 - corners, corners), axis=0)
