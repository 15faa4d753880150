"""Blocks of two words, enciphered with the 32 rounds of XTEA."""

import numpy as np
from numpy.random import Generator

from burnish.bench.program import Arguments, Ints, Program, Style


def tea_cipher(blocks: Ints, key: Ints) -> Ints:
    sealed = np.empty_like(blocks)
    for block in range(len(blocks)):
        left, right, total = int(blocks[block, 0]), int(blocks[block, 1]), 0
        for _ in range(32):
            left = (left + ((((right << 4) ^ (right >> 5)) + right) ^ (total + int(key[total & 3])))) & 0xFFFFFFFF
            total = (total + 0x9E3779B9) & 0xFFFFFFFF
            right = (right + ((((left << 4) ^ (left >> 5)) + left) ^ (total + int(key[total >> 11 & 3])))) & 0xFFFFFFFF
        sealed[block, 0] = left
        sealed[block, 1] = right
    return sealed


def inputs(rng: Generator, n: int) -> Arguments:
    return rng.integers(0, 2**32, (n, 2)), rng.integers(0, 2**32, 4)


PROGRAM = Program(tea_cipher, inputs, "cryptography", Style.LOOP, small=64, large=50_000, parallel=("block",))
