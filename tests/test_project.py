"""The parts of the repository that must agree with each other."""

import ast
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import course
from course_lib import weights
from course_lib.experiments.shipping import card_page

ROOT = Path(__file__).parents[1]
LAYERS = [
    "analysis",
    "studio",
    "datasets",
    "models",
    "weights",
    "training",
    "inference",
    "experiments",
]
LAYERS += ["viz", "teaching", "cli", "__main__"]


def test_imports_only_point_down_the_layers():
    def rank(name):
        return LAYERS.index(name) if name in LAYERS else -1

    for path in (ROOT / "course_lib").rglob("*.py"):
        own = rank(path.relative_to(ROOT / "course_lib").parts[0].removesuffix(".py"))
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("course_lib"):
                names = node.module.split(".")[1:2] or [alias.name for alias in node.names]
                assert max(map(rank, names)) <= own, f"{path} imports {node.module}"


def test_training_imports_without_jupyter_or_plotly():
    code = "import sys; sys.modules.update(plotly=None, IPython=None, ipywidgets=None, av=None)\n"
    code += "sys.modules.update(pooch=None, pillow_heif=None, cdflib=None, nbformat=None)\n"
    subprocess.run(
        [
            sys.executable,
            "-c",
            code + "from course_lib.experiments import hand_trainer, lifter_trainer, reproduce",
        ],
        check=True,
    )


def test_conda_and_pip_ask_for_the_same_packages():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = [r for group in project["optional-dependencies"].values() for r in group if ">=" in r]
    conda = set(re.findall(r"- (\S+>=\S+)", (ROOT / "environment.yml").read_text()))
    renamed = {
        r.replace("pytorch", "torch").replace("matplotlib-base", "matplotlib") for r in conda
    }
    assert renamed == {*project["dependencies"], *extras, "python" + project["requires-python"]}


@pytest.mark.parametrize("name", weights.shipped_names())
def test_published_figures_come_from_the_card(name):
    assert (weights.SHIPPED / f"{name}.md").read_text(encoding="utf-8") == card_page(name)
    scores = weights.read(name).card.scores
    headlines = ["lsp test PCK@0.2 (12 joints)", "lsp test PCP strict (8 limbs)"]
    headlines += ["mocap test MPJPE", "mocap test PA-MPJPE"]
    headlines += ["lsp-moving test PCK@0.2 (12 joints)", "lsp-moving test Jitter, of the torso"]
    headlines += ["ge2019 test PA-MPJPE (mm)", "ge2019 test 2D error (pixels)"]
    headlines += ["hands-pasted test AP@0.5 (%)", "hand-keypoints test AP@0.5 (%)"]
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    shown = [row.split() for row in re.findall(rf"/{name}\.md\) \| (.*) \|", readme)]
    figures = [figure for row in shown for figure in row[::2]]
    assert figures and figures == [f"{scores[key]:.1f}" for key in headlines if key in scores]


def test_links_between_pages_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("[a-z]*/README.md"), *ROOT.glob("docs/*.md")]:
        for link in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / link).exists(), f"{page.name} links to {link}"


def test_the_launcher_installs_once_and_again_after_a_failure(tmp_path, monkeypatch):
    installs, statuses = [], iter([1, 0])

    def call(command, **_):
        if "install" not in command:
            return 0
        installs.append(command[0])
        command[0].parent.mkdir(exist_ok=True)
        command[0].touch()
        return next(statuses)

    monkeypatch.setattr("venv.create", lambda *_, **__: None)
    monkeypatch.setattr("subprocess.call", call)
    with pytest.raises(SystemExit, match="Installing failed"):
        course.prepare(tmp_path)
    assert course.prepare(tmp_path) == course.prepare(tmp_path) and len(installs) == 2
