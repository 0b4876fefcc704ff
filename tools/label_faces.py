"""Mark photos with MediaPipe's face mesh: paths on standard input, JSON on standard output.

`make_appearance_model.py` runs this with a Python of its own, because MediaPipe 0.10.21 needs
NumPy 1 and mien needs NumPy 2. That wheel carries its models, so nothing is downloaded.
"""

import json
import sys

import numpy as np
from mediapipe.python.solutions.face_mesh import FaceMesh
from PIL import Image

# These are the mesh's numbers for each point on the viewer's left, and for its partner.
PAIRS = {
    "outline": [(234, 454), (132, 361), (172, 397), (150, 379), (176, 400)],
    "brows": [(70, 300), (105, 334), (107, 336)],
    "eyes": [(33, 263), (160, 387), (158, 385), (133, 362), (153, 380), (144, 373)],
    "nose": [(129, 358), (98, 327)],
    "mouth": [(61, 291), (39, 269), (181, 405)],
}
MIDDLE = [168, 197, 4, 2, 0, 13, 17, 152]
"""From between the eyes down to the chin."""
POINTS = [pair[side] for side in (0, 1) for pairs in PAIRS.values() for pair in pairs] + MIDDLE


def points_of(mesh: FaceMesh, path: str) -> list[list[float]] | None:
    """The landmarks as 0-based (x, y), or None if no face is found."""
    pixels = np.array(Image.open(path).convert("RGB"))
    margin = len(pixels) // 4  # The mesh's detector needs room around a tight crop.
    padded = np.pad(pixels, [(margin, margin), (margin, margin), (0, 0)], "edge")
    if not (faces := mesh.process(padded).multi_face_landmarks):
        return None
    shares = np.array([(point.x, point.y) for point in faces[0].landmark])[POINTS]
    return (shares * padded.shape[1::-1] - margin - 0.5).round(2).tolist()


if __name__ == "__main__":
    with FaceMesh(static_image_mode=True, refine_landmarks=True) as mesh:
        json.dump({p: points_of(mesh, p) for p in sys.stdin.read().splitlines()}, sys.stdout)
