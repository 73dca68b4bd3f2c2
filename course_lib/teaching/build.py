"""Sync, execute and clean the lessons, and write their exercises edition."""

import base64
import io
import re
import time
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path

import nbformat
from nbformat import NotebookNode
from PIL import Image

from course_lib.datasets.catalog import CATALOG, source_of
from course_lib.errors import CourseError
from course_lib.files import checkout, replacing
from course_lib.teaching import cells
from course_lib.viz.views import STILL_MIME, WIDGET_MIME

METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python", "file_extension": ".py"},
}


def read(path: Path) -> NotebookNode:
    return nbformat.read(path, as_version=4)


def lesson_paths(root: Path) -> list[Path]:
    """The worked lessons of a checkout. Jupyter's "-Copy1" files are not lessons."""
    paths = (root / "notebooks").glob("*.ipynb")
    return sorted(path for path in paths if re.fullmatch(r"\d\d_[a-z0-9_]+", path.stem))


def repository_of(root: Path) -> str | None:
    """The course's GitHub address, if pyproject.toml gives one."""
    project = tomllib.loads((root / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    return project.get("urls", {}).get("Repository")


def execute(notebook: NotebookNode, folder: Path) -> None:
    """Run every cell in a fresh kernel."""
    from nbclient import NotebookClient
    from nbclient.exceptions import CellExecutionError

    client = NotebookClient(notebook, timeout=1800, record_timing=False, store_widget_state=False)
    try:
        client.execute(cwd=str(folder))
    except CellExecutionError as error:
        raise CourseError(f"A cell failed, so the lesson was not saved.\n{error}") from error


def _smaller(png: str) -> str:
    """A base64 PNG with 256 colours, which is about a third of the size."""
    picture = Image.open(io.BytesIO(base64.b64decode(png))).convert("RGB")
    buffer = io.BytesIO()
    picture.quantize(256, Image.Quantize.MEDIANCUT, kmeans=50).save(buffer, "png", optimize=True)
    return base64.b64encode(buffer.getvalue()).decode()


def clean(notebook: NotebookNode) -> None:
    """Keep printed text, tables and the PNG of each view; drop what differs from run to run."""
    notebook.metadata = nbformat.from_dict(METADATA)
    for cell in notebook.cells:
        kept = {key: cell.metadata[key] for key in ("tags", "generated") if cell.metadata.get(key)}
        cell.metadata = nbformat.from_dict(kept)
        if cell.cell_type != "code":
            continue
        outputs: list[NotebookNode] = []
        for output in cell.outputs:
            data = output.get("data", {})
            if still := data.get("image/png") or data.get(STILL_MIME):
                output.data = {"image/png": _smaller(still)}
            elif WIDGET_MIME in data or output.get("name") == "stderr":
                continue  # a progress bar, or a warning with this machine's paths in it
            if output.output_type == "stream" and outputs and outputs[-1].output_type == "stream":
                outputs[-1].text += output.text
            else:
                outputs.append(output)
        cell.outputs = outputs


def _save(path: Path, content: bytes) -> None:
    if not path.exists() or path.read_bytes() != content:
        with replacing(path) as partial:
            partial.write_bytes(content)


def check_publishable(notebook: NotebookNode, path: Path) -> None:
    """Refuse a lesson whose outputs would show real photographs."""
    code = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "code")
    named = set(re.findall(r"""\bdataset\s*=\s*["']([^"']+)""", code))
    is_tour = path.name.startswith("00") and not named  # which has no set-up cell
    rendered = named and all(name in CATALOG and not source_of(name) for name in named)
    if not (rendered or is_tour):
        raise CourseError(
            f'Set dataset="studio", or another of the studio\'s, in {path.name} first. Saved '
            "outputs are published, and real datasets' photographs are not ours to publish."
        )


def build_lessons(
    names: Sequence[str] = (), run: bool = True, force: bool = False, root: Path | None = None
) -> Iterator[str]:
    """Rebuild the lessons whose names start with one of `names`, and say how each went."""
    root = root or checkout()
    if root is None:
        raise CourseError("Lessons can be built only in a checkout of the course.")
    repository, known = repository_of(root), lesson_paths(root)
    for name in names:
        if not any(path.name.startswith(name) for path in known):
            raise CourseError(
                f"No lesson starts with {name!r}: {', '.join(p.stem for p in known)}."
            )
    for path in known:
        if names and not path.name.startswith(tuple(names)):
            continue
        began, notebook, twin = time.monotonic(), read(path), path.parent / "exercises" / path.name
        old = read(twin) if twin.exists() and not force else None
        if old and old.metadata.get("generated") != cells.edition_fingerprint(old):
            raise CourseError(f"{twin} holds somebody's work. Move it, or discard it with --force.")
        cells.sync(notebook, f"notebooks/{path.name}", repository, force)
        if run:
            check_publishable(notebook, path)
            execute(notebook, path.parent)
            for cell in notebook.cells:
                if "cover" in cell.metadata.get("tags", []):
                    png = base64.b64decode(cell.outputs[-1].data["image/png"])
                    _save(path.parent / "pictures" / f"{path.name[:2]}.png", png)
            clean(notebook)
        edition = cells.exercises_edition(notebook, f"notebooks/exercises/{path.name}", repository)
        has_exercises = any(cells.tagged(cell, "exercise") for cell in notebook.cells)
        for target, content in [(path, notebook), *[(twin, edition)] * has_exercises]:
            _save(target, f"{nbformat.writes(content)}\n".encode())
        yield f"{path.name}: {time.monotonic() - began:.0f} s, {path.stat().st_size // 1000} kB"
