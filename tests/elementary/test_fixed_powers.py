"""Powers with a constant exponent, which are multiplied out."""

import numpy as np
import pytest
from differential import check
from elementary.test_elementary import edge_values
from elementary.ulp import FLOATS, error_in_ulps, target, true_value

import burnish
from burnish.library.elementary.fixed_powers import fixed_power

EXPONENTS = (-32.0, -31.5, -7.0, -2.0, -1.5, -0.5, 0.5, 1.5, 2.5, 5.0, 6.0, 12.0, 31.5, 32.0)


@pytest.mark.parametrize("fused", [True, False])
@pytest.mark.parametrize("bits", FLOATS)
def test_within_bound_and_exact_where_representable(bits, fused):
    rng, kind = np.random.default_rng(0), FLOATS[bits]
    with target(fused):
        for exponent in EXPONENTS:
            reach = (np.finfo(kind).maxexp - 1) / max(abs(exponent), 1)
            for x in (*rng.uniform(0.5, 2, 15).astype(kind), *(2 ** rng.uniform(-reach, reach, 15)).astype(kind)):
                assert error_in_ulps(fixed_power(x, exponent), true_value("pow", x, exponent)) <= 1.5, (x, exponent)
        for root in range(1, 20):
            assert fixed_power(kind(root * root), 2.5) == root**5
            assert fixed_power(kind(-root), 5.0) == -(root**5)
            assert fixed_power(kind(4.0**root), -1.5) == 8.0**-root


@pytest.mark.parametrize("bits", FLOATS)
def test_edge_values_in_vectors(bits):
    def powers(x):
        return x**4, x**5, x**-2, x**-3, x**1.5, x**2.5, x**-0.5, x**-1.5

    x = np.array(edge_values(bits) * 2)
    with np.errstate(all="ignore"):
        check(powers, (x,), exact=False)
        for found, expected in zip(burnish.jit(powers, strict=True)(x), powers(x)):
            assert (np.signbit(found) == np.signbit(expected))[expected == expected].all()


def test_only_a_small_multiple_of_a_half_is_multiplied_out():
    assert "float.elementary" not in burnish.explain(lambda x: x**6 + x**-1.5, 1.5).ir("specialized")
    assert "float.elementary" in burnish.explain(lambda x: x**1.4, 1.5).ir("specialized")
    assert "float.elementary" in burnish.explain(lambda x: x**33, 1.5).ir("specialized")


@pytest.mark.parametrize("bits", FLOATS)
def test_an_integer_exponent_that_is_not_constant(bits):
    def powers(x, k):
        return x**k

    compiled = burnish.jit(powers, strict=True)
    x = np.array([*edge_values(bits), *np.random.default_rng(0).uniform(0.3, 3, 20)], FLOATS[bits])
    with np.errstate(all="ignore"):
        check(powers, *((x, k) for k in (-40, -32, -3, -1, 0, 1, 2, 5, 32, 33, 2**62, -(2**63))), exact=False)
    for k in (-32, -7, 3, 31):
        assert max(error_in_ulps(y, true_value("pow", a, k)) for a, y in zip(x[-20:], compiled(x, k)[-20:])) < 1
    check(powers, *((x, k) for x in (0.0, -2.0, 1e200, 10.0) for k in (-2, 0, 3, 22)), exact=False)
