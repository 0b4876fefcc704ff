"""An evaluation as tables of text, for the terminal and the report alike."""

from typing import NamedTuple

from mien.evaluate.evaluation import Evaluation

_TITLES = {
    "rank1": "Ranked first",
    "accuracy": "Pairs right",
    "named": "Named rightly",
    "strangers_named": "Strangers named",
    "eer": "EER",
}


class Table(NamedTuple):
    """A titled table of text, with notes to print under it."""

    title: str
    rows: list[list[str]]
    """The header first."""
    notes: tuple[str, ...] = ()


def tables(evaluation: Evaluation) -> list[Table]:
    """The table of all methods, then one for each rate by each further column of the labels."""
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
    found = [Table(f"{evaluation.data}: {size}; {evaluation.protocol}", rows, (note,))]

    fitted = [result for result in results if not result.error]
    for column, values in fitted[0].groups.items() if fitted else ():
        for key in titles:
            if rated := [value for value, rates in values.items() if key in rates]:
                rows = [[column, *(result.method.name for result in fitted)]]
                rows += [
                    [value or "(empty)", *(str(r.groups[column][value][key]) for r in fitted)]
                    for value in rated
                ]
                found.append(Table(f"{titles[key]}, by {column}", rows))
    return found
