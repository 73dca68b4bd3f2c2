"""Where files live, and how to write one without ever leaving half of it behind."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path

from course_lib.errors import CourseError


def checkout() -> Path | None:
    """The repository's root, or None if the package was installed from a wheel."""
    root = Path(__file__).resolve().parents[1]
    return root if (root / "pyproject.toml").exists() and (root / "notebooks").is_dir() else None


def cache_home() -> Path:
    """The folder for decoded and rendered datasets. Everything in it can be made again."""
    default = user_cache_path("pose-course") / "decoded"
    return Path(os.environ.get("COURSE_CACHE") or default).expanduser()


def data_home() -> Path:
    """The folder of real datasets: $COURSE_DATA, else data/ in a checkout, else the user cache."""
    default = (checkout() or user_cache_path("pose-course")) / "data"
    return Path(os.environ.get("COURSE_DATA") or default).expanduser()


def has_files(folder: Path) -> bool:
    """Whether a folder exists and holds more than hidden files."""
    return any(folder.glob("[!.]*"))


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a temporary path to write to, which becomes `path` only if the block succeeds."""
    if path.exists() and not path.is_file():  # such as /dev/stdout, which must not be replaced
        yield path
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".partial-{uuid.uuid4().hex[:8]}{path.suffix}")
    partial.touch()  # so that a folder we cannot write to is found before the work is done
    try:
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Give a temporary folder, whose contents move to `path` only if the block succeeds."""
    if path.is_file() or has_files(path):
        raise CourseError(f"{path} is there already. Choose another folder (--out).")
    partial = path.resolve() / f".partial-{uuid.uuid4().hex[:8]}"
    partial.mkdir(parents=True)
    try:
        yield partial
        for item in partial.iterdir():
            item.rename(partial.parent / item.name)
    finally:
        shutil.rmtree(partial)
