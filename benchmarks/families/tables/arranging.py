"""Indexing, creation, joining, counting and the calls into NumPy."""

from typing import Any

import numpy as np

from benchmarks.families.family import Family


def _store(target: Any, key: Any, value: Any) -> None:
    target[key] = value


FAMILIES = (
    Family(
        "indexing",
        {
            "gather": lambda v, indices: v[indices],
            "gather rows": lambda m, rows: m[rows],
            "gather columns": lambda m, rows: m[:, rows],
            "gather ix_": lambda m, rows: m[np.ix_(rows, rows)],
            "take": lambda v, indices: v.take(indices),
            "take columns": lambda m, rows: m.take(rows, axis=1),
            "scatter": lambda v, indices, v2: _store(v, indices, v2),
            "scatter rows": lambda m, rows, m2: _store(m, rows, m2),
            "put": lambda v, indices, v2: v.put(indices, v2),
            "mask": lambda v, mask: v[mask],
            "mask matrix": lambda m, mask_m: m[mask_m],
            "mask store": lambda v, mask, x: _store(v, mask, x),
            "putmask": lambda v, mask, v2: np.putmask(v, mask, v2),
            "nonzero": lambda mask: np.nonzero(mask),
            "argwhere": lambda mask_m: np.argwhere(mask_m),
            "count_nonzero": lambda mask: np.count_nonzero(mask),
            "where": lambda mask, v, v2: np.where(mask, v, v2),
            "choose": lambda mask, v, v2: np.choose(mask, (v, v2)),
            "clip": lambda v: np.clip(v, 0.3, 0.6),
            "slice store": lambda v, v2: _store(v, slice(1, None), v2[:-1]),
            "shift": lambda v: _store(v, slice(1, None), v[:-1]),
            "unravel_index": lambda indices, side: np.unravel_index(indices, (side + 1, side + 1)),
        },
    ),
    Family(
        "creation",
        {
            "zeros": lambda n: np.zeros(n),
            "full": lambda n, x: np.full(n, x),
            "arange": lambda n: np.arange(n),
            "linspace": lambda n: np.linspace(0, 1, n),
            "eye": lambda side: np.eye(side),
            "diag": lambda row: np.diag(row),
            "triu": lambda m: np.triu(m),
            "triu_indices": lambda side: np.triu_indices(side),
            "meshgrid": lambda row: np.meshgrid(row, row),
            "mgrid": lambda side: np.mgrid[:side, :side],
            "copy": lambda v: v.copy(),
            "transposed copy": lambda m: m.T.copy(),
            "astype": lambda v: v.astype(np.float32),
            "round": lambda v: v.round(2),
        },
    ),
    Family(
        "joining",
        {
            "concatenate": lambda v, v2: np.concatenate((v, v2)),
            "hstack": lambda m, m2: np.hstack((m, m2)),
            "column_stack": lambda v, v2: np.column_stack((v, v2)),
            "repeat": lambda v: np.repeat(v, 3),
            "repeat by counts": lambda v, indices: np.repeat(v, indices % 3),
            "tile": lambda v: np.tile(v, 3),
            "roll": lambda m, k: np.roll(m, k, 1),
            "diff": lambda v: np.diff(v),
            "pad": lambda m: np.pad(m, 2),
            "pad reflect": lambda m: np.pad(m, 2, "reflect"),
            "delete": lambda v, k: np.delete(v, k),
            "insert": lambda v, k, x: np.insert(v, k, x),
        },
    ),
    Family(
        "counting",
        {
            "bincount": lambda indices: np.bincount(indices),
            "histogram": lambda v: np.histogram(v, 50),
            "histogram edges": lambda v: np.histogram(v, np.linspace(0, 1, 50)),
            "searchsorted": lambda starts, indices: np.searchsorted(starts, indices),
            "searchsorted rising": lambda starts, n: np.searchsorted(starts, np.arange(n)),
            "digitize": lambda v: np.digitize(v, [0.2, 0.4, 0.6]),
            "interp": lambda v, row: np.interp(v, np.linspace(0, 1, len(row)), row),
            "interp rising": lambda n, v: np.interp(np.linspace(0, 1, n), np.linspace(-1, 2, n), v),
            "convolve": lambda v, v2: np.convolve(v, v2[:5], "same"),
            "convolve long": lambda v, v2: np.convolve(v, v2[:200]),
            "gradient": lambda m: np.gradient(m),
            "polyval": lambda v, v2: np.polyval(v2[:6], v),
        },
    ),
    Family(
        "delegated",
        {
            "sort": lambda v: np.sort(v),
            "sort in place": lambda v: v.copy().sort(),
            "argsort": lambda v: v.argsort(),
            "unique": lambda indices: np.unique(indices, return_counts=True),
            "median": lambda v: np.median(v),
            "fft": lambda v: np.fft.fft(v),
            "fft axis=0": lambda m: np.fft.fft(m, axis=0),
            "fft2": lambda m: np.fft.fft2(m),
            "solve": lambda m, row: np.linalg.solve(m, row),
            "det": lambda stack: np.linalg.det(stack),
            "eigh": lambda stack: np.linalg.eigh(stack),
        },
    ),
)
