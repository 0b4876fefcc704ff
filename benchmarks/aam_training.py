"""The processor time of training an appearance model against its error, beside menpofit's.

Both times include reading the photos, and neither includes imports. Run it on one core.
"""

import tempfile
import time
from pathlib import Path

from aam import frontal_halves, mean_error, menpofit
from common import print_table

from mien.aam import train
from mien.evaluate import appearance

training, testing = frontal_halves()
probes = appearance.probes(testing)
train(training[:5], trials=100)  # This makes the imports that training puts off.


def ours(trials):
    began = time.process_time()
    model = train(training, trials=trials)
    cpu = time.process_time() - began
    return {"cpu": cpu, "points": [model.fit(p.photo, p.eyes).points for p in probes]}


results = {f"mien, {trials} trials": ours(trials) for trials in (100, 150, 200, 400, 2400)}
with tempfile.TemporaryDirectory() as scratch:
    results |= menpofit(training, testing, probes, Path(scratch))
print_table(
    ("MUCT frontal", "Error", f"Processor time to train on {len(training)}"),
    ((name, mean_error(probes, r["points"]), f"{r['cpu']:.2f} s") for name, r in results.items()),
)
