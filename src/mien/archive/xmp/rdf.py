"""XMP as a DOM, which keeps its prefixes, comments and everything else that it holds."""

from xml.dom import XMLNS_NAMESPACE, minidom
from xml.dom.minidom import Document, Element
from xml.parsers.expat import ExpatError

RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
EMPTY = (
    f'<x:xmpmeta xmlns:x="adobe:ns:meta/">\n<rdf:RDF xmlns:rdf="{RDF}">\n</rdf:RDF>\n</x:xmpmeta>'
).encode()
PADDING = b"\0 \t\r\n"
ERRORS = ExpatError, ValueError, LookupError, RecursionError
"""What damaged XMP raises."""

_MOST_TAGS = 500_000  # A DOM takes up to a kilobyte for each tag.


def parsed(data: bytes) -> Document:
    """The document, or a `ValueError` or `ExpatError` if this is not XMP."""
    if data.count(b"<") > _MOST_TAGS:
        raise ValueError(f"it has over {_MOST_TAGS:,} tags")
    if b"<!ENTITY" in data.replace(b"\0", b""):  # Refused unparsed, as entities can multiply.
        raise ValueError("it is not XMP")
    document = minidom.parseString(data)
    if document.doctype or not document.getElementsByTagNameNS(RDF, "RDF"):
        raise ValueError("it is not XMP")
    return document


def unwrapped(packet: bytes) -> Document:
    """A photo's XMP packet as a document that can stand alone, without its wrapper and padding."""
    root = parsed(packet.strip(PADDING) or EMPTY).getElementsByTagNameNS(RDF, "RDF")[0]
    document = parsed(EMPTY)
    (blank,) = document.getElementsByTagNameNS(RDF, "RDF")
    assert isinstance(blank.parentNode, Element)
    blank.parentNode.replaceChild(copied(root, document), blank)
    return document


def written(document: Document) -> bytes:
    """The document in UTF-8."""
    # A DOM writes a carriage return in text bare, and the next reader would see a line feed.
    return document.toxml("utf-8").replace(b"\r", b"&#13;")


def first(parent: Document | Element, namespace: str, name: str) -> Element | None:
    """The first such element, at any depth."""
    return next(iter(parent.getElementsByTagNameNS(namespace, name)), None)


def children(parent: Element) -> list[Element]:
    """The elements directly inside."""
    return [node for node in parent.childNodes if isinstance(node, Element)]


def field(element: Element, namespace: str, name: str) -> str:
    """A field's text, or "". RDF writes one as an attribute or as an element, at any depth."""
    for node in (element, *element.getElementsByTagName("*")):
        if node.hasAttributeNS(namespace, name):
            return node.getAttributeNS(namespace, name)
        if (node.namespaceURI, node.localName) == (namespace, name):
            return "".join(child.nodeValue or "" for child in node.childNodes).strip()
    return ""


def made(xml: str, document: Document) -> Element:
    """An element that is ready to be put into the document."""
    element = minidom.parseString(xml).documentElement
    assert element is not None
    return document.importNode(element, True)


def copied(element: Element, document: Document) -> Element:
    """Another document's element, with the prefixes that its ancestors declared for it."""
    copy, ancestor = document.importNode(element, True), element.parentNode
    while isinstance(ancestor, Element):
        for name, value in ancestor.attributes.items():
            if name.partition(":")[0] == "xmlns" and not copy.hasAttribute(name):
                copy.setAttributeNS(XMLNS_NAMESPACE, name, value)
        ancestor = ancestor.parentNode
    return copy


def remove(element: Element) -> None:
    """Take an element out of its document."""
    assert isinstance(element.parentNode, Element)
    element.parentNode.removeChild(element)
