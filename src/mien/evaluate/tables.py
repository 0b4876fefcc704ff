"""An evaluation as tables of text, for the terminal and the report alike."""

from collections.abc import Sequence
from typing import NamedTuple

from mien.evaluate.metrics import Rate
from mien.evaluate.results import Evaluation, Result

TIE = (
    "The test is paired and counts people, not photos. A tie is p of 0.05 or more: the data shows "
    "no difference, though there may be one. With under six people it never can."
)
_TITLES = {
    "rank1": "Ranked first",
    "accuracy": "Pairs right",
    "named": "Named rightly",
    "strangers_named": "Strangers named",
    "eer": "EER",
}
_STRANGERS = {
    "unenrolled": "Names are given at each gallery's own thresholds, set for {} of strangers.",
    "left out": "Names are given at each gallery's own thresholds, set for {} of strangers. "
    "The strangers are the same people, left out of the gallery in turn.",
    "pairs": "Named: pairs of one person, and of two, that are called the same at the method's "
    "own threshold, set for {} of strangers.",
}


class Table(NamedTuple):
    """A titled table of text, with notes to print under it."""

    title: str
    rows: list[list[str]]
    """The header first."""
    notes: tuple[str, ...] = ()


def tables(evaluation: Evaluation) -> list[Table]:
    """The table of all methods, their differences, then each rate by each further column."""
    results, dataset = evaluation.results, evaluation.dataset
    titles = _TITLES | {"true_accepts": f"TAR at {100 * evaluation.false_accepts:g}% FAR"}
    shown = [key for key in titles if any(key in result.rates for result in results)]
    rows = [["Method", *map(titles.__getitem__, shown), "Missed", "Describe", "Fit", "Match"]]
    for result in results:
        rates = [str(result.rates.get(key, "-")) for key in shown]
        times = [f"{seconds:.2f} s" for seconds in result.seconds.values()]
        rows.append([result.method.name, *rates, str(result.missed), *times])
    size = f"{len(dataset.samples)} photos of {len(dataset.people)} people"
    note = "In brackets: 95% intervals over people. Missed photos count as errors."
    strangers = _STRANGERS[evaluation.strangers].format(f"{100 * evaluation.false_alarms:g}%")
    data = evaluation.data + (f" and {evaluation.probes}" if evaluation.probes else "")
    found = [Table(f"{data}: {size}; {evaluation.protocol}", rows, (note, strangers))]

    fitted = [result for result in results if not result.error]
    if len(fitted) > 1:
        found.append(differences_table(*fitted))
    for column, values in fitted[0].groups.items() if fitted else ():
        for key in titles:
            if rated := [value for value, rates in values.items() if key in rates]:
                rows = [[column, *(result.method.name for result in fitted)]]
                rows += [
                    [
                        value or "(empty)",
                        *(str(r.groups[column][value].get(key, "-")) for r in fitted),
                    ]
                    for value in rated
                ]
                found.append(Table(f"{titles[key]}, by {column}", rows))
    return found


def ranked_and_named(results: Sequence[Result], column: str) -> list[list[str]]:
    """A row for each result: "ranked first / named" in all and by `column`, in percent."""

    def cell(rates: dict[str, Rate]) -> str:
        shares = [f"{100 * rates[key].value:.1f}" for key in ("rank1", "named") if key in rates]
        return " / ".join(shares) or "-"

    values = sorted({value for result in results for value in result.groups.get(column, {})})
    rows = [["Method", "All", *(f"{column.capitalize()} {v}" for v in values), "Strangers named"]]
    for result in results:
        parts = [result.rates, *(result.groups.get(column, {}).get(v, {}) for v in values)]
        strangers = str(result.rates.get("strangers_named", "-"))
        rows.append([result.method.name, *map(cell, parts), strangers])
    return rows


def differences_table(baseline: Result, *others: Result) -> Table:
    """The test of each of the `others` against the `baseline`, rate by rate."""
    rows = [["Method", "Rate", "Difference, points", "p", "Verdict"]]
    for result in others:
        for key, title in _TITLES.items():
            if found := result.differences.get(key):
                gain = -found.sign if key == "strangers_named" else found.sign
                verdict = {1: "better", 0: "tie", -1: "worse"}[gain]
                rows.append([result.method.name, title, *found.cells(), verdict])
    return Table(f"Each method less {baseline.method.name}, on the same probes", rows, (TIE,))
