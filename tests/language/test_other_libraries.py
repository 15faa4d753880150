"""Compiled functions in the hands of xarray and SciPy, and on arrays that are mapped from files."""

import numpy as np
import pytest
from differential import check, refused

import burnish


@burnish.njit
def running_total(values):
    out = np.empty_like(values)
    total = 0.0
    for i in range(len(values)):
        total += values[i]
        out[i] = total
    return out


def test_xarray():
    xr = pytest.importorskip("xarray")
    pytest.importorskip("dask")
    data = xr.DataArray(np.arange(24.0).reshape(6, 4), dims=("time", "place"))
    along_time = {"input_core_dims": [["time"]], "output_core_dims": [["time"]], "vectorize": True}
    for given in (data, data.chunk(place=2)):
        result = xr.apply_ufunc(running_total, given, dask="parallelized", output_dtypes=[float], **along_time)
        xr.testing.assert_equal(result.compute().T, data.cumsum("time"))
    xr.testing.assert_equal(xr.apply_ufunc(burnish.vectorize(lambda x, y: x * y + 1), data, data), data * data + 1)


def test_a_callback_of_solve_ivp():
    integrate = pytest.importorskip("scipy.integrate")

    def slope(t, y, damping):
        return np.array([y[1], damping * (1 - y[0] * y[0]) * y[1] - y[0]])

    def crossing(t, y, damping):
        return y[0]

    crossing.terminal = True
    for method in ("RK45", "LSODA"):
        want, got = (
            integrate.solve_ivp(wrap(slope), (0, 9), [2.0, 0.0], method, args=(1.5,), events=wrap(crossing))
            for wrap in (lambda function: function, burnish.njit)
        )
        assert got.status == want.status == 1 and np.array_equal(got.y, want.y)


def test_a_callback_of_minimize():
    optimize = pytest.importorskip("scipy.optimize")

    def loss(x):
        gap = x[1] - x[0] * x[0]
        return 100 * gap * gap + (1 - x[0]) * (1 - x[0]), np.array([-400 * x[0] * gap - 2 * (1 - x[0]), 200 * gap])

    for method in ("BFGS", "L-BFGS-B"):
        want, got = (optimize.minimize(each, [-1, 1], jac=True, method=method) for each in (loss, burnish.njit(loss)))
        assert got.success and got.nfev == want.nfev and np.array_equal(got.x, want.x)


@pytest.fixture
def mapped(tmp_path):
    np.save(tmp_path / "table.npy", np.arange(12.0).reshape(3, 4))
    return np.load(tmp_path / "table.npy", mmap_mode="r+")


@pytest.mark.parametrize("backend", ["native", "tape"])
def test_a_mapped_array_is_read_and_written(backend, mapped):
    def update(a):
        a[0] += a[1]
        return a, a[1:, ::2], a * 2, a.sum(), np.sort(a[2] * -1.0) + np.sort(a)[0]

    compiled = burnish.jit(update, strict=True, backend=backend)
    plain = np.array(mapped)
    whole, view, doubled, total, ordered = compiled(mapped)
    want = update(plain)
    assert whole is mapped and type(view) is np.memmap and view.filename == mapped.filename
    assert (type(doubled), type(total)) == (np.ndarray, np.float64)
    assert all(map(np.array_equal, (whole, view, doubled, total, ordered), want))
    view[0, 0] = plain[1, 0] = 99
    view.flush()
    assert np.array_equal(np.load(mapped.filename), plain)
    assert type(compiled(plain)[1]) is np.ndarray and type(compiled(mapped[:, ::-1])[1]) is np.memmap


def views_and_copies(a, k):
    row, plain = a[1], np.asarray(a)
    views = a.T, a[k:], a[:0], a[[0]], row, np.flip(a), a.reshape(-1), *np.split(a, 3), plain, plain[1:], np.array(a)
    copies = a.copy(), a.copy()[1:], row.copy(), a[[0]].copy(), np.copy(a), np.zeros_like(a), a.astype(int), np.sort(a)
    return views, copies, a + 1, a.sum(0), a.argmax(0), np.take(plain, [0]), np.cumsum(a), np.asanyarray(a)


def through_loops(a, k):
    out, last, state = np.empty_like(a), None, a.copy()
    for last, row in zip(a, out):
        row[:] = last
    for _ in range(k):
        state = state * 0.5
    out += 1
    return out, last, state, np.add(a, 1, out=np.ones_like(a)), np.array(list(a)), np.vstack((a, out))


@pytest.mark.parametrize("function", [views_and_copies, through_loops])
def test_what_is_made_from_a_mapped_array_has_numpys_class(function, mapped):
    check(function, lambda: (mapped, 1), lambda: (mapped, 0), lambda: (mapped, 3), lambda: (mapped.copy(), 1))


def test_a_class_that_cannot_be_told_is_refused_only_in_a_result(mapped):
    refused(lambda a: np.diag(a), mapped, match="whether this array is a `np.memmap`")
    check(lambda a: np.diag(a) + 1, lambda: (mapped,))


def test_a_file_that_is_mapped_for_reading_is_not_written(mapped):
    only_read = np.load(mapped.filename, mmap_mode="r")
    assert burnish.njit(lambda: only_read[2, 3])() == 11
    with pytest.raises(ValueError, match="read-only"):
        burnish.njit(lambda a: a.fill(0))(only_read)


@pytest.mark.parametrize(
    "function",
    [
        lambda a: a.flush(),
        lambda a: isinstance(a, np.memmap),
        lambda a: type(a) is np.ndarray,
        lambda a: hasattr(a, "filename"),
    ],
)
def test_what_could_tell_a_mapped_array_from_a_plain_one_is_refused(function, mapped):
    refused(function, mapped, match="beside a `np.memmap`")
