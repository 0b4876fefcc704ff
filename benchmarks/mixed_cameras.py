"""A few people of one set among 30 of another, probed with their own set's people and strangers.

Each person is enrolled from three random photos. Pointing'04 has pans of up to 15 degrees. All
these mixes helped to choose the rule.
"""

import numpy as np
from common import percent, photos_by_person, print_table

from mien.evaluate.dataset import Dataset, Sample
from mien.evaluate.embedded import embed_set
from mien.evaluate.protocols import Split
from mien.evaluate.trials import identify
from mien.methods.registry import ready_method

DRAWS = 20
CROWD = 30
muct, orl = photos_by_person("muct/*/*[ade]-*.jpg"), photos_by_person("orl/*/*")
pointing = {
    name: [photo for photo in photos if photo.stem.endswith(("+0", "15"))]
    for name, photos in photos_by_person("pointing04/*/*.jpg").items()
}


def split(labels, count, rng):
    known = [*range(CROWD), *rng.choice(range(CROWD, labels.max() + 1), count, False)]
    train = np.concatenate([rng.choice(np.flatnonzero(labels == k), 3, False) for k in known])
    return Split(train, np.setdiff1d(np.flatnonzero(labels >= CROWD), train))


def rows(title, people, others):
    crowd = dict(list(others.items())[:CROWD])
    data = Dataset([Sample(photo, name) for name, own in (crowd | people).items() for photo in own])
    methods = [ready_method(name) for name in ("classic", "robust")]
    faces = [embed_set(method, data.samples, cropped=False) for method in methods]
    for count in (1, 2, 5):
        rng, cells = np.random.default_rng(count), []
        splits = [split(data.labels, count, rng) for _ in range(DRAWS)]
        for method, embedded in zip(methods, faces, strict=True):
            probes = identify(method, embedded, data.labels, splits, 0.01).probes
            known, strangers = probes[~probes["stranger"]], probes[probes["stranger"]]
            cells += [percent(known["named"] & (known["rank"] == 0)), percent(strangers["named"])]
        yield title, count, *cells


print_table(
    ("Set", "People", "`classic`: named", "strangers", "`robust`: named", "strangers"),
    (
        *rows("ORL among MUCT", orl, muct),
        *rows("Pointing'04 among MUCT", pointing, muct),
        *rows("Pointing'04 among ORL", pointing, orl),
    ),
)
