"""The lessons' interactive views, in a real JupyterLab and on the site, in headless Chromium.

Set COURSE_SCREENSHOTS to a folder to keep a picture of each.
"""

import io
import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import nbformat
import numpy as np
import pytest
from PIL import Image

from course_lib.images import to_pillow
from course_lib.teaching.site import build_site
from tests.helpers import tiny_lesson

pytestmark = pytest.mark.browser
ROOT = Path(__file__).parents[1]
PATIENCE = 240_000  # ms
FLAGS = ["--enable-unsafe-swiftshader", "--disable-background-networking", "--no-first-run"]


@pytest.fixture(scope="module")
def lab(tmp_path_factory, private_cache):
    """A folder that JupyterLab serves, and the address of a file in it."""
    folder, token = tmp_path_factory.mktemp("lab"), secrets.token_hex(16)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    settings = folder / "settings/@jupyterlab/notebook-extension/tracker.jupyterlab-settings"
    settings.parent.mkdir(parents=True)
    settings.write_text('{"windowingMode": "none"}')  # so that every cell is in the page
    news = settings.parents[1] / "apputils-extension/notification.jupyterlab-settings"
    news.parent.mkdir()
    news.write_text('{"fetchNews": "false"}')  # or a question covers the corner of the page
    options = [f"--port={port}", "--ip=127.0.0.1", f"--IdentityProvider.token={token}"]
    options += ["--no-browser", "--allow-root", "--expose-app-in-browser", "--LabApp.news_url=None"]
    options += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    folders = {"JUPYTERLAB_SETTINGS_DIR": "settings", "JUPYTERLAB_WORKSPACES_DIR": "workspaces"}
    env = os.environ | {key: str(folder / name) for key, name in folders.items()}
    with subprocess.Popen(
        [sys.executable, "-m", "jupyterlab", *options], cwd=folder, env=env
    ) as server:
        try:
            for _ in range(600):
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.1)
            yield (
                folder,
                lambda name: f"http://127.0.0.1:{port}/lab/tree/{name}?reset&token={token}",
            )
        finally:
            server.terminate()


@pytest.fixture
def page():
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "These tests need Chromium on the PATH."
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=FLAGS)
        page = browser.new_page(viewport={"width": 1400, "height": 1000})
        page.set_default_timeout(PATIENCE)
        yield page


@pytest.fixture
def run_lesson(lab, page):
    """Run all of a lesson at the tiny size, and give the page."""
    folder, address = lab

    def run(number):
        (path,) = (ROOT / "notebooks").glob(f"{number}_*.ipynb")
        notebook = tiny_lesson(path)
        notebook.cells = [c for c in notebook.cells if c.cell_type == "code"]
        notebook.cells.append(nbformat.v4.new_code_cell('print("The" + " end")'))
        nbformat.write(notebook, folder / path.name)
        page.goto(address(path.name))
        page.get_by_text("| Idle").wait_for()
        page.evaluate("void jupyterapp.commands.execute('notebook:run-all-cells')")
        page.get_by_text("The end").or_(page.get_by_text("Traceback")).first.wait_for()
        assert not page.get_by_text("Traceback").count()
        page.set_default_timeout(30_000)
        return page

    return run


def look(element, name=""):
    element.scroll_into_view_if_needed()
    png = element.screenshot()
    if name and (folder := os.environ.get("COURSE_SCREENSHOTS")):
        Path(folder, f"{name}.png").write_bytes(png)
    return np.asarray(Image.open(io.BytesIO(png)).convert("RGB")).astype(int)


def eventually(condition):
    for _ in range(120):
        if condition():
            return True
        time.sleep(0.25)
    return False


def has_skeleton(element):
    red, green, blue = look(element).transpose(2, 0, 1)
    return ((red > 230) & (blue < 70)).sum() > 100 and (
        (blue > 230) & (red < 70) & (green > 120)
    ).sum() > 100


def changes(element, action, name):
    before = look(element)
    action()

    def differs():
        after = look(element)
        return after.shape != before.shape or (abs(after - before).max(-1) > 60).sum() > 200

    changed = eventually(differs)
    look(element, name)
    return changed


def drag(page, element):
    box = element.bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 3
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 160, y + 20, steps=5)
    page.mouse.up()


def slider_changes_its_picture(page, label):
    view = page.locator(".widget-vbox", has=page.get_by_text(label, exact=True))
    track = view.locator(".widget-slider", has=page.get_by_text(label, exact=True)).locator(
        ".noUi-base"
    )
    return changes(view.locator("img"), lambda: track.click(position={"x": 3, "y": 2}), label)


