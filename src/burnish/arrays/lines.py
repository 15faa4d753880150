"""Copy just the rows and columns that a statement broadcasts, so that it can overwrite the rest in place.

`a[:] = np.minimum(a, a[:, k, None] + a[k])` and `a -= a[0]` then need two lines or one, and no whole temporary.
"""

from __future__ import annotations

from collections.abc import Sequence

from burnish.arrays.building import Indexer
from burnish.dialects import arrays
from burnish.dialects.buffers import DENSE, BufferType
from burnish.ir import Op
from burnish.passes.prover import Prover


def _axes_of(load: Op, nest: arrays.Nest, prover: Prover) -> list[int] | None:
    """Those that its subscripts follow, outermost first, if it is a plain view that it reads."""
    atoms = {atom for each in load.operands[1:] for atom in prover.affine(each).terms if nest.defines(atom)}
    if load.parent is not nest.body or not atoms <= set(nest.body.arguments):
        return None
    return [axis for axis in nest.order if nest.body.arguments[axis] in atoms]


def is_broadcast_line(load: Op, nest: arrays.Nest, prover: Prover) -> bool:
    axes = _axes_of(load, nest, prover)
    return axes is not None and any(prover.interval(nest.box[axis])[1] > 1 for axis in nest.order if axis not in axes)


def save_lines(loads: Sequence[Op], nest: arrays.Nest, prover: Prover) -> None:
    found = {load: _axes_of(load, nest, prover) or [] for load in loads}
    # A line that goes with the rows comes last, so that it can be copied a slab at a time.
    for load in sorted(loads, key=lambda load: nest.order[0] in found[load]):
        axes, build = found[load], Indexer.before_op(nest)
        order = tuple(range(len(axes)))
        line = arrays.Map(
            [nest.box[axis] for axis in axes], order, types=[BufferType(load.result.type, 1, order, DENSE)]
        )
        own, indices = [nest.body.arguments[axis] for axis in axes], dict.fromkeys(nest.body.arguments, build.index(0))
        arguments, body = build.nest(line)
        body.hand_on(body.copy_slice(load.results, nest.body, indices | dict(zip(own, arguments))))
        load.replace_with([Indexer.before_op(load).load(line.result, own)])
