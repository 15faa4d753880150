import numpy as np
from optimizer.evidence import Example, ops

from burnish.dialects import host
from burnish.dialects.products import Product

GRID = np.arange(160.0 * 160).reshape(160, 160) % 7


def product(a):
    return a @ a


def matvec(a):
    return a @ a[0]


EXAMPLES = {
    "block-products": Example((product, GRID), (matvec, GRID), lambda report: len(ops(report, "fused", Product))),
    "blas": Example((product, GRID + 0j), (product, GRID), lambda report: len(ops(report, "lowered", host.HostCall))),
}