def test_the_tour_spins_names_joints_and_takes_a_photo(run_lesson, people, tmp_path):
    page = run_lesson("00")
    view = page.locator(".js-plotly-plot").first
    assert eventually(lambda: has_skeleton(view))
    pixels, box = look(view), view.bounding_box()

    def hovering_names_a_joint():
        rows, columns = ((pixels[..., 0] > 230) & (pixels[..., 2] < 70)).nonzero()
        page.mouse.move(box["x"] + int(columns[-1]), box["y"] + int(rows[-1]) - 3, steps=3)
        return "right_" in "".join(view.locator(".hovertext").all_text_contents())

    assert eventually(hovering_names_a_joint)
    assert changes(view, lambda: drag(page, view), "orbit")

    (tmp_path / "notes.jpg").write_text("This is not a picture.")
    to_pillow(people[1].image).save(tmp_path / "me.jpg")
    panel = page.locator(".widget-vbox", has=page.locator(".widget-upload"))
    for name, result in (
        ("notes.jpg", "text=Cannot read the image"),
        ("me.jpg", ".js-plotly-plot"),
    ):
        with page.expect_file_chooser() as chooser:
            panel.locator(".widget-upload").click()
        chooser.value.set_files(tmp_path / name)
        panel.locator(result).wait_for()
    assert eventually(lambda: has_skeleton(panel.locator(".js-plotly-plot")))
    look(panel, "upload")


def test_the_camera_the_ray_and_the_clip(run_lesson):
    page = run_lesson("08")
    assert slider_changes_its_picture(page, "azimuth") and slider_changes_its_picture(page, "slide")
    clip = page.locator(".js-plotly-plot").first
    assert eventually(lambda: has_skeleton(clip))
    assert changes(clip.locator(".gl-container canvas").first, clip.get_by_text("Play").click, "")
    assert eventually(lambda: clip.get_by_text("frame 0", exact=True).count() == 0)
    look(clip, "clip")


def test_the_noise_slider_runs_the_model_again(run_lesson):
    page = run_lesson("09")
    assert slider_changes_its_picture(page, "noise")
    assert eventually(lambda: has_skeleton(page.locator(".js-plotly-plot").first))


def test_the_stacks_and_the_two_people(run_lesson):
    page = run_lesson("05")
    assert slider_changes_its_picture(page, "centre")
    view = page.locator(".widget-vbox", has=page.get_by_text("stack", exact=True))
    handle = view.locator(".noUi-handle").first
    assert changes(view.locator("img"), lambda: handle.press("ArrowLeft"), "stack")


def test_pinning_a_joint_redraws_the_later_ones(run_lesson):
    assert slider_changes_its_picture(run_lesson("06"), "down")


def test_the_sheet_over_a_clip(run_lesson):
    assert slider_changes_its_picture(run_lesson("07"), "time")


def test_the_threshold_and_suppression(run_lesson):
    page = run_lesson("10")
    assert slider_changes_its_picture(page, "least red")
    assert slider_changes_its_picture(page, "least score")


def test_the_three_maps_of_a_joint(run_lesson):
    view = run_lesson("11").locator(".widget-vbox")
    menu = view.locator("select").first
    assert changes(view.locator("img"), lambda: menu.select_option("thumb_tip"), "maps")


def test_the_spreading_signal_and_the_levels(run_lesson):
    page = run_lesson("12")
    assert slider_changes_its_picture(page, "steps")
    view = page.locator(".js-plotly-plot").first
    assert changes(view.locator(".gl-container canvas").first, view.get_by_text("Play").click, "")
    assert eventually(lambda: view.get_by_text("level 3").count() == 2)  # a tick, and the caption
    look(view, "levels")


def test_the_site_needs_no_network_and_its_skeletons_spin(page, tmp_path):
    build_site(tmp_path, live=["00"])
    assert not [path for path in tmp_path.rglob("*") if "instructor" in path.parts]
    assert not any("A good answer" in path.read_text("utf-8") for path in tmp_path.rglob("*.html"))
    outside = []
    page.route("http*://**", lambda route: (outside.append(route.request.url), route.abort()))
    page.set_default_timeout(30_000)
    for name, sign in {
        "index": "img",
        "docs/claims": "table",
        "course_lib/weights/hourglass": "table",
        "api/models": "dl.py",
        "notebooks/04_heatmaps_hourglass": "math",
        "notebooks/00_start_here": ".js-plotly-plot",
    }.items():
        page.goto((tmp_path / f"{name}.html").as_uri())
        look(view := page.locator(f"article {sign}").first)
        look(page.locator("article h1").first)
    assert eventually(lambda: has_skeleton(view)) and not outside
    assert changes(view, lambda: drag(page, view), "site")
