"""Every dataset that the course can read, by name."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from torch import Tensor

from course_lib import geometry, moving, skeletons
from course_lib.datasets import (
    buffy,
    clips,
    coco,
    dexter,
    flic,
    hand_sets,
    lsp,
    mpii,
    no_people,
    own,
    penn_action,
    yolo_pose,
)
from course_lib.datasets.annotation import LARGEST_BOX, Annotation, decode, first_few, with_pictures
from course_lib.datasets.cache import PoseDataset, cached, folder_state
from course_lib.datasets.reframed import cut_at_waist, paste_into
from course_lib.errors import CourseError, choose
from course_lib.files import data_home, has_files
from course_lib.samples import Sample
from course_lib.skeletons import HAND, Skeleton
from course_lib.studio import Shoot, photograph
from course_lib.studio.hands import HandShoot, photograph_hands


class MissingDataset(CourseError):
    """A real dataset is not on this machine."""


@dataclass(frozen=True)
class DatasetInfo:
    title: str
    skeleton: Skeleton
    splits: tuple[str, ...]  # the last is the one that is scored by default
    terms: str
    read: Callable[[Path, str], list[Annotation]] | None = None  # None if the course makes it
    gives_box: bool = False  # may a model under test be told where the person is?
    #: If sides are not the person's own: how to rename a pose so that it names them likewise
    rename_sides: Callable[[Tensor, Skeleton], Tensor] | None = None
    video: bool = False  # are its samples the frames of clips?
    made_from: str = ""  # the folder of real data, if any, that the course makes it from
    largest_box: int = LARGEST_BOX
    rendered: bool = False  # is it a download whose pictures are synthetic all the same?


_CMU = "data from mocap.cs.cmu.edu (funded by NSF EIA-0196217; free use, no resale)."
_STUDIO_TERMS = f"Rendered by the course. Its motion model is fitted to {_CMU}"
_LSP_TERMS = (
    "Johnson and Everingham, BMVC 2010. No licence stated; the photographs belong to their owners."
)
_OURS = "Rendered by the course."
_THEIRS = "See the terms that come with the download."
_KEYPOINTS_TERMS = "Ultralytics and Rion Dsilva, CC BY-NC-SA 4.0. Model-labelled, by MediaPipe."
_SPLITS = ("train", "val", "test")
CATALOG = {
    "studio": DatasetInfo("The studio (rendered people)", skeletons.MPII, _SPLITS, _STUDIO_TERMS),
    "lsp": DatasetInfo("Leeds Sports Pose", skeletons.LSP, _SPLITS, _LSP_TERMS, lsp.read_lsp),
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
    "lsp-pasted": DatasetInfo(
        "Leeds Sports Pose, pasted into photographs of nobody",
        *(skeletons.LSP, _SPLITS, _LSP_TERMS),
        made_from="lsp",
    ),
    "lsp-waist": DatasetInfo(
        "Leeds Sports Pose, cut off at the waist",
        *(skeletons.LSP, _SPLITS, _LSP_TERMS),
        made_from="lsp",
    ),
    "studio-clips": DatasetInfo(
        "Studio clips", skeletons.MPII, _SPLITS, _STUDIO_TERMS, gives_box=True, video=True
    ),
    "mocap-clips": DatasetInfo(
        "Studio clips of CMU's motion capture",
        *(skeletons.MPII, _SPLITS, f"Rendered by the course, from {_CMU}"),
        gives_box=True,
        video=True,
        made_from="cmu",
    ),
    "lsp-moving": DatasetInfo(
        "Moving crops of Leeds Sports Pose",
        *(skeletons.LSP, _SPLITS, _LSP_TERMS),
        gives_box=True,
        video=True,
        made_from="lsp",
    ),
    "penn-action": DatasetInfo(
        "Penn Action",
        skeletons.PENN_ACTION,
        _SPLITS,
        "Zhang, Zhu and Derpanis, ICCV 2013. The videos belong to their owners.",
        penn_action.read_penn_action,
        gives_box=True,
        video=True,
        largest_box=penn_action.LARGEST_BOX,
    ),
    "studio-hands": DatasetInfo("Studio hands, close up", HAND, _SPLITS, _OURS, gives_box=True),
    "studio-hand-scenes": DatasetInfo("Studio hands of many sizes, or none", HAND, _SPLITS, _OURS),
    "hand-keypoints": DatasetInfo(
        "Hand Keypoints",
        *(HAND, _SPLITS),
        _KEYPOINTS_TERMS,
        yolo_pose.read_hand_keypoints,
    ),
    "hands-pasted": DatasetInfo(
        "Hand Keypoints, pasted into photographs of nobody",
        *(HAND, ("val", "test"), _KEYPOINTS_TERMS),
        made_from="hand-keypoints",
    ),
    "ge2019": DatasetInfo(
        "Ge et al.'s real-world hands",
        *(HAND, ("test",)),
        "Ge et al., CVPR 2019. Snap Inc.'s licence, for non-commercial research and education.",
        hand_sets.read_ge2019,
    ),
    "cmu-hands": DatasetInfo(
        "CMU's hand keypoints",
        *(HAND, ("train", "test"), f"Simon, Joo, Matthews and Sheikh, CVPR 2017. {_THEIRS}"),
        hand_sets.read_cmu_hands,
        gives_box=True,
    ),
    "rhd": DatasetInfo(
        "Rendered Handpose Dataset",
        *(HAND, ("train", "test"), f"Zimmermann and Brox, ICCV 2017. {_THEIRS}"),
        hand_sets.read_rhd,
        gives_box=True,
        rendered=True,
    ),
    "ganerated": DatasetInfo(
        "GANerated Hands",
        *(HAND, ("train",), f"Mueller et al., CVPR 2018. {_THEIRS}"),
        hand_sets.read_ganerated,
        rendered=True,
    ),
    "freihand": DatasetInfo(
        "FreiHAND",
        *(HAND, ("train", "test"), f"Zimmermann et al., ICCV 2019. {_THEIRS}"),
        hand_sets.read_freihand,
    ),
    "dexter-object": DatasetInfo(
        "Dexter+Object",
        *(HAND, ("test",), f"Sridhar et al., ECCV 2016. {_THEIRS}"),
        dexter.read_dexter_object,
        largest_box=640,
    ),
    "egodexter": DatasetInfo(
        "EgoDexter",
        *(HAND, ("test",), f"Mueller et al., ICCV 2017. {_THEIRS}"),
        dexter.read_egodexter,
        largest_box=640,
    ),
}
#: The seed and the default number of pictures of each of the studio's splits.
STUDIO_SPLITS = {"train": (0, 4000), "val": (1, 200), "test": (2, 500)}
SHOOTS: dict[str, Shoot | HandShoot] = {
    "studio": Shoot(),
    "studio-hands": HandShoot(),
    "studio-hand-scenes": HandShoot(span=(0.14, 0.7), second_hand=0, empty=0.2),
}


def describe(name: str) -> DatasetInfo:
    """The catalogue's entry for a dataset, or one like it for a label file of your own."""
    if own.is_label_file(name):
        labels = own.read_labels(name)
        used = {labels.splits[subject.path] for subject in labels.subjects}
        splits = tuple(split for split in _SPLITS if split in used)
        return DatasetInfo(name, labels.skeleton, splits, "The user's own labels.", gives_box=True)
    return choose("dataset", name, CATALOG)


