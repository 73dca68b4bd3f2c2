"""What the readers of your own labels have in common: the skeleton, and finding each picture."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePath, PureWindowsPath

from course_lib.datasets.annotation import Annotation
from course_lib.errors import CourseError
from course_lib.skeletons import CUSTOM, Skeleton

FEWEST_JOINTS = 3  # fewer give a subject no size
_SIDED = re.compile(r"(?i:left|right|\d|(?<![a-z])[lr](?![a-z]))|^[LRlr][A-Z]")


@dataclass(frozen=True, eq=False)
class Labels:
    """A file's skeleton and subjects, with whatever it says about each picture's split."""

    skeleton: Skeleton
    subjects: list[Annotation]
    splits: dict[Path, str] = field(default_factory=dict)


def opposites_by_name(joints: Sequence[str]) -> tuple[str, ...]:
    """Each joint's mirror image, if names like "LeftEar" or "paw_r" show them all, or else ()."""
    short = [joint.lower().replace("left", "l").replace("right", "r") for joint in joints]
    found = []
    for joint, name in zip(joints, short, strict=True):
        places = [i for i, letter in enumerate(name) if letter in "lr"]
        swaps = {name[:i] + ("l" if name[i] == "r" else "r") + name[i + 1 :] for i in places}
        twins = [other for other, word in zip(joints, short, strict=True) if word in swaps]
        # Without a twin it lies on the midline, unless it has a side, or a number such as "paw2".
        if len(twins) > 1 or (not twins and re.search(_SIDED, joint)):
            return ()
        found.append(twins[0] if twins else joint)
    return () if found == list(joints) else tuple(found)


def skeleton_of(
    joints: Sequence[str], bones: Sequence[Sequence[int]] = (), mirror: Sequence[int] | None = None
) -> Skeleton:
    """From names, with bones and the order after mirroring as rows."""
    joints = tuple(str(joint).strip() for joint in joints)
    if len(joints) < FEWEST_JOINTS:
        raise CourseError(f"a skeleton needs {FEWEST_JOINTS} joints or more, not {len(joints)}")
    if mirror is not None and [mirror[row] for row in mirror] != list(range(len(joints))):
        raise CourseError("flip_idx must exchange joints in pairs, and list every one")
    opposites = opposites_by_name(joints) if mirror is None else tuple(joints[i] for i in mirror)
    return Skeleton(CUSTOM, joints, tuple((joints[a], joints[b]) for a, b in bones), opposites)


def split_named(text: str) -> str:
    """The split that a name ends in, as "valid" and "keypoints_train2017" do, if any."""
    found = re.search(r"(?<![a-z])(train|val|test)(ing|id|idation)?\d*$", text.lower())
    return found[1] if found else ""


def _endings(path: PurePath) -> list[tuple[str, ...]]:
    """a/b/c, then b/c, then c, with each accent as one character, which on a Mac may be two."""
    parts = tuple(unicodedata.normalize("NFC", part) for part in path.parts)
    return [parts[start:] for start in range(len(parts))]


@dataclass(frozen=True)
class Pictures:
    """Finds the pictures that a label file names, even if they have moved since it was written."""

    labels: Path
    taken: dict[Path, PureWindowsPath] = field(default_factory=dict)

    @property
    def root(self) -> Path:
        folder = self.labels.parent
        return folder.parent if folder.name.lower() in ("annotations", "labels") else folder

    @cached_property
    def by_ending(self) -> dict[tuple[str, ...], list[Path]]:
        index = defaultdict(list)
        for path in sorted(self.root.rglob("[!.]*")):
            for ending in _endings(path):
                index[ending].append(path)
        return index

    def find(self, name: str) -> Path:
        """The file at that path, or else the one whose path ends most like it."""
        written = PureWindowsPath(name.strip())  # which takes either kind of slash
        if not written.name:
            raise CourseError("a picture's name is missing")
        subset = self.labels.stem.rpartition("_")[2]  # as in person_keypoints_val2017.json
        folders = [self.labels.parent, self.root, self.root / "images"]
        folders += [self.root / subset, self.root / "images" / subset]
        found = [path for f in folders if (path := f / written.as_posix()).is_file()][:1]
        for ending in _endings(written):
            found = found or self.by_ending.get(ending, [])
        if len(found) != 1:
            count = "several pictures" if found else "no picture"
            raise CourseError(f"{self.root} holds {count} called {written.name!r}")
        if self.taken.setdefault(found[0], written) != written:
            raise CourseError(f"{self.taken[found[0]]} and {written} cannot both be {found[0]}")
        return found[0]
