"""Every recipe as an open-set gallery of two thirds of the people, with three photos each.

Beside the share named at the defaults stands the share that the best single threshold for 1% of
strangers would name, in hindsight. The rule for recipes was chosen on other sets.
"""

import numpy as np
from common import DATA, percent, print_table

import mien
from mien.evaluate import Protocol, evaluate

names = [name for name in mien.methods() if name != "neural"]
SETS = {"Yale": (DATA / "yale", False, 20), "ORL": (DATA / "orl", True, 10)}


def hindsight(probes):
    limit = np.quantile(probes["best_score"][probes["stranger"]], 0.99, method="higher")
    known = probes[~probes["stranger"]]
    return np.mean((known["rank"] == 0) & (known["best_score"] > limit))


def cells(result):
    probes = result.trials.probes
    shares = result.rates["rank1"].value, result.rates["named"].value, hindsight(probes)
    return [*(f"{share:.1%}" for share in shares), percent(probes["named"][probes["stranger"]])]


results = [
    evaluate(data, names, Protocol("open-set", train=3, repeats=repeats), cropped=cropped).results
    for data, cropped, repeats in SETS.values()
]
titles = [
    t for name in SETS for t in (f"{name}: ranked first", "named", "in hindsight", "strangers")
]
print_table(
    ("Method", *titles),
    (
        (f"`{yale.method.name}`", *cells(yale), *cells(orl))
        for yale, orl in zip(*results, strict=True)
    ),
)
