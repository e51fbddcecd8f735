"""Ratios, their summaries, and tables."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain, product
from statistics import geometric_mean

from benchmarks.contest import HUGE, LAYOUTS, PEERS, Row

Ratio = Callable[[Row], float | None]


def median(row: Row, *names: str) -> float | None:
    """The median time of the fastest of these contestants, under its better allocator."""
    times = (row["ms"].get(who + mark) for who in names for mark in ("", HUGE))
    return min((quartiles[1] for quartiles in times if quartiles), default=None)


def _ratio(above: float | None, below: float | None) -> float | None:
    return above / below if above and below else None


def over_torch(row: Row) -> float | None:
    return _ratio(median(row, "torch"), median(row, "ours"))


def over_default_torch(row: Row) -> float | None:
    return _ratio(row["ms"].get("torch", [0, 0])[1], row["ms"]["ours"][1])


def enabled_over_torch(row: Row) -> float | None:
    return _ratio(median(row, "torch"), median(row, "enabled"))


def over_earlier(row: Row) -> float | None:
    return _ratio(median(row, "earlier"), median(row, "ours"))


def over_best_peer(row: Row) -> float | None:
    return _ratio(median(row, *PEERS), median(row, "ours"))


def to_floor(row: Row) -> float | None:
    return _ratio(median(row, "ours"), median(row, "floor"))


RATIOS: dict[str, Ratio] = {
    "vs best peer": over_best_peer,
    "vs torch": over_torch,
    "vs torch's default allocator": over_default_torch,
    "enable() vs torch": enabled_over_torch,
    "vs earlier": over_earlier,
    "over floor": to_floor,
}


def table(header: Sequence[str], lines: Iterable[Sequence[object]]) -> str:
    def cell(value: object) -> str:
        if isinstance(value, float):
            return f"{value:.3g}" if value < 100 else f"{value:.0f}"
        return "-" if value is None else str(value)

    return "".join(
        f"| {' | '.join(map(cell, line))} |\n" for line in [header, ["---"] * len(header), *lines]
    )


def with_spread(row: Row, who: str) -> str | None:
    """The median, and half the interquartile range of the turns as a share of it."""
    times = [row["ms"][name] for name in (who, who + HUGE) if name in row["ms"]]
    if not times:
        return "failed" if who in row.get("failed", ()) else None
    low, middle, high = min(times, key=lambda quartiles: quartiles[1])
    return f"{middle:.4g} ±{(high - low) / 2 / middle:.0%}"


def times_table(rows: list[Row]) -> str:
    names = list(dict.fromkeys(who.removesuffix(HUGE) for row in rows for who in row["ms"]))
    labels = ["name", "dtype", "layout", "pass"]
    lines = (
        [*map(row.get, labels), *(with_spread(row, who) for who in names), over_best_peer(row)]
        for row in rows
    )
    return table([*labels, *(f"{who}, ms" for who in names), "vs best peer"], lines)


def failures_table(rows: list[Row]) -> str:
    lines = [
        [row["name"], row["layout"], row["pass"], who, reason]
        for row in rows
        for who, reason in row.get("failed", {}).items()
    ]
    return table(["name", "layout", "pass", "peer that failed", "why"], lines) if lines else ""


def lost_routes(rows: list[Row]) -> str:
    """Within 5% is noise."""
    lost = [
        f"- {row['name']}, {row['dtype']}, {row['layout']}, {row['pass']}: {ratio:.2f}x\n"
        for row in rows
        if (ratio := enabled_over_torch(row)) and ratio < 0.95
    ]
    return f"Routes that lost to torch: {len(lost) or 'none'}\n{''.join(lost)}\n"


def spread(ratios: Iterable[float | None], worst: Callable[..., float] = min) -> str | None:
    """The geometric mean, with the worst case in brackets."""
    values = [ratio for ratio in ratios if ratio]
    return f"{geometric_mean(values):.2f}x ({worst(values):.2f})" if values else None


def summary_table(groups: dict[str, list[Row]]) -> str:
    ratios = {
        name: ratio for name, ratio in RATIOS.items() if any(map(ratio, chain(*groups.values())))
    }
    lines = []
    for group, layout, name in product(groups, [*LAYOUTS, "fortran"], ("forward", "training")):
        rows = [row for row in groups[group] if (row["layout"], row["pass"]) == (layout, name)]
        cells = (spread(map(r, rows), max if r is to_floor else min) for r in ratios.values())
        lines += [[group, layout, name, *cells]] if rows else []
    return table(["group", "layout", "pass", *ratios], lines)