def source_of(name: str) -> str:
    """The folder of real data that a dataset needs, or "" if it needs none."""
    return name if describe(name).read else describe(name).made_from


def shows_photographs(name: str) -> bool:
    """Whether a dataset's pictures are real, as against rendered."""
    return source_of(name) in CATALOG and not describe(name).rendered


def is_present(name: str) -> bool:
    """Whether a dataset is on this machine. The studio always is."""
    return not source_of(name) or has_files(data_home() / source_of(name))


def _code(*patterns: str) -> list[bytes]:
    package = Path(__file__).parents[1]
    return [path.read_bytes() for pattern in patterns for path in sorted(package.glob(pattern))]


def _studio_code() -> list[bytes]:
    return _code("studio/*.*")


def load_studio(
    count: int, seed: int, shoot: Shoot | HandShoot | None = None, name: str = ""
) -> PoseDataset:
    """`count` studio pictures, rendered on first use. The cache follows the studio's code."""
    shoot = shoot or Shoot()
    if isinstance(shoot, HandShoot):
        skeleton, make = HAND, partial(photograph_hands, count, seed, shoot)
        code = _studio_code() + _code("studio/hands/*.py", "hands.py")
    else:
        skeleton, make = skeletons.MPII, partial(photograph, count, seed, shoot)
        code = _studio_code()
    return cached(name or "studio", skeleton, make, (count, seed, shoot), code)


