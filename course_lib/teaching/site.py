"""What `pose-course site` does: the lessons, the manual, the cards and the API, as web pages.

The pages are gathered in a temporary folder and built by Sphinx, of which this is also an
extension. Neither building them nor reading them needs a network.
"""

import pkgutil
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import nbformat

import course_lib
from course_lib.errors import CourseError
from course_lib.files import checkout, new_folder
from course_lib.teaching import build
from course_lib.viz.views import PLOTLY_MIME

SETTINGS = {
    "project": "Pose Course",
    "html_title": "Pose Course",
    "html_theme": "furo",
    "html_show_copyright": False,
    "html_copy_source": False,
    "html_static_path": ["_static"],
    "html_css_files": ["course.css"],
    "exclude_patterns": ["notebooks/exercises"],
    "html_math_renderer": "mathml",
    "extensions": ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.viewcode", __name__],
    "myst_enable_extensions": ["dollarmath"],
    "myst_heading_anchors": 3,
    "nb_execution_mode": "off",
    "default_role": "literal",
    "autodoc_default_options": {"members": True, "ignore-module-all": True},
    "autodoc_inherit_docstrings": False,
    "autodoc_member_order": "bysource",
    "autodoc_mock_imports": ["otter"],
}
#: Room for a line of code of 100 characters, and some air round formulas and hints
STYLE = """
@media (min-width: 82em) { .content { width: 54em; } }
math[display=block] { margin: 1em 0; }
details { margin-bottom: 0.6em; }
"""
#: The sections of the site, and the checkout's files in each
SECTIONS = {
    "Lessons": ["notebooks/[0-9][0-9]_*.ipynb"],
    "Manual": ["docs/*.md", "data/README.md", "CHANGELOG.md"],
    "Model cards": ["course_lib/weights/*.md"],
}
#: Links to what the site leaves out. The instructor's folder holds answers.
_LEFT_OUT = re.compile(r"\[([^\]]+)\]\([./]*(?:instructor/|environment|LICENSE)[^)]*\)")
#: In a docstring, `code` is the only markup, and these other signs mean themselves.
_MARKUP = re.compile(r"(`[^`]+`)|[*_|]")


def setup(app: Any) -> dict[str, bool]:
    """Write maths as MathML, which browsers draw with no script, and load plotly where needed."""
    from docutils.nodes import SkipNode
    from latex2mathml.converter import convert

    def writer(display: str) -> Any:
        def visit(translator: Any, node: Any) -> None:
            translator.body.append(convert(node.astext(), display=display))
            raise SkipNode

        return visit, None

    def add_plotly(app: Any, page: str, template: str, context: dict[str, Any], tree: Any) -> None:
        if page.startswith("notebooks/") and "Plotly.newPlot" in context["body"]:
            context["metatags"] += (
                f'<script src="{context["pathto"]("_static/plotly.js", 1)}"></script>'
            )

    def as_plain_text(app: Any, what: str, name: str, _: Any, options: Any, lines: Any) -> None:
        lines[:] = [_MARKUP.sub(lambda m: rf"{m[1]}\ " if m[1] else rf"\{m[0]}", s) for s in lines]

    app.connect("autodoc-process-docstring", as_plain_text)
    app.add_html_math_renderer("mathml", writer("inline"), writer("block"))
    app.connect("html-page-context", add_plotly)
    return {"parallel_read_safe": True}


def _with_live_views(path: Path, run: bool) -> nbformat.NotebookNode:
    """A lesson for the site. Saved ones keep only stills, so one with 3D views is run again."""
    import plotly.io

    notebook = build.read(path)
    if run and any("skeleton_3d(" in cell.source for cell in notebook.cells):
        build.check_publishable(notebook, path)
        build.execute(notebook, path.parent)
        for output in (output for cell in notebook.cells for output in cell.get("outputs", [])):
            if figure := output.get("data", {}).get(PLOTLY_MIME):
                options = {"include_plotlyjs": False, "full_html": False, "auto_play": False}
                output.data = {"text/html": plotly.io.to_html(figure, validate=False, **options)}
        build.clean(notebook)
    elsewhere = {"install", "badge"}  # which are about running it, and fetch from the network
    notebook.cells = [c for c in notebook.cells if not elsewhere & {*c.metadata.get("tags", [])}]
    return notebook


def _api_pages() -> Iterator[tuple[str, str]]:
    """The name and text of a page for each part of the library, with all its modules."""
    parts: dict[str, list[str]] = {}
    for module in pkgutil.walk_packages(course_lib.__path__, "course_lib."):
        if not re.search(r"\.(__main__|cli|exercises|diagrams)\b", module.name):
            nested = module.ispkg or module.name.count(".") > 1
            parts.setdefault(module.name.split(".")[1] if nested else "basics", []).append(
                module.name
            )
    for part, names in parts.items():
        entries = (f"{n}\n{'-' * len(n)}\n\n.. automodule:: {n}\n" for n in names)
        yield part, "\n".join([f"{part}\n{'=' * len(part)}\n", *entries])


def _gather(root: Path, source: Path, live: Sequence[str] | None) -> None:
    from plotly.offline import get_plotlyjs

    def write(name: str | Path, text: str) -> None:
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        (source / name).write_text(text, encoding="utf-8")

    def contents(title: str, pages: Sequence[str]) -> str:
        return "\n".join(["\n```{toctree}", ":hidden:", f":caption: {title}", "", *pages, "```\n"])

    for folder in ("notebooks/pictures", "notebooks/exercises"):
        shutil.copytree(root / folder, source / folder)
    write("_static/course.css", STYLE)
    write("_static/plotly.js", get_plotlyjs())
    index = _LEFT_OUT.sub(r"\1", (root / "README.md").read_text(encoding="utf-8"))
    index = index.replace("](notebooks/exercises/", "](path:notebooks/exercises/")  # to download
    for title, patterns in SECTIONS.items():
        pages = [path for pattern in patterns for path in sorted(root.glob(pattern))]
        pages = [path for path in pages if path.suffix == ".md" or path in build.lesson_paths(root)]
        for path in pages:
            if path.suffix == ".md":
                text = _LEFT_OUT.sub(r"\1", path.read_text(encoding="utf-8"))
            else:
                text = nbformat.writes(
                    _with_live_views(path, live is None or path.name[:2] in live)
                )
            write(path.relative_to(root), text)
        index += contents(title, [path.relative_to(root).as_posix() for path in pages])
    api = dict(_api_pages())
    for part, text in api.items():
        write(f"api/{part}.rst", text)
    write("index.md", index + contents("API", [f"api/{part}" for part in api]))


def build_site(out: str | Path = "site", live: Sequence[str] | None = None) -> None:
    """Write the new folder `out`, unless Sphinx warns. Only the lessons in `live` get live 3D."""
    if (root := checkout()) is None or not find_spec("myst_nb"):
        raise CourseError("The site is built in a checkout, after `pip install -e '.[site]'`.")
    from sphinx.application import Sphinx

    with new_folder(Path(out)) as folder, tempfile.TemporaryDirectory() as scratch:
        _gather(root, source := Path(scratch, "source"), live)
        (source / "conf.py").write_text("".join(f"{k} = {v!r}\n" for k, v in SETTINGS.items()))
        pages = Path(scratch, "html")  # since myst-nb leaves files of its own beside them
        app = Sphinx(
            source, source, pages, Path(scratch, "trees"), "html", status=None, warningiserror=True
        )
        app.build()
        if app.statuscode:
            raise CourseError("Sphinx gave the warnings above, so the site was not written.")
        shutil.copytree(pages, folder, dirs_exist_ok=True)
