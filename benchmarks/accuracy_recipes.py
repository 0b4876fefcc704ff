"""Every recipe as an open-set gallery on uncropped Yale: ten people, three photos each."""

from common import DATA, print_table

import mien
from mien.evaluate import Protocol, evaluate

names = [name for name in mien.methods() if name != "neural"]
evaluation = evaluate(DATA / "yale", names, Protocol("open-set", train=3, repeats=10))
keys = ("rank1", "named", "strangers_named")
print_table(
    ("Method", "Ranked first", "Named rightly", "Strangers named"),
    (
        (f"`{r.method.name}`", *(f"{r.rates[k].value:.1%}" for k in keys))
        for r in evaluation.results
    ),
)
