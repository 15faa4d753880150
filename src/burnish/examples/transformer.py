"""The forward pass of a small GPT-style transformer, in single precision: tokens in, next-token logits out."""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from burnish.bench.program import Arguments, Floats, Ints, Program, Style

VOCABULARY, CONTEXT, WIDTH, HEADS, LAYERS = 512, 256, 128, 4, 4


class Linear(NamedTuple):
    weight: Floats
    bias: Floats


class Norm(NamedTuple):
    gain: Floats
    bias: Floats


class Block(NamedTuple):
    attention_norm: Norm
    qkv: Linear
    attention_out: Linear
    mlp_norm: Norm
    expand: Linear
    contract: Linear


class Model(NamedTuple):
    token_embedding: Floats
    position_embedding: Floats
    blocks: tuple[Block, ...]
    final_norm: Norm


def linear(x: Floats, layer: Linear) -> Floats:
    return x @ layer.weight + layer.bias


def layer_norm(x: Floats, norm: Norm) -> Floats:
    mean = x.mean(axis=-1, keepdims=True)
    variance = x.var(axis=-1, keepdims=True)
    normalized: Floats = norm.gain * (x - mean) / np.sqrt(variance + 1e-5) + norm.bias
    return normalized


def gelu(x: Floats) -> Floats:
    gate: Floats = 0.5 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)))
    return x * gate


def softmax(x: Floats) -> Floats:
    weights = np.exp(x - x.max(axis=-1, keepdims=True))
    shares: Floats = weights / weights.sum(axis=-1, keepdims=True)
    return shares


def causal_attention(x: Floats, block: Block, heads: int) -> Floats:
    length, width = x.shape
    q, k, v = [
        part.reshape(length, heads, -1).transpose(1, 0, 2) for part in np.split(linear(x, block.qkv), 3, axis=-1)
    ]
    scores = q @ k.transpose(0, 2, 1) / math.sqrt(q.shape[-1])
    weights = softmax(np.where(np.tri(length, dtype=bool), scores, -np.inf))
    return linear((weights @ v).transpose(1, 0, 2).reshape(length, width), block.attention_out)


def transformer(tokens: Ints, model: Model, heads: int) -> Floats:
    x = model.token_embedding[tokens] + model.position_embedding[: len(tokens)]
    for block in model.blocks:
        x = x + causal_attention(layer_norm(x, block.attention_norm), block, heads)
        x = x + linear(gelu(linear(layer_norm(x, block.mlp_norm), block.expand)), block.contract)
    return layer_norm(x, model.final_norm) @ model.token_embedding.T


def inputs(rng: Generator, length: int) -> Arguments:
    def weights(*shape: int) -> Floats:
        return 0.05 * rng.standard_normal(shape, dtype=np.float32)

    def norm() -> Norm:
        return Norm(1 + weights(WIDTH), weights(WIDTH))

    def dense(rows: int, columns: int) -> Linear:
        return Linear(weights(rows, columns), weights(columns))

    def block() -> Block:
        attention = norm(), dense(WIDTH, 3 * WIDTH), dense(WIDTH, WIDTH)
        return Block(*attention, norm(), dense(WIDTH, 4 * WIDTH), dense(4 * WIDTH, WIDTH))

    blocks = tuple(block() for _ in range(LAYERS))
    model = Model(weights(VOCABULARY, WIDTH), weights(CONTEXT, WIDTH), blocks, norm())
    return rng.integers(0, VOCABULARY, length), model, HEADS


PROGRAM = Program(transformer, inputs, "language models", Style.ARRAY, small=8, large=CONTEXT)
