"""How far the embedder's reduced precision moves its embeddings and scores from float32."""

import numpy as np
from common import DATA, print_table

import mien
from mien._core.linalg import unit
from mien.models import files
from mien.models.engine import CORE, compile_for
from mien.models.runtime import Network

SETS = {"LFW": "lfw/*/*_0002.jpg", "MUCT": "muct/*/*[ac]-*.jpg", "WIDER": "wider_val/images/*"}
model = files.embedder()
exact, reduced = compile_for(CORE.read_model(model.fetch()), "f32"), Network(model, 112)


def in_float32(crop):
    pixels = crop[..., ::-1] if model.card.channels == "BGR" else crop
    scaled = (pixels.astype(np.float32) - model.card.mean) / model.card.std
    return exact(scaled.transpose(2, 0, 1)[None])[0][0]


def row(title, pattern):
    faces = [face for photo in sorted(DATA.glob(pattern)) for face in mien.embed(photo)]
    crops = [face.aligned for face in faces if face.aligned is not None]
    before, after = (unit(np.array(list(map(run, crops)))) for run in (in_float32, reduced))
    cosines = np.vecdot(before, after)
    moves = np.abs(after @ after.T - before @ before.T)[np.triu_indices(len(crops), 1)]
    figures = np.median(cosines), cosines.min(), np.median(moves), np.quantile(moves, 0.99)
    return title, len(crops), *(f"{figure:.4f}" for figure in figures)


print_table(
    ("Set", "Faces", "Cosine: median", "lowest", "A pair's score moves: median", "99th percentile"),
    (row(*entry) for entry in SETS.items()),
)
