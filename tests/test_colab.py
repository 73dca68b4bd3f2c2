"""A stand-in for Colab: its older packages, no checkout, and the lessons' own first cell."""

import os
import shutil
import subprocess
import sysconfig
import venv
from pathlib import Path

import nbformat
import pytest

from course_lib.teaching import build, cells
from course_lib.teaching.grading.key import copy_package
from course_lib.viz.views import WIDGET_MIME
from tests.helpers import tiny_lesson

pytestmark = pytest.mark.colab
ROOT = Path(__file__).parents[1]
COLAB = ["plotly==5.24.1", "ipywidgets==7.7.1", "ipython==7.34.0", "ipykernel==6.17.1"]
UPLOAD = "def upload():\n    return {{'course.zip': open({!r}, 'rb').read()}}\n"
EXECUTE = """import nbclient, nbformat
notebook = nbformat.read("lesson.ipynb", 4)
nbformat.write(nbclient.execute(notebook), "lesson.ipynb")
"""


@pytest.fixture(scope="module")
def colab(tmp_path_factory):
    """Runs a Python that has Colab's versions of those, ours of the rest, and no course."""
    folder = tmp_path_factory.mktemp("colab")
    venv.create(folder / "venv", with_pip=True, symlinks=True)
    (packages,) = folder.glob("venv/lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    copy_package(ROOT, folder / "course" / "pose-course")
    archive = shutil.make_archive(str(folder / "course"), "zip", folder / "course")
    (packages / "google/colab").mkdir(parents=True)
    (packages / "google/colab/files.py").write_text(UPLOAD.format(archive))
    env = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}

    def run(*words, cwd=folder):
        command = [folder / "venv/bin/python", *words]
        return subprocess.check_output(command, cwd=cwd, env=env, text=True)

    run("-m", "pip", "uninstall", "--yes", "setuptools")  # a new venv's, which is too old for torch
    run("-m", "pip", "install", *COLAB)
    return run


@pytest.mark.parametrize(
    ("number", "view"), [("04", "image/png"), ("08", "Plotly.newPlot"), ("00", WIDGET_MIME)]
)
def test_a_lesson_installs_the_course_upgrades_nothing_and_runs(number, view, colab, tmp_path):
    def others():
        listed = colab("-m", "pip", "list", "--format=freeze").lower().split()
        return {line for line in listed if not line.startswith("pose")}

    (path,) = ROOT.glob(f"notebooks/{number}_*.ipynb")
    notebook, before = tiny_lesson(path), others()
    cells.sync(notebook, path.name, None, force=True)
    notebook.cells.append(
        nbformat.v4.new_code_cell("import course_lib; print(course_lib.__file__)")
    )
    nbformat.write(notebook, tmp_path / "lesson.ipynb")
    colab("-c", EXECUTE, cwd=tmp_path)
    outputs = [o for c in build.read(tmp_path / "lesson.ipynb").cells for o in c.get("outputs", [])]
    assert any(view in str(output.get("data")) for output in outputs)
    assert "site-packages" in outputs[-1].text and set(COLAB) <= before == others()
