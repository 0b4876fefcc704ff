"""Measure the numbers for an embedder's card, on the LFW people that no benchmark scores.

Put the embedder in MIEN_MODELS, with any `false_match` for a start.
"""

import numpy as np
from common import nearest_to, tuning_people

from mien._core.threads import ordered_map
from mien.faces.analysis import Request, analyse
from mien.methods.registry import ready_method
from mien.models import files, strength
from mien.models.cards import EMBEDDER_SIDE
from mien.models.runtime import Network

method = ready_method("neural")


def central_vector(photo):
    faces = {face.place: face for face in analyse(method, photo, Request(enrolling=True))}
    return faces[nearest_to(125, faces)].embedding


photos = [photo for photos in tuning_people().values() for photo in photos]
vectors = np.array(list(ordered_map(central_vector, photos)))
names = np.array([photo.parent.name for photo in photos])
cosines = (vectors @ vectors.T)[np.triu(names[:, None] != names)]
lengths = strength.typical_lengths(
    *strength.sample_outputs(Network(files.embedder(), EMBEDDER_SIDE))
)

print("```toml")
print(f"# {files.embedder().card.name}: {len(cosines):,} pairs of different people")
print("lengths = [{:.1f}, {:.1f}]\n\n[false_match]".format(*lengths))
for power in range(2, 6):
    print(f'"1e-{power}" = {np.quantile(cosines, 1 - 10.0**-power):.3f}')
print("```")
