"""The preview as a picture."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from fairseq_curriculum.arrays import Floats
from fairseq_curriculum.preview.forecast import Forecast
from fairseq_curriculum.preview.tables import histogram
from volt_plugin.support.atomic import output_file
from volt_plugin.support.errors import InputError
from volt_plugin.support.overwriting import check_output_file

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_NAMED = 10
_CREATOR = "fairseq-curriculum preview"
_CREATOR_KEYS = {".png": "Software", ".svg": "Creator", ".pdf": "Creator"}


def check_destination(path: Path, inputs: Iterable[str | None]) -> None:
    """Refuse a name of an unknown format, or of a file that is no earlier preview."""
    if path.suffix.lower() not in _CREATOR_KEYS:
        raise InputError(f"{path}: a plot's name must end in .png, .svg or .pdf")
    check_output_file(
        path, inputs=inputs, kind="preview", is_ours=lambda p: _CREATOR.encode() in p.read_bytes()
    )


def save_plot(
    path: Path, forecast: Forecast, scores: Floats, corpora: Sequence[str], title: str
) -> None:
    from matplotlib.figure import Figure

    panels: list[Callable[[Axes], None]] = [partial(_draw_scores, scores, forecast.cut)]
    if forecast.times[-1]:
        panels.append(partial(_draw_pool, forecast))
        if forecast.repeats is not None:
            panels.append(partial(_draw_repeats, forecast))
        if len(corpora) > 1:
            panels.append(partial(_draw_shares, forecast, corpora))
    figure = Figure(figsize=(max(4.2 * len(panels), 7), 3.6), layout="constrained")
    figure.suptitle(title, parse_math=False, wrap=True)
    for draw, axes in zip(panels, figure.subplots(1, len(panels), squeeze=False)[0], strict=True):
        draw(axes)
    suffix = path.suffix.lower()
    with output_file(path) as staged:
        figure.savefig(
            staged, format=suffix[1:], dpi=120, metadata={_CREATOR_KEYS[suffix]: _CREATOR}
        )


def _draw_scores(scores: Floats, cut: int | None, axes: "Axes") -> None:
    kept, left_out, edges = histogram(scores, 50, cut)
    counts = kept + left_out
    axes.stairs(kept, edges, fill=True, label="kept" if cut else None)
    if cut:
        axes.stairs(counts, edges, baseline=kept, fill=True, label="left out")
        place, share = min(float(scores[cut:].min()), float(edges[-1])), cut / len(scores)
        axes.axvline(place, color="black", linestyle="--", label=f"the last pool: {share:.1%}")
        axes.legend(loc="upper left", fontsize="small", framealpha=1)
    if (tail := int((scores > edges[-1]).sum())) > 0:
        axes.annotate(
            f"this bar includes {tail:,}\nharder pairs, up to {scores.max():.3g}",
            xy=((edges[-2] + edges[-1]) / 2, counts[-1]),
            xytext=(0.98, 0.97),
            textcoords="axes fraction",
            horizontalalignment="right",
            verticalalignment="top",
            fontsize="small",
            bbox={"facecolor": "white", "edgecolor": "none", "pad": 1},
            arrowprops={"arrowstyle": "->", "relpos": (0.85, 0)},
        )
    # The room above the bars is for the legend and the label.
    axes.set(xlabel="difficulty", ylabel="pairs", ylim=(0, 1.4 * counts.max()))


def _draw_pool(forecast: Forecast, axes: "Axes") -> None:
    shares = forecast.pool_sizes / forecast.corpus_sizes.sum()
    axes.plot(forecast.times, forecast.competences, label="competence")
    axes.step(forecast.times, shares, where="post", linestyle="--", label="pool's share")
    axes.set(xlabel=forecast.clock, ylabel="share of the corpus", ylim=(0, 1.02))
    axes.legend()


def _draw_repeats(forecast: Forecast, axes: "Axes") -> None:
    assert forecast.repeats is not None
    axes.plot(forecast.times, forecast.repeats, label="one of the easiest pairs")
    axes.plot(forecast.times, forecast.plain_repeats, label="any pair, no curriculum")
    axes.set(xlabel=forecast.clock, ylabel="times seen")
    axes.legend()


def _draw_shares(forecast: Forecast, corpora: Sequence[str], axes: "Axes") -> None:
    areas = axes.stackplot(forecast.times, forecast.shares.T)
    axes.set(xlabel=forecast.clock, ylabel="share of the pairs drawn", ylim=(0, 1))
    for label in axes.legend(areas[:_MOST_NAMED], corpora[:_MOST_NAMED]).get_texts():
        label.set_parse_math(False)
