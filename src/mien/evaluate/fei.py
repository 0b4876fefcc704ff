"""Fei et al.'s comparison of six Fisher methods."""

from collections.abc import Iterator

from mien.classify import NearestNeighbour
from mien.evaluate.metrics import Outcome
from mien.evaluate.paper_data import ORL, YALE, Stack
from mien.evaluate.tables import TIE, Table
from mien.evaluate.verdicts import ordering
from mien.subspace import CDIFisherfaces, DirectLDA, Fisherfaces, NullSpaceLDA

_COUNTS = range(2, 9)
# The paper's tables are lost; its text gives the best method for each count.
_BEST = {
    ORL: ["Null-space LDA", *["CDI (OD)"] * 5, "Direct LDA"],
    YALE: [*["Null-space LDA"] * 2, *["CDI (UD)"] * 5],
}
_REGULARISED = "Direct LDA, regularised"


def fisher(title: str, faces: Stack, runs: int) -> Iterator[Table]:
    """Accuracy by the number of photos a person, then a test of each published ordering."""
    methods = {
        "Fisherfaces (UD)": Fisherfaces(vectors="UD"),
        "CDI (UD)": CDIFisherfaces(vectors="UD"),
        "Fisherfaces (OD)": Fisherfaces(vectors="OD"),
        "CDI (OD)": CDIFisherfaces(vectors="OD"),
        "Direct LDA": DirectLDA(regularisation=0),
        "Null-space LDA": NullSpaceLDA(),
        _REGULARISED: DirectLDA(),
    }
    rotated = faces.rotated()
    ours = [
        {name: rotated.outcome(splits, m, NearestNeighbour()) for name, m in methods.items()}
        for splits in (faces.splits("random", count, runs) for count in _COUNTS)
    ]
    rows = [["Method", *(f"k = {count}" for count in _COUNTS)]]
    rows += [[name, *(column[name].percent for column in ours)] for name in methods]
    rows += [["Best, ours", *map(_best, ours)], ["Best, published", *_BEST[title]]]
    notes = (
        "The paper's figures are lost, and CDI is a reconstruction with up to twice its features.",
        "This reading of CDI, and the weight in its UD form, were chosen on ORL, the reading "
        "because it gives the published ordering there. So agreement on ORL is no evidence for it.",
        "Direct LDA is unregularised, as published. The regularised row is mien's default "
        f"({DirectLDA().regularisation:g}), and takes no part in the ranking.",
        *faces.duplicates(),
    )
    yield Table(f"Fei et al.: % right on {title}, k photos a person, {runs} runs", rows, notes)
    yield _claims(title, faces, ours)


def _best(column: dict[str, Outcome], without: str = "") -> str:
    ranked = [name for name in column if name not in (_REGULARISED, without)]
    return max(ranked, key=lambda name: column[name].hits.sum())


def _claims(title: str, faces: Stack, ours: list[dict[str, Outcome]]) -> Table:
    rows = [["Published claim", "k", "Against", "Lead, points", "p", "Verdict"]]
    columns = list(zip(_COUNTS, ours, _BEST[title], strict=True))
    claims = [(f"{best} is best", k, c, best, _best(c, best)) for k, c, best in columns]
    claims += [
        (f"CDI ({form}) beats plain", k, column, f"CDI ({form})", f"Fisherfaces ({form})")
        for form in ("UD", "OD")
        for k, column, _ in columns
    ]
    for claim, count, column, winner, rival in claims:
        lead = faces.lead(column[winner], column[rival])
        rows.append([claim, str(count), rival, *lead.cells(), ordering(lead)])
    verdicts = [row[-1] for row in rows[1:] if "beats plain" in row[0]]
    conclusion = (
        f"The paper concludes that each CDI form beats the plain one. Of {len(verdicts)} cases "
        f"here, it holds in {verdicts.count('agrees')}, is a tie in {verdicts.count('tie')} and is "
        f"reversed in {verdicts.count('DIFFERS')}."
    )
    return Table(f"Fei et al.: the published orderings on {title}", rows, (conclusion, TIE))
