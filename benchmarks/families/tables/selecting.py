"""Indexing by arrays and masks, counting, searching and sampled data."""

from typing import Any

import numpy as np

from benchmarks.families.family import EVERY, FLOATS, REALS, WIDTHS, Family


def _store(target: Any, key: Any, value: Any) -> None:
    target[key] = value


FAMILIES = (
    Family(
        "indexing",
        {
            "gather": lambda v, indices: v[indices],
            "gather rows": lambda m, rows: m[rows],
            "gather columns": lambda m, rows: m[:, rows],
            "take": lambda v, indices: v.take(indices),
            "take columns": lambda m, rows: m.take(rows, axis=1),
            "scatter": lambda v, indices, v2: _store(v, indices, v2),
            "scatter rows": lambda m, rows, m2: _store(m, rows, m2),
            "mask": lambda v, mask: v[mask],
            "rare mask": lambda v, rare: v[rare],
            "mask matrix": lambda m, mask_m: m[mask_m],
            "mask store": lambda v, mask, few: _store(v, mask, few[0]),
            "where": lambda mask, v, v2: np.where(mask, v, v2),
            "slice store": lambda v, v2: _store(v, slice(1, None), v2[:-1]),
            "shift": lambda v: _store(v, slice(1, None), v[:-1]),
        },
        WIDTHS,
    ),
    Family(
        "more-indexing",
        {
            "gather ix_": lambda m, rows: m[np.ix_(rows, rows)],
            "gather pairs": lambda m, columns, columns2: m[columns, columns2],
            "gather from a table": lambda v, labels: v[labels],
            "gather points": lambda points, indices: points[indices[: len(points)] // 4],
            "mask points": lambda points, mask: points[mask[: len(points)]],
            "take wrap": lambda v, indices: v.take(indices, mode="wrap"),
            "take_along_axis": lambda m, columns: np.take_along_axis(m, columns, 1),
            "put_along_axis": lambda m, columns, m2: np.put_along_axis(m, columns, m2, 1),
            "put": lambda v, indices, v2: v.put(indices, v2),
            "putmask": lambda v, mask, v2: np.putmask(v, mask, v2),
            "place": lambda v, mask, few: np.place(v, mask, few),
            "compress": lambda v, mask: v.compress(mask),
            "extract": lambda v, mask: np.extract(mask, v),
            "choose": lambda mask, v, v2: np.choose(mask, (v, v2)),
            "select": lambda mask, mask2, v, v2: np.select([mask, mask2], [v, v2]),
            "piecewise": lambda v, mask: np.piecewise(v, [mask], [lambda each: -each, 1.0]),
            "unravel_index": lambda indices, side: np.unravel_index(indices, (side + 1, side + 1)),
            "ravel_multi_index": lambda labels, labels2: np.ravel_multi_index((labels, labels2), (10, 10)),
            "nonzero rare": lambda rare: np.nonzero(rare),
        },
    ),
    Family(
        "nonzero",
        {
            "nonzero": lambda v: v.nonzero(),
            "flatnonzero": lambda m: np.flatnonzero(m),
            "argwhere": lambda m: np.argwhere(m),
        },
        "float64 int32 bool",
    ),
    Family(
        "searching",
        {
            "searchsorted": lambda rising, v: np.searchsorted(rising[::10], v),
            "searchsorted few": lambda rising, few: rising.searchsorted(few),
            "searchsorted rising": lambda rising, rising2: np.searchsorted(rising, rising2),
            "digitize": lambda v, few: np.digitize(v, np.sort(few)),
            "histogram": lambda v: np.histogram(v, 50),
            "histogram edges": lambda v: np.histogram(v, np.linspace(0, 1, 50) * v[:10].max()),
            "histogram weights": lambda v, v2: np.histogram(v, 50, weights=v2),
        },
        REALS,
    ),
    Family(
        "counting",
        {
            "bincount": lambda indices: np.bincount(indices),
            "bincount labels": lambda labels: np.bincount(labels),
            "bincount weights": lambda labels, v: np.bincount(labels, v),
        },
    ),
    Family("differences", {"diff": lambda v: np.diff(v), "diff axis=0": lambda m: np.diff(m, axis=0)}, EVERY),
    Family(
        "signals",
        {
            "interp": lambda v, row: np.interp(v, np.linspace(0, 1, len(row)), row),
            "interp uneven": lambda v, rising, v2: np.interp(v, rising[::10], v2[::10]),
            "interp rising": lambda rising, rising2, v: np.interp(rising, rising2, v),
            "ediff1d": lambda v: np.ediff1d(v),
            "gradient": lambda m: np.gradient(m),
            "trapezoid": lambda v, rising: np.trapezoid(v, rising),
        },
        FLOATS,
    ),
    Family(
        "convolutions",
        {
            "convolve": lambda v, few: np.convolve(v, few, "same"),
            "convolve long": lambda v, v2: np.convolve(v, v2[:200]),
            "correlate": lambda v, v2: np.correlate(v, v2[:30]),
            "polyval": lambda v, few: np.polyval(few, v),
        },
        f"{FLOATS} int64 complex128",
    ),
)
