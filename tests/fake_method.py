"""A method with no model, for tests of logic. Its photos are rows of flat squares on black.

A square's red value says whose face it is, and its green value which photo of them.
"""

import cv2
import numpy as np
from PIL import Image

from mien._core.linalg import unit
from mien.classify.templates import MeanTemplates
from mien.detect.detection import Detection, Detector
from mien.methods import Embedded, Embedder, ImpostorPrior, Method

SIDE, STEP, LENGTH = 32, 16, 64


class Squares(Detector):
    def detect(self, photo, upright=False):
        stats = cv2.connectedComponentsWithStats((photo.scaled(1)[..., 2] > 100).astype("u1"))[2]
        return [self._face(x, y, x + width, y + height) for x, y, width, height, _ in stats[1:]]

    def whole(self, photo):
        return self._face(0, 0, *photo.size)

    def _face(self, x1, y1, x2, y2):
        eyes = np.array([(x1 + 8, y1 + 8), (x2 - 8, y1 + 8)], float)
        return Detection(np.array([x1, y1, x2, y2], float), eyes, 1, eyes_found=False)


class Colours(Embedder):
    fingerprint = "colours"

    def embed(self, photo, face, enrolling=False):
        pixels = photo.scaled(1)
        x, y = face.centre.astype(int)
        person, shot = (pixels[y, x, :2] / STEP).round().astype(int)
        # People are at right angles to each other, and two photos of one have a cosine near 0.92.
        noise = np.random.default_rng([person, shot]).normal(size=LENGTH)
        noise[:16] = 0
        embedding = unit(np.eye(LENGTH)[person] + 0.3 * unit(noise))
        return Embedded(embedding.astype(np.float32), pixels, quality=0.9)


FAKE = Method(
    "fake",
    Squares(),
    Colours(),
    MeanTemplates(),
    ImpostorPrior(0.1, 0.1, 0, {1e-2: 0.3, 1e-4: 0.4}, unlike=0.25),
    8,
)


def photo(*people, shot=0):
    """People and shots are numbers from 0 to 15."""
    image = Image.new("RGB", (2 * SIDE * len(people) + SIDE, 3 * SIDE))
    for place, person in enumerate(people):
        left = SIDE + 2 * SIDE * place
        image.paste((STEP * person, STEP * shot, 200), (left, SIDE, left + SIDE, 2 * SIDE))
    return image


def save(path, *people, shot=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    photo(*people, shot=shot).save(path, "PNG")
    return path


def tags(*names):
    """XMP that names the faces of a `photo` of as many people. None leaves one out."""
    width = 2 * len(names) + 1
    regions = "".join(
        f'<rdf:li rdf:parseType="Resource"><m:Name>{name}</m:Name><m:Type>Face</m:Type><m:Area '
        f'a:x="{(2 * place + 1.5) / width}" a:y="0.5" a:w="{1.2 / width}" a:h="0.4"/></rdf:li>'
        for place, name in enumerate(names)
        if name
    )
    return f"""<x:xmpmeta xmlns:x="adobe:ns:meta/" xmlns:a="http://ns.adobe.com/xmp/sType/Area#"
 xmlns:m="http://www.metadataworkinggroup.com/schemas/regions/">
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><rdf:Description rdf:about="">
<m:Regions rdf:parseType="Resource"><m:RegionList><rdf:Bag>{regions}</rdf:Bag></m:RegionList>
</m:Regions></rdf:Description></rdf:RDF></x:xmpmeta>"""
