"""Calls to `logging` give the records that CPython gives."""

import logging

import numpy as np

import burnish

LOG = logging.getLogger("solver")


def halve(a):
    for step in range(2):
        a = a / 2
        LOG.debug("not shown")
        LOG.info("step %d: %s", step, a)
    logging.warning(f"{a[0]:.2f} is left")
    return a


def test_records_have_their_text_level_and_place(caplog):
    def records(function):
        caplog.clear()
        function(np.arange(1.0, 4.0))
        return [(r.name, r.levelno, r.getMessage(), r.pathname, r.lineno, r.funcName) for r in caplog.records]

    caplog.set_level(logging.INFO)
    expected = records(halve)
    assert len(expected) == 3 and records(burnish.njit(halve)) == expected
