"""A loop over alike bundles of arrays is compiled once."""

import numpy as np
from differential import check

import burnish
from burnish.examples import transformer


def bundles(count, width=3):
    rng = np.random.default_rng(count)
    return tuple(tuple(rng.random(width) for _ in range(4)) for _ in range(count))


def stacked(x, layers):
    for a, b, c, d in layers:
        x = np.sqrt(x * a + b) * c
        d += x
        if x[0] > 1:
            break
    return x, a


def grows(x, layers):
    for layer in layers:
        x = x[None] + layer[0]
    return x


def test_bundles():
    uneven = (*bundles(2), *bundles(1, 1))
    for function in (stacked, grows):
        check(function, (np.ones(3), bundles(3)), (np.ones(3), uneven), (np.ones(3) * 9, bundles(3)))
    assert burnish.explain(stacked, np.ones(3), bundles(5)).ir("specialized").count("float.sqrt") == 1


def test_the_transformer_is_causal():
    tokens, model, heads = transformer.inputs(np.random.default_rng(0), 40)
    compiled = burnish.jit(transformer.transformer, strict=True)
    logits = compiled(tokens, model, heads)
    np.testing.assert_allclose(logits, transformer.transformer(tokens, model, heads), atol=1e-5)
    np.testing.assert_allclose(compiled(tokens[:25], model, heads), logits[:25], atol=1e-5)
