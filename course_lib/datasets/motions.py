"""Every dataset of 3D poses, by name. `load_views("mocap", "test")` gives `Views`."""

from dataclasses import dataclass
from pathlib import Path

from safetensors.torch import load_file, save_file
from torch import Tensor

from course_lib.datasets import captured
from course_lib.datasets.cache import cached_file, folder_state
from course_lib.datasets.catalog import MissingDataset
from course_lib.datasets.h36m import read_h36m
from course_lib.datasets.views import Views, from_four_sides
from course_lib.errors import CourseError, choose
from course_lib.files import data_home, has_files, replacing

#: `val` is carved from `train`, and `fit` is the rest of it.
SPLITS = ("train", "fit", "val", "test")


@dataclass(frozen=True)
class MotionInfo:
    title: str
    folders: tuple[str, ...]  # in the data folder; the studio needs none
    terms: str
    by_action: bool = False  # is the headline the mean of the actions, and not of all frames?


_CMU = "mocap.cs.cmu.edu (funded by NSF EIA-0196217; free use, no resale)"
MOTIONS = {
    "studio": MotionInfo(
        "The studio's motion", (), f"Drawn from a model that is fitted to data from {_CMU}."
    ),
    "mocap": MotionInfo(
        "CMU and HDM05 motion capture",
        ("cmu", "hdm05"),
        f"Data from {_CMU}, and HDM05 (Müller et al., 2007; reported as CC BY-SA 3.0).",
    ),
    "h36m": MotionInfo(
        "Human3.6M",
        ("h36m",),
        "Ionescu et al., TPAMI 2014. By registration only, and not to be redistributed.",
        by_action=True,
    ),
}


def describe_motion(name: str) -> MotionInfo:
    return choose("dataset of 3D poses", name, MOTIONS)


def has_motion(name: str) -> bool:
    """Whether a dataset is on this machine. The studio always is."""
    return all(has_files(data_home() / folder) for folder in describe_motion(name).folders)


def _mocap_clips(split: str) -> list[tuple[str, Tensor]]:
    """The clips of a split, parsed only the first time."""
    home = data_home()

    def write(path: Path) -> None:
        clips = enumerate(captured.read_mocap(home, split))
        with replacing(path) as partial:
            save_file({f"{i:06} {action}": poses for i, (action, poses) in clips}, partial)

    state = [folder_state(home / folder) for folder in MOTIONS["mocap"].folders]
    identity = str(home.resolve()), captured.SUBJECTS[split]
    path = cached_file(f"mocap {split}", ".safetensors", write, identity, state)
    return [(key.split(" ", 1)[1], poses) for key, poses in sorted(load_file(path).items())]


def load_views(
    name: str, split: str = "train", limit: int | None = None, detections: str | Path | None = None
) -> Views:
    """One split, or `limit` views spread evenly over it. Only h36m takes a file of `detections`."""
    info = describe_motion(name)
    choose("split", split, dict.fromkeys(SPLITS))
    if limit is not None and limit < 1:
        raise CourseError(f"The limit must be at least 1, not {limit}.")
    if detections and name != "h36m":
        raise CourseError(f"A file of detections goes with h36m, and {name} has no pictures.")
    if not has_motion(name):
        folders = " and ".join(f"{folder}/" for folder in info.folders)
        raise MissingDataset(
            f"{info.title} needs {folders} in {data_home()}. data/README.md says how to get it, "
            "or set COURSE_DATA to the folder that holds your copy."
        )
    if name != "h36m":
        clips = _mocap_clips(split) if name == "mocap" else list(captured.read_studio(split))
        return from_four_sides(f"{name} {split}", clips).thinned(limit)
    folder = data_home() / name
    try:
        return read_h36m(folder, split, Path(detections) if detections else None).thinned(limit)
    except CourseError:
        raise
    except (OSError, ValueError, KeyError, TypeError, RuntimeError, SyntaxError) as error:
        raise CourseError(f"Cannot read Human3.6M from {folder}: {error!r}") from error
