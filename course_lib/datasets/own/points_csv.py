"""Points in a CSV file, in pixels: a row for each subject, or a row for each point.

image,nose_x,nose_y,tail_x,tail_y,...        image,joint,x,y
cat.jpg,102.5,40,310,88,...                  cat.jpg,nose,102.5,40
"""

import csv
import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path

import torch

from course_lib.datasets.annotation import Annotation
from course_lib.datasets.own.labels import Labels, Pictures, skeleton_of, split_named
from course_lib.errors import CourseError

_ALIASES = dict.fromkeys(("file", "filename", "file_name", "picture", "path"), "image")
_ALIASES |= dict.fromkeys(("keypoint", "bodypart", "point"), "joint")
_AXIS = re.compile(r"(.+?)[ _.-]+([xy])", re.IGNORECASE)
_NEEDS_HEADER = "it needs a header of one line, as image,nose_x,nose_y,... or image,joint,x,y"
Point = tuple[object, str, str, str]  # which subject of the picture, the joint, and its x and y


def _key(heading: str) -> str:
    return _ALIASES.get(heading.lower(), heading.lower())


def _table(path: Path) -> tuple[list[str], list[tuple[int, list[str]]], str]:
    """The header, the rows under it with their line numbers, and the separator."""
    try:
        lines = path.read_text("utf-8-sig").splitlines(keepends=True)
    except UnicodeDecodeError as error:
        raise CourseError('it is not UTF-8. Save it as "CSV UTF-8"') from error
    for separator in ",;\t":
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
        for place, (_, header) in enumerate(rows[:20]):
            if "image" in map(_key, header) and sum(map(bool, header)) >= 4:
                body = [(n, row) for n, row in rows[place + 1 :] if any(row) and row != header]
                if not body:
                    raise CourseError("it has no rows under its header")
                return header, body, separator
    raise CourseError(_NEEDS_HEADER)


def _points(header: Sequence[str], line: int, row: dict[str, str]) -> Iterator[Point]:
    if {"joint", "x", "y"} <= row.keys():
        if not row["joint"]:
            raise CourseError("a joint's name is missing")
        yield row.get("subject"), row["joint"], row["x"], row["y"]
        return
    axes = map(_AXIS.fullmatch, (heading for heading in header if "box" not in heading.lower()))
    columns = {(m[1].lower(), m[2].lower()): m for m in axes if m}
    if not columns:
        raise CourseError(_NEEDS_HEADER)
    for (joint, axis), match in columns.items():
        if (other := columns.get((joint, "y" if axis == "x" else "x"))) is None:
            raise CourseError(f"the column {match[0]!r} has no partner")
        if axis == "x":
            yield line, match[1], row[_key(match[0])], row[_key(other[0])]


def _number(text: str, separator: str) -> float:
    if text.lower() in ("", "na", "n/a", "#n/a", "null", "none", "-"):
        return math.nan
    try:
        return float(text if separator == "," else text.replace(",", "."))
    except ValueError:
        raise CourseError(f"{text!r} is not a number") from None


def read_points_csv(path: Path) -> Labels:
    """A joint is unlabelled if its cells are empty, or if neither is above 0."""
    (header, rows, separator), pictures = _table(path), Pictures(path)
    keys = [_key(heading) for heading in header]
    if twice := [key for key in keys if key and keys.count(key) > 1]:
        raise CourseError(f"it has two columns for {twice[0]!r}")
    found: dict[tuple[Path, object], dict[str, list[float]]] = {}
    splits: dict[Path, str] = {}
    spellings: dict[str, str] = {}  # "Nose" and "nose" are one joint, spelt as it first was
    for line, cells in rows:
        try:
            if any(cells[len(keys) :]):
                raise CourseError("it has more cells than the header. Is there a decimal comma?")
            row = dict(zip(keys, [*cells, *[""] * len(keys)], strict=False))
            picture, split = pictures.find(row["image"]), row.get("split", "")
            if split and not split_named(split):
                raise CourseError(f"the split must be train, val or test, not {split!r}")
            if split and splits.setdefault(picture, split_named(split)) != split_named(split):
                raise CourseError(f"{picture.name} is in both {splits[picture]} and {split}")
            for subject, name, *xy in _points(header, line, row):
                joint = spellings.setdefault(unicodedata.normalize("NFKC", name).casefold(), name)
                if joint in (points := found.setdefault((picture, subject), {})):
                    raise CourseError(f"{joint} comes twice. Add a `subject` column")
                points[joint] = [_number(text, separator) for text in xy]
        except CourseError as error:
            raise CourseError(f"line {line}: {error}") from None
    skeleton = skeleton_of(list(spellings.values()))
    subjects = []
    for (picture, _), points in found.items():
        table = torch.tensor([points.get(joint, [math.nan] * 2) for joint in skeleton.joints])
        labelled = table.isfinite().all(-1) & (table > 0).any(-1)
        subjects.append(Annotation(picture, table, labelled, labelled, upright=True))
    by_file_name = {picture: split_named(path.stem) for picture, _ in found}
    return Labels(skeleton, subjects, by_file_name | splits)
