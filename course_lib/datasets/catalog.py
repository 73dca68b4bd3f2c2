"""Every dataset that the course can read, by name."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from torch import Tensor

from course_lib import geometry, skeletons
from course_lib.datasets import buffy, coco, flic, lsp, mpii, no_people
from course_lib.datasets.annotation import Annotation, decode, with_pictures
from course_lib.datasets.cache import PoseDataset, cached, folder_state
from course_lib.errors import CourseError, choose
from course_lib.files import data_home, has_files
from course_lib.samples import Sample
from course_lib.skeletons import Skeleton
from course_lib.studio import Shoot, photograph


class MissingDataset(CourseError):
    """A real dataset is not on this machine."""


@dataclass(frozen=True)
class DatasetInfo:
    title: str
    skeleton: Skeleton
    splits: tuple[str, ...]  # the last is the one that is scored by default
    terms: str
    read: Callable[[Path, str], list[Annotation]] | None = None  # None for the studio
    gives_box: bool = False  # may a model under test be told where the person is?
    #: If sides are not the person's own: how to rename a pose so that it names them likewise
    rename_sides: Callable[[Tensor, Skeleton], Tensor] | None = None


CATALOG = {
    "studio": DatasetInfo(
        "The studio (rendered people)",
        skeletons.MPII,
        ("train", "val", "test"),
        "Rendered by the course. Its motion model is fitted to data from mocap.cs.cmu.edu "
        "(funded by NSF EIA-0196217; free use, no resale).",
    ),
    "lsp": DatasetInfo(
        "Leeds Sports Pose",
        skeletons.LSP,
        ("train", "val", "test"),
        "Johnson and Everingham, BMVC 2010. No licence stated; the photographs belong to their "
        "owners.",
        lsp.read_lsp,
    ),
    "lspet": DatasetInfo(
        "Leeds Sports Pose, extended",
        skeletons.LSP,
        ("train",),
        "Johnson and Everingham, CVPR 2011. No licence stated; the photographs belong to their "
        "owners.",
        lsp.read_lspet,
        gives_box=True,
    ),
    "parse": DatasetInfo(
        "Image Parse",
        skeletons.LSP,
        ("train", "test"),
        "Ramanan, NIPS 2006. No licence stated.",
        lsp.read_parse,
        rename_sides=geometry.limbs_by_position,
    ),
    "mpii": DatasetInfo(
        "MPII Human Pose",
        skeletons.MPII,
        ("train", "val"),
        "Andriluka et al., CVPR 2014. Labels under the simplified BSD licence; the pictures "
        "belong to their owners.",
        mpii.read_mpii,
        gives_box=True,
    ),
    "flic": DatasetInfo(
        "Frames Labeled In Cinema",
        skeletons.FLIC,
        ("train", "test"),
        "Sapp and Taskar, CVPR 2013. The frames belong to the films' owners.",
        flic.read_flic,
        gives_box=True,
        rename_sides=geometry.as_seen_by_observer,
    ),
    "coco": DatasetInfo(
        "COCO keypoints 2017",
        skeletons.COCO,
        ("train", "val"),
        "Lin et al., ECCV 2014. Each photograph has its own Flickr licence.",
        coco.read_coco,
        gives_box=True,
    ),
    "buffy": DatasetInfo(
        "Buffy Stickmen",
        skeletons.BUFFY,
        ("train", "test"),
        "Eichner, Marin-Jimenez, Ferrari and Zisserman. The frames belong to the series' owners.",
        buffy.read_buffy,
        gives_box=True,
        rename_sides=geometry.as_seen_by_observer,
    ),
    "no-people": DatasetInfo(
        "Photographs of nobody",
        skeletons.LSP,
        ("train", "val", "test"),
        "The user's own choice of pictures. Those behind the shipped weights are from COCO (Lin et "
        "al., ECCV 2014), each under its own Flickr licence, mostly non-commercial.",
        no_people.read_no_people,
    ),
}
#: The seed and the default number of pictures of each of the studio's splits.
STUDIO_SPLITS = {"train": (0, 4000), "val": (1, 200), "test": (2, 500)}


def describe(name: str) -> DatasetInfo:
    """The catalogue's entry for a dataset."""
    return choose("dataset", name, CATALOG)


def is_present(name: str) -> bool:
    """Whether a dataset is on this machine. The studio always is."""
    return describe(name).read is None or has_files(data_home() / name)


def load_studio(count: int, seed: int, shoot: Shoot | None = None, name: str = "") -> PoseDataset:
    """`count` studio pictures, rendered on first use. The cache follows the studio's code."""
    shoot = shoot or Shoot()
    studio = Path(__file__).parents[1] / "studio"
    state = [path.read_bytes() for path in sorted(studio.glob("*.*"))]
    return cached(
        name or "studio",
        skeletons.MPII,
        lambda: photograph(count, seed, shoot),
        identity=(count, seed, shoot),
        state=state,
    )


def load(name: str, split: str = "train", limit: int | None = None) -> PoseDataset:
    """One split of a dataset, or its first `limit` people. The studio renders as many as asked."""
    info = describe(name)
    if split not in info.splits:
        raise CourseError(f"{name} has no split {split!r}. It has: {', '.join(info.splits)}.")
    if limit is not None and limit < 1:
        raise CourseError(f"The limit must be at least 1, not {limit}.")
    read, folder, title = info.read, data_home() / name, f"{name} {split}"
    if read is None:
        seed, count = STUDIO_SPLITS[split]
        return load_studio(limit or count, seed, name=title)
    if not is_present(name):
        raise MissingDataset(
            f"{info.title} is not in {folder}. Run `pose-course data get {name}`, or set "
            f"COURSE_DATA to the folder that holds your copy of {name}/."
        )

    def make() -> Iterator[Sample]:
        try:
            people = read(folder, split)
        except CourseError:
            raise
        except (OSError, ValueError, KeyError, AttributeError) as error:
            raise CourseError(f"Cannot read the labels in {folder}: {error!r}") from error
        return decode(with_pictures(people)[:limit], info.skeleton, title)

    return cached(title, info.skeleton, make, (str(folder.resolve()), limit), folder_state(folder))
