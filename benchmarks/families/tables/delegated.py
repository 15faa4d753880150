"""What compiled code leaves to NumPy. These show the cost of the call, and of any copy on the way."""

from typing import Any

import numpy as np

from benchmarks.families.family import EVERY, FLOATS, Family
from burnish.bench.program import Kernel


def _of_vector(function: Kernel) -> Kernel:
    return lambda v: function(v)


def _of_two(function: Kernel) -> Kernel:
    return lambda v, v2: function(v, v2)


def _of_matrix(function: Kernel) -> Kernel:
    return lambda definite: function(definite)


def _of_count(function: Kernel) -> Kernel:
    return lambda n: function(n)


def _each(kernel_of: Any, module: Any, names: str, prefix: str = "") -> dict[str, Kernel]:
    return {prefix + name: kernel_of(getattr(module, name)) for name in names.split()}


# The parameters of each distribution.
_DISTRIBUTIONS = {
    "random standard_normal standard_exponential standard_cauchy": (),
    "chisquare exponential pareto poisson power rayleigh standard_gamma standard_t weibull zipf": (3.0,),
    "geometric logseries": (0.3,),
    "beta f gamma gumbel laplace logistic lognormal noncentral_chisquare normal uniform vonmises wald": (2.0, 3.0),
    "binomial negative_binomial": (10, 0.3),
    "hypergeometric noncentral_f triangular": (3, 4, 5),
    "choice": (10,),
    "dirichlet": ((1.0, 2.0),),
    "multinomial": (10, (0.3, 0.7)),
    "multivariate_normal": ((0.0, 0.0), ((1.0, 0.0), (0.0, 1.0))),
}


def _generator_draw(name: str, parameters: tuple[Any, ...]) -> Kernel:
    return lambda rng, n: getattr(rng, name)(*parameters, size=n)


def _global_draw(name: str, parameters: tuple[Any, ...]) -> Kernel:
    return lambda n: getattr(np.random, name)(*parameters, size=n)


def _draws(kernel_of: Any, prefix: str) -> dict[str, Kernel]:
    return {prefix + name: kernel_of(name, given) for names, given in _DISTRIBUTIONS.items() for name in names.split()}


FAMILIES = (
    Family(
        "sorting",
        {
            "sort": lambda v: np.sort(v),
            "sort in place": lambda v: v.copy().sort(),
            "argsort": lambda v: v.argsort(),
        },
        EVERY,
        largest=100_000,
    ),
    Family(
        "order",
        _each(_of_vector, np, "median nanmedian sort_complex unique unique_all unique_counts unique_inverse")
        | _each(_of_two, np, "isin intersect1d union1d setdiff1d setxor1d")
        | {
            "sort rows": lambda m: np.sort(m),
            "argsort columns": lambda m: np.argsort(m, axis=0),
            "lexsort": lambda v, labels: np.lexsort((v, labels)),
            "partition": lambda v: np.partition(v, 3),
            "partition in place": lambda v: v.copy().partition(3),
            "argpartition": lambda v: v.argpartition(3),
            "unique_values": lambda labels: np.unique_values(labels).sum(),
            "unique labels": lambda indices: np.unique(indices, return_inverse=True, return_counts=True),
            "isin labels": lambda indices, starts: np.isin(indices, starts),
            "isin few": lambda v, few: np.isin(v, few),
            "argsort labels": lambda labels: np.argsort(labels, kind="stable"),
            "percentile": lambda v: np.percentile(v, 30),
            "quantile": lambda v: np.quantile(v, 0.3),
            "nanpercentile": lambda v: np.nanpercentile(v, 30),
            "nanquantile": lambda v: np.nanquantile(v, 0.3),
        },
        largest=100_000,
    ),
    Family(
        "long-tail",
        _each(_of_vector, np, "i0 unwrap histogram_bin_edges polyder polyint")
        | _each(_of_two, np, "histogram2d polyadd polysub")
        | _each(_of_count, np, "bartlett blackman")
        | _each(_of_vector, np.emath, "sqrt log log2 log10 arccos arcsin arctanh", "emath.")
        | {
            "kaiser": lambda n: np.kaiser(n, 5.0),
            "geomspace": lambda n: np.geomspace(1, 10, n),
            "histogramdd": lambda points: np.histogramdd(points),
            "packbits": lambda mask: np.packbits(mask),
            "unpackbits": lambda mask: np.unpackbits(mask.view(np.uint8)),
            "vander": lambda row: np.vander(row),
            "poly": lambda few: np.poly(few),
            "roots": lambda few: np.roots(few),
            "polymul": lambda v, few: np.polymul(v, few),
            "polydiv": lambda row, few: np.polydiv(row, few[:1]),
            "polyfit": lambda v, v2: np.polyfit(v, v2, 2),
        },
        largest=100_000,
    ),
    Family(
        "transforms",
        _each(_of_vector, np.fft, "fft ifft rfft irfft hfft ihfft fftshift ifftshift")
        | _each(_of_matrix, np.fft, "fft2 ifft2 rfft2 irfft2 fftn ifftn rfftn irfftn")
        | _each(_of_count, np.fft, "fftfreq rfftfreq")
        | {"fft axis=0": lambda m: np.fft.fft(m, axis=0)},
    ),
    Family(
        "linalg",
        _each(_of_matrix, np.linalg, "cholesky cond det slogdet eig eigh eigvals eigvalsh inv pinv qr svd svdvals")
        | _each(_of_matrix, np.linalg, "matrix_norm matrix_rank")
        | {
            "solve": lambda definite, row: np.linalg.solve(definite, row),
            "lstsq": lambda m, row: np.linalg.lstsq(m, row),
            "matrix_power": lambda m: np.linalg.matrix_power(m, 3),
            "multi_dot": lambda m, m2, row: np.linalg.multi_dot((m, m2, row)),
            "tensorinv": lambda definite: np.linalg.tensorinv(definite, 1),
            "tensorsolve": lambda definite, row: np.linalg.tensorsolve(definite, row),
            "stacked det": lambda stack: np.linalg.det(stack),
        },
        FLOATS,
        largest=10_000,
    ),
    Family(
        "draws",
        _draws(_generator_draw, "rng.")
        | _draws(_global_draw, "random.")
        | {
            "rng.integers": lambda rng, n: rng.integers(0, 10, n),
            "rng.permutation": lambda rng, n: rng.permutation(n),
            "rng.permuted": lambda rng, v: rng.permuted(v),
            "rng.shuffle": lambda rng, v: rng.shuffle(v),
            "random.rand": lambda n: np.random.rand(n),
            "random.randn": lambda n: np.random.randn(n),
            "random.randint": lambda n: np.random.randint(0, 10, n),
            "random.random_sample": lambda n: np.random.random_sample(n),
            "random.permutation": lambda n: np.random.permutation(n),
            "random.shuffle": lambda v: np.random.shuffle(v),
        },
        largest=100_000,
    ),
)
