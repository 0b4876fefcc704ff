"""`mien evaluate` on the standard protocols, beside OpenCV on the same photos."""

import cv2
import numpy as np
from common import DATA, print_table
from opencv_loop import OpenCV

from mien.evaluate import Protocol, evaluate
from mien.evaluate.dataset import LIGHT_SUBSET
from mien.evaluate.metrics import pair_verdicts
from mien.models.files import in_use

PEERS = (
    cv2.face.EigenFaceRecognizer,
    cv2.face.FisherFaceRecognizer,
    cv2.face.LBPHFaceRecognizer,
)
PEER_NAMES = "cv2 Eigen", "cv2 Fisher", "cv2 LBPH"


def cropped_rows(title, folder, protocol, subsets):
    evaluation = evaluate(DATA / folder, ["classic"], protocol, cropped=True)
    dataset, (split,) = evaluation.dataset, evaluation.splits
    images = np.array([cv2.imread(str(s.file), cv2.IMREAD_GRAYSCALE) for s in dataset.samples])
    outcomes = evaluation.results[0].trials.probes
    outcomes = outcomes[~outcomes["stranger"]]
    ours = outcomes["rank"] == 0
    models = [peer.create() for peer in PEERS]
    for model in models:
        model.train(list(images[split.train]), dataset.labels[split.train])
    for subset in subsets:
        chosen = dataset.group(LIGHT_SUBSET)[split.probes] == subset
        probes = split.probes[chosen]
        theirs = [[m.predict(images[p])[0] == dataset.labels[p] for p in probes] for m in models]
        # Settings were chosen on the first, third, fifth... person.
        unseen = dataset.labels[split.probes] % 2 == 1
        rates = (ours[chosen], (ours & outcomes["named"])[chosen], ours[chosen & unseen], *theirs)
        yield f"{title} {subset}".strip(), *(f"{np.mean(hits):.1%}" for hits in rates)


def pair_row():
    evaluation = evaluate(DATA / "lfw/pairs.txt", ["neural"])
    dataset, peer = evaluation.dataset, OpenCV(*(model.fetch() for model in in_use()))
    vectors = np.array(
        [peer.central_vector(cv2.imread(str(sample.file))) for sample in dataset.samples]
    )
    first, second, folds = np.array(dataset.pairs).T
    same = dataset.labels[first] == dataset.labels[second]
    theirs = pair_verdicts((vectors[first] * vectors[second]).sum(axis=1), same, folds).mean()
    return len(folds), f"{evaluation.results[0].rates['accuracy'].value:.2%}", f"{theirs:.2%}"


print_table(
    ("Ranked first", "classic", "and named", "classic, unseen people", *PEER_NAMES),
    [
        *cropped_rows("ORL, first five", "orl", Protocol("first", 5), [""]),
        *cropped_rows("Yale B, subset", "yaleb", Protocol("light-subsets"), ["4", "5"]),
    ],
)
print_table(("LFW pairs", "neural", "OpenCV"), [pair_row()])
