"""Ratios, their summaries, tables and the plot."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from statistics import geometric_mean

from benchmarks.contest import LAYOUTS, PEERS, Row

Ratio = Callable[[Row], float | None]


def over_torch(row: Row) -> float | None:
    return row["ms"]["torch"] / row["ms"]["ours"] if "torch" in row["ms"] else None


def over_best_peer(row: Row) -> float | None:
    times = [row["ms"][peer] for peer in PEERS if peer in row["ms"]]
    return min(times) / row["ms"]["ours"] if times else None


def to_floor(row: Row) -> float | None:
    return row["ms"]["ours"] / row["ms"]["floor"] if "floor" in row["ms"] else None


def table(header: Sequence[str], lines: Iterable[Sequence[object]]) -> str:
    def cell(value: object) -> str:
        if isinstance(value, float):
            return f"{value:.3g}" if value < 100 else f"{value:.0f}"
        return "-" if value is None else str(value)

    return "".join(
        f"| {' | '.join(map(cell, line))} |\n" for line in [header, ["---"] * len(header), *lines]
    )


def times_table(rows: list[Row]) -> str:
    entrants = list(dict.fromkeys(who for row in rows for who in row["ms"]))
    labels = ["name", "dtype", "layout", "pass"]
    header = [*labels, *(f"{who} ms" for who in entrants), "vs torch", "vs best peer", "over floor"]
    return table(
        header,
        (
            [
                *map(row.get, labels),
                *map(row["ms"].get, entrants),
                over_torch(row),
                over_best_peer(row),
                to_floor(row),
            ]
            for row in rows
        ),
    )


def spread(ratios: Iterable[float | None], worst: Callable[..., float] = min) -> str | None:
    """The geometric mean, with the worst case in brackets."""
    values = [ratio for ratio in ratios if ratio]
    return f"{geometric_mean(values):.2f}x ({worst(values):.2f})" if values else None


def summary_table(groups: dict[str, list[Row]]) -> str:
    columns: dict[str, tuple[str, str, Ratio]] = {
        "NCDHW forward vs best peer": ("ncdhw", "forward", over_best_peer),
        "NCDHW forward over floor": ("ncdhw", "forward", to_floor),
        "NCDHW training vs torch": ("ncdhw", "training", over_torch),
        "channels-last forward vs torch": ("channels-last", "forward", over_torch),
        "channels-last training vs torch": ("channels-last", "training", over_torch),
    }

    def cell(rows: list[Row], layout: str, name: str, ratio: Ratio) -> str | None:
        chosen = [row for row in rows if (row["layout"], row["pass"]) == (layout, name)]
        return spread(map(ratio, chosen), max if ratio is to_floor else min)

    return table(
        ["group", *columns],
        (
            [name, *(cell(rows, *c) for c in columns.values())]
            for name, rows in groups.items()
            if rows
        ),
    )


def plot(rows: list[Row], path: Path) -> None:
    from matplotlib.figure import Figure  # not needed, and not installed, for GPU runs

    names = list(dict.fromkeys(row["name"] for row in rows))
    figure = Figure(figsize=(10, 1.4 + 0.24 * len(names)), layout="constrained")
    panels = [
        ("forward", over_best_peer, "Forward, against the fastest peer"),
        ("training", over_torch, "Forward + backward, against torch eager"),
    ]
    for axes, (name, ratio, title) in zip(figure.subplots(1, 2, sharey=True), panels, strict=True):
        for layout, marker in zip(LAYOUTS, "os", strict=True):
            chosen = [row for row in rows if (row["layout"], row["pass"]) == (layout, name)]
            axes.plot(
                [ratio(row) for row in chosen],
                [names.index(row["name"]) for row in chosen],
                marker,
                label=layout,
            )
        axes.axvline(1, color="black", linewidth=1)
        axes.set(xscale="log", title=title, xlabel="times faster", ylim=(len(names), -1))
        axes.set_yticks(range(len(names)), names)
        axes.xaxis.set_major_formatter("{x:g}")
        axes.grid(alpha=0.3, which="both")
    axes.legend()
    figure.savefig(path, dpi=90)