def _make_clips(name: str, split: str, limit: int | None) -> PoseDataset:
    """A video dataset of the course's own. Its cache follows the code and the data behind it."""
    source, title = source_of(name), f"{name} {split}"
    folder = source and (data_home() / source).resolve()
    code = [Path(str(module.__file__)).read_bytes() for module in (clips, moving)]
    state = code, _studio_code(), folder and folder_state(folder)

    def make() -> Iterator[Sample]:
        if shows_photographs(name):
            return clips.set_moving(load(source, split, limit))
        return clips.film_split(split, limit, real_motion=bool(source))

    return cached(title, describe(name).skeleton, make, (str(folder), limit), state)


def _reframe(name: str, split: str, limit: int | None) -> PoseDataset:
    """Subjects and scenes both come from `split`. A source's cache is renamed when it changes."""
    sources = [load(source_of(name), split, limit)]
    make: Callable[..., Iterator[Sample]] = cut_at_waist
    if name.endswith("-pasted"):
        sources, make = [*sources, load("no-people", split)], paste_into
    state = [source.path.name for source in sources], _code("datasets/reframed.py")
    identity = str(data_home().resolve()), limit
    return cached(f"{name} {split}", sources[0].skeleton, lambda: make(*sources), identity, state)


def load(name: str, split: str = "train", limit: int | None = None) -> PoseDataset:
    """One split, or its first `limit` people or clips. The studio renders as many as asked."""
    info = describe(name)
    if split not in info.splits:
        raise CourseError(f"{name} has no split {split!r}. It has: {', '.join(info.splits)}.")
    if limit is not None and limit < 1:
        raise CourseError(f"The limit must be at least 1, not {limit}.")
    if own.is_label_file(name):
        return own.load_own(name, split, limit)
    read, folder, title = info.read, data_home() / name, f"{name} {split}"
    if not is_present(name):
        source = source_of(name)
        lack = "is not in" if read else "are made from what should be in"
        get = f"Run `pose-course data get {source}`" if source in CATALOG else "See data/README.md"
        raise MissingDataset(
            f"{info.title} {lack} {data_home() / source}. {get}, or set COURSE_DATA to the folder "
            f"that holds your copy of {source}/."
        )
    if read is None and info.video:
        return _make_clips(name, split, limit)
    if read is None and info.made_from:
        return _reframe(name, split, limit)
    if read is None:
        seed, count = STUDIO_SPLITS[split]
        return load_studio(limit or count, seed, SHOOTS[name], title)

    def make() -> Iterator[Sample]:
        try:
            people = read(folder, split)
        except CourseError:
            raise
        except (OSError, ValueError, LookupError, TypeError, AttributeError, RuntimeError) as error:
            raise CourseError(f"Cannot read the labels in {folder}: {error!r}") from error
        return decode(
            first_few(with_pictures(people), limit), info.skeleton, title, info.largest_box
        )

    return cached(title, info.skeleton, make, (str(folder.resolve()), limit), folder_state(folder))
