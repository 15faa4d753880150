"""The example page, in headless Chromium."""

import runpy
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
from wasm.running import tool

EXAMPLE = Path(__file__).parents[2] / "examples" / "web"


@pytest.fixture(scope="module")
def browser():
    path, api = tool("chromium", "chromium-browser", "google-chrome"), pytest.importorskip("playwright.sync_api")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture(scope="module")
def example():
    return runpy.run_path(str(EXAMPLE / "reaction.py"))


@pytest.fixture(scope="module")
def address(browser, example, tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    shutil.copytree(EXAMPLE, folder, dirs_exist_ok=True)
    example["export"](folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def test_it_animates_and_answers_the_controls(browser, address):
    page, problems = browser.new_page(), []
    page.on("pageerror", lambda error: problems.append(error))
    page.goto(address)

    def picture():
        return page.evaluate("dish.toDataURL()")

    page.wait_for_function("step.textContent.length > 2")
    page.get_by_role("button", name="Pause").click()
    paused = picture(), page.text_content("#step")
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    assert (picture(), page.text_content("#step")) == paused
    page.click("#dish")
    assert picture() != paused[0]
    page.select_option("select", label="Maze")
    assert (page.text_content("#feed"), page.text_content("#step")) == ("0.0290", "0")
    seeded = picture()
    page.get_by_role("button", name="Play").click()
    page.wait_for_function("step.textContent !== '0'")
    assert picture() != seeded
    assert not problems


def test_it_computes_what_numpy_does(browser, address, example):
    page = browser.new_page(reduced_motion="reduce")
    page.goto(address)
    found = page.evaluate("""async () => {
        const { default: array, advance, drop, paint } = await import("./reaction.mjs");
        const u = array("float32", [22, 35]), v = array("float32", [22, 35]), pixels = array("uint8", [20, 33, 4]);
        u.data.fill(1);
        drop(u, v, 3, 9.5, 6);
        advance(u, v, 0.03, 0.06, 50);
        return [paint(v, pixels), [...v.data], [...pixels.data]];
    }""")
    u, v, pixels = np.ones((22, 35), "f4"), np.zeros((22, 35), "f4"), np.zeros((20, 33, 4), "u1")
    example["drop"](u, v, 3.0, 9.5, 6.0)
    example["advance"](u, v, 0.03, 0.06, 50)
    assert found == [example["paint"](v, pixels), v.ravel().tolist(), pixels.ravel().tolist()]


def test_it_says_when_the_module_is_missing(browser, address):
    page = browser.new_page()
    page.route("**/reaction.wasm", lambda route: route.fulfill(status=404))
    page.goto(address)
    page.get_by_text("did not load").wait_for()
    assert "reaction.wasm: 404" in page.text_content("#status")
