"""The HTML page, as a browser lays it out."""

import html
import json
import os
import re
import shutil
import subprocess
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from explain.programs import HEAT, HOSTILE, MARKUP
from typer.testing import CliRunner

import burnish
from burnish.cli import app

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
PROBE = Path(__file__).parent / "files" / "probe.html"
FLAGS = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
FLAGS += " --disable-component-update --disable-sync --allow-file-access-from-files --dump-dom"
CALLS = """
@burnish.jit
def scans(x):
    first = np.cumsum(x)
    second = np.cumsum(x + first[-1])
    third = np.cumsum(x + second[-1])
    return third * 2

burnish.jit(hostile)(np.ones(9), "<i>")
scans(np.ones(1024))
"""

in_browser = pytest.mark.skipif(not CHROMIUM, reason="there is no `chromium` on the PATH to test the HTML page in")


def doubled(x):
    return x * 2


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    (folder / "job.py").write_text(HEAT + HOSTILE + CALLS, encoding="utf-8")
    outcome = CliRunner().invoke(app, ["explain", str(folder / "job.py"), "--html", str(folder / "page.html")])
    assert outcome.exit_code == 0, outcome.output
    return folder / "page.html"


@pytest.fixture(scope="module")
def seen(page):
    """What `probe.html` finds in the page, and in a notebook that shows a report."""
    cell = burnish.explain(doubled, np.ones(9))._repr_html_()
    page.with_name("notebook.html").write_text(f"<!doctype html><meta charset=utf-8><h1>Notes</h1>{cell}", "utf-8")
    probe = Path(shutil.copy(PROBE, page.parent))
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    command = [CHROMIUM, *FLAGS.split(), *as_root, f"--user-data-dir={page.parent / 'profile'}", probe.as_uri()]
    dom = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=True).stdout
    return json.loads(html.unescape(re.search("<output>(.*)</output>", dom, re.DOTALL)[1]))


def test_the_page_refers_to_nothing_outside_it(page):
    text = page.read_text(encoding="utf-8")
    assert not re.search(r"<(script|link|img|iframe)|url\(|@import|href=\"[^#]", text)
    assert not set(text) & set("\x1b\x07\u202e")


def test_a_report_has_a_page_and_a_notebook_view():
    report = burnish.explain(doubled, np.ones(9))
    assert report.html().lstrip().startswith("<!doctype html>")
    assert html.escape(report.ir("fused").splitlines()[-2]) in report._repr_html_()
    assert "return x * 2\n" in str(report)


@in_browser
def test_each_line_shows_what_happened_on_it(seen):
    assert [report["name"] for report in seen["reports"]] == seen["linked"] == ["heat", "scale", "hostile", "scans"]
    lines = {line["code"].strip(): line for line in seen["reports"][0]["lines"]}
    assert "inlined" in lines["u[1:-1] += rate * laplacian(u)"]["tags"]
    assert "unrolled" in lines["for _ in range(steps):"]["tags"]
    assert any("not fused: " in remark for line in seen["reports"][3]["lines"] for remark in line["remarks"])


@in_browser
def test_markup_in_the_source_is_shown_as_text(seen):
    hostile = seen["reports"][2]
    assert MARKUP + r" \x1b[31m" in hostile["lines"][1]["code"]
    assert "<b>[/x]" in hostile["lines"][1]["remarks"][0]
    assert "<script>" in "".join(box["text"] for box in hostile["blocks"])
    assert (seen["title"], seen["foreign"]) == ("job.py · burnish", 0)


@in_browser
def test_arrays_that_share_a_slot_are_drawn_in_one_row_and_apart(seen):
    bars = {bar["text"]: bar for bar in seen["reports"][3]["bars"]}
    rows = {}
    for bar in bars.values():
        assert bar["right"] - bar["left"] > 20
        rows.setdefault(bar["top"], []).append(bar)
    assert max(map(len, rows.values())) > 1
    assert all(a["right"] <= b["left"] for row in rows.values() for a, b in pairwise(row))
    assert bars["first 8.0 KiB"]["left"] < bars["third 8.0 KiB"]["left"] < bars["third * 2 8.0 KiB"]["left"]


@in_browser
def test_the_control_flow_graph_holds_its_text(seen):
    heat = seen["reports"][0]
    assert ["for _ in range(steps):" in box["text"] for box in heat["blocks"]] == [False, True, False, False]
    assert (heat["edges"], heat["backEdges"]) == (4, 1)
    for report in seen["reports"]:
        assert all(box["fits"] for box in report["blocks"])
        assert all(a["bottom"] < b["top"] for a, b in pairwise(report["blocks"]))


@in_browser
def test_a_click_opens_each_stage(seen):
    stages = seen["reports"][0]["stages"]
    assert [stage["name"] for stage in stages] == [*burnish.explain(doubled, 1).stages, "assembly"]
    assert all(stage["opened"] > stage["closed"] + 100 for stage in stages)


@in_browser
def test_the_page_fits_a_narrow_window_and_keeps_its_styles_to_itself_in_a_notebook(seen):
    assert seen["overflow"] == [0, 0]
    assert seen["notebook"] == {"ownHeading": "32px", "reportHeading": "24px", "isFolded": True}
