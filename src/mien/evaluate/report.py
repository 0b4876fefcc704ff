"""An evaluation as one HTML page that needs no other file."""

import base64
import io
from collections.abc import Iterable, Iterator
from html import escape

import numpy as np
from PIL import Image

from mien._core.linalg import Array, principal_axes, spread_out
from mien.evaluate import charts, metrics
from mien.evaluate.dimensions import Subspace, subspace_of
from mien.evaluate.protocols import Protocol
from mien.evaluate.results import Evaluation, Result
from mien.evaluate.tables import Table, tables
from mien.evaluate.trials import MISSED, Trials

_RANKS, _BASIS_PICTURES, _MISTAKES, _MOST_FACES_FOR_EIGENFACES = 10, 12, 8, 1000
_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>mien evaluation</title>
<style>
body { font: 15px/1.5 system-ui, sans-serif; color: #1f2328; max-width: 66rem; margin: 2rem auto;
  padding: 0 1rem; overflow-wrap: anywhere }
h2 { margin-top: 2.5rem; border-bottom: 1px solid #d1d9e0 }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .25rem .7rem; text-align: left; white-space: nowrap;
  border-bottom: 1px solid #e6eaef }
.scroll { overflow-x: auto }
.note, figcaption { color: #59636e; font-size: 13px }
.warning { background: #fff8c5; padding: .5rem .8rem; border-radius: 6px }
.row { display: flex; flex-wrap: wrap; gap: .8rem }
.row > img { max-width: 100% }
figure { margin: 0; width: 15.5rem }
figure img { width: 6rem; margin-right: .3rem }
</style>
<h1>mien evaluation</h1>"""


def html_report(evaluation: Evaluation) -> str:
    """Render an evaluation as one page with tables, curves and the worst mistakes.

    The page shows faces from the data, so share it only as you would those. It needs the `report`
    extra.

    Args:
        evaluation: The result of `evaluate`.

    Returns:
        The HTML text, with every picture embedded.
    """
    scored = {result: result.trials for result in evaluation.results if result.trials}
    subspaces = _subspaces(evaluation, scored)
    parts = [_HEAD, *(f'<p class="warning">{escape(w)}</p>' for w in evaluation.warnings)]
    parts += map(_table, tables(evaluation))
    if scored:
        parts += ["<h2>Curves</h2>", _row(_charts(scored, subspaces)), "<h2>Eigenfaces</h2>"]
        parts += _bases(next(iter(scored)), subspaces)
        parts.append("<h2>The worst mistakes</h2>")
    for result, trials in scored.items():
        figures = list(_mistakes(evaluation, result, trials))
        parts += [f"<h3>{escape(result.method.name)}</h3>", _row(figures or ["<p>None.</p>"])]
    return "\n".join(parts) + "\n</html>\n"


def _subspaces(evaluation: Evaluation, results: Iterable[Result]) -> dict[str, Subspace]:
    dataset = evaluation.dataset
    if not evaluation.splits:
        return {}
    split = evaluation.splits[0]
    if evaluation.protocol.kind == "leave-one-out":  # Its one probe would draw no curve.
        counts = np.bincount(dataset.labels)
        split = next(Protocol("first", int(counts[counts > 1].min()) - 1).splits(dataset))
    found = {result.method.name: subspace_of(result, dataset.labels, split) for result in results}
    return {name: subspace for name, subspace in found.items() if subspace}


def _table(table: Table) -> str:
    rows = (
        "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in row) + "</tr>"
        for number, row in enumerate(table.rows)
        for tag in ["td" if number else "th"]
    )
    notes = "".join(f'<p class="note">{escape(note)}</p>' for note in table.notes)
    body = f'<div class="scroll"><table>{"".join(rows)}</table></div>'
    return f"<h3>{escape(table.title)}</h3>{body}{notes}"


def _charts(scored: dict[Result, Trials], subspaces: dict[str, Subspace]) -> Iterator[str]:
    by_name = {result.method.name: trials for result, trials in scored.items()}
    order, ranks = list(by_name), np.arange(1, _RANKS + 1)
    curves = {
        name: metrics.curve(trials.genuine["score"], trials.impostor["score"])
        for name, trials in by_name.items()
        if len(trials.impostor)
    }
    within = {
        name: (ranks, 100 * (known[:, None] < ranks).mean(axis=0))
        for name, trials in by_name.items()
        if len(known := trials.probes["rank"][~trials.probes["stranger"]])
    }
    kept = {name: (s.dimensions, 100 * np.array(s.accuracies)) for name, s in subspaces.items()}
    if curves:
        yield _image(charts.roc(curves, order), "svg+xml", "ROC curves")
        yield _image(charts.det(curves, order), "svg+xml", "DET curves")
    if within:
        yield _image(charts.cmc(within, order), "svg+xml", "CMC curves")
    if kept:
        yield _image(charts.by_dimension(kept, order), "svg+xml", "Accuracy by dimension")
    else:
        yield '<p class="note">Accuracy by dimension is drawn for recipes with a subspace.</p>'


def _bases(result: Result, subspaces: dict[str, Subspace]) -> Iterator[str]:
    crops = result.faces.crops[result.faces.found]
    crops = crops[spread_out(len(crops), _MOST_FACES_FOR_EIGENFACES)].astype(float)
    axes = principal_axes((crops - crops.mean(axis=0)).reshape(len(crops), -1))[0]
    own = [crops.mean(axis=0), *axes[: _BASIS_PICTURES - 1].reshape(-1, *crops.shape[1:])]
    bases = {"The mean and the eigenfaces of the aligned photos": own}
    bases |= {
        f"The basis of {name}": list(subspace.basis[:_BASIS_PICTURES])
        for name, subspace in subspaces.items()
        if subspace.basis is not None
    }
    for title, pictures in bases.items():
        yield f"<h3>{escape(title)}</h3>"
        yield _row(_picture(255 * (p - p.min()) / (np.ptp(p) or 1), title) for p in pictures)


def _mistakes(evaluation: Evaluation, result: Result, trials: Trials) -> Iterator[str]:
    samples = evaluation.dataset.samples

    def figure(first: int, second: int, text: str) -> str:
        faces = (_picture(result.faces.crops[row], samples[row].person) for row in (first, second))
        caption = f"{samples[first].person} ({samples[first].file.name}) {text}"
        return f"<figure>{''.join(faces)}<figcaption>{escape(caption)}</figcaption></figure>"

    probes = trials.probes
    misranked = ~probes["stranger"] & (probes["rank"] > 0) & (probes["rank"] != MISSED)
    wrong = probes[misranked | (probes["stranger"] & probes["named"])]
    wrong = wrong[np.argsort(-wrong["best_score"])]
    for row in wrong[np.sort(np.unique(wrong["sample"], return_index=True)[1])][:_MISTAKES]:
        rival = samples[row["rival"]]
        text = f"is closest to {rival.person} ({rival.file.name}), at {row['best_score']:.2f}"
        yield figure(row["sample"], row["rival"], text)

    pairs, scores = evaluation.dataset.pairs, trials.pair_scores
    ranked = [place for place in np.argsort(scores) if np.isfinite(scores[place])]
    for same, places in ((True, ranked), (False, ranked[::-1])):
        kind = [
            p
            for p in places
            if (samples[pairs[p].first].person == samples[pairs[p].second].person) == same
        ]
        for place in kind[: _MISTAKES // 2]:
            other = samples[pairs[place].second]
            text = f"and {other.file.name} score {scores[place]:.2f}"
            yield figure(pairs[place].first, pairs[place].second, text)


def _row(parts: Iterable[str]) -> str:
    return f'<div class="row">{"".join(parts)}</div>'


def _picture(pixels: Array, description: str) -> str:
    file = io.BytesIO()
    Image.fromarray(pixels.astype(np.uint8)).save(file, "PNG")
    return _image(file.getvalue(), "png", description)


def _image(content: bytes, kind: str, description: str) -> str:
    source = f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
    return f'<img alt="{escape(description)}" src="{source}">'
