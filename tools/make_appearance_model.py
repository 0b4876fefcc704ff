"""Make the appearance model that ships with mien, from ORL and Pointing'04.

    python -m venv labeller && labeller/bin/pip install mediapipe==0.10.21
    python tools/make_appearance_model.py DATA --labeller labeller/bin/python

DATA holds the folders `orl` and `pointing04`, each with a folder a person. The landmarks are
model-labelled, by MediaPipe's face mesh (Apache-2.0).

ORL is the Database of Faces of AT&T Laboratories Cambridge. Pointing'04 is the head pose image
database of Gourier, Hall and Crowley.

A new model changes the embeddings of `robust`, so its galleries will ask for a rebuild.
"""

import argparse
import json
import re
import subprocess
from pathlib import Path

import numpy as np

from mien import aam
from mien.aam.settings import SHIPPED

POINTING = re.compile(r"(person\d{3})\d\d([+-]\d+)([+-]\d+)")
"""The person and series, the tilt and the pan."""
TRIALS = 5000
STEPS_A_DEVIATION = 16


def labelled(photos: list[Path], labeller: str) -> dict[str, list[list[float]] | None]:
    """Each photo's points, from `label_faces.py` under the Python that has MediaPipe."""
    command = [labeller, Path(__file__).with_name("label_faces.py")]
    paths = "\n".join(map(str, photos))
    return json.loads(subprocess.check_output(command, input=paths, text=True))


def marked(photo: Path, points: list[list[float]]) -> aam.Marked:
    """Pointing'04 names its poses, which teach the model how faces turn."""
    if not (name := POINTING.fullmatch(photo.stem)):
        return aam.Marked(photo, np.array(points))
    return aam.Marked(photo, np.array(points), "", name[1], (-int(name[3]), int(name[2])))


def coarse(array: np.ndarray) -> np.ndarray:
    """Round each column to a power of two that is small beside its spread, so that it packs."""
    step = 2 ** np.floor(np.log2(array.std(axis=-2, keepdims=True) / STEPS_A_DEVIATION + 1e-12))
    return ((array / step).round() * step + 0).astype(array.dtype)


def shrink(file: Path) -> None:
    """Pack a model file, with its large arrays in fewer digits. The format stays the same."""
    with np.load(file) as stored:
        arrays = dict(stored)
    for name, array in arrays.items():
        if name.endswith((".updates", "appearance.identity", "appearance.light")):
            arrays[name] = coarse(array)
    np.savez_compressed(file, **arrays)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="The folder that holds orl and pointing04.")
    parser.add_argument("--labeller", required=True, help="A Python with mediapipe 0.10.21.")
    parser.add_argument("--output", type=Path, default=SHIPPED, help="The .npz file to write.")
    arguments = parser.parse_args()

    sets = [sorted(arguments.data.glob(files)) for files in ("orl/*/*.pgm", "pointing04/*/*.jpg")]
    if not all(sets):
        parser.error(f"{arguments.data} must hold orl/*/*.pgm and pointing04/*/*.jpg")
    labels = labelled([photo for photos in sets for photo in photos], arguments.labeller)
    faces = [marked(Path(photo), points) for photo, points in labels.items() if points]
    aam.train(faces, trials=TRIALS).save(arguments.output)
    shrink(arguments.output)
    size = arguments.output.stat().st_size
    print(f"Wrote {size:,} bytes from {len(faces)} of {len(labels)} photos.")


if __name__ == "__main__":
    main()
