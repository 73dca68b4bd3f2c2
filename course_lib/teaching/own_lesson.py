"""The set-up of the lesson on your own keypoints, which can write a label file to practise on."""

import csv
from dataclasses import dataclass
from pathlib import Path

import torch

from course_lib import datasets
from course_lib.datasets import PoseDataset
from course_lib.datasets.catalog import load_studio
from course_lib.datasets.own import is_label_file
from course_lib.devices import pick_device
from course_lib.errors import choose
from course_lib.experiments.recipes import FINE_TUNING, Recipe
from course_lib.files import cache_home, replacing
from course_lib.images import to_pillow
from course_lib.skeletons import FINGERS, HAND
from course_lib.studio.hands import HandShoot
from course_lib.teaching.lesson import OnDevice, shortened

#: For each size: the steps of a live run, the side of its crops, and pictures to practise on
SIZES = {"tiny": (4, 64, 60), "quick": (150, 96, 400), "course": (1000, 160, 400)}
PRACTICE = ("studio-hands", "hand-keypoints")
EMPTY_HANDED = HandShoot(holding=0, second_hand=0)
JOINTS = ("wrist", *(finger[-1] for finger in FINGERS.values()))


@dataclass(frozen=True)
class OwnLesson(OnDevice):
    labels: str  # the path of the label file
    input_size: int
    recipe: Recipe


def _write_practice(data: PoseDataset) -> Path:
    """Pictures of hands, with a CSV of their wrists and fingertips. The CSV is written last."""
    path, rows = (
        cache_home() / f"practice-{data.path.stem}" / "fingertips.csv",
        HAND.indices(JOINTS),
    )
    if not path.exists():
        with replacing(path) as partial, partial.open("w", newline="") as file:
            table = csv.writer(file)
            table.writerow(["image", *(f"{joint}_{axis}" for joint in JOINTS for axis in "xy")])
            for number, sample in enumerate(data):
                to_pillow(sample.image).save(path.parent / (name := f"{number:03}.jpg"), quality=95)
                xy = torch.where(sample.labelled[:, None], sample.xy, torch.nan)[rows].flatten()
                table.writerow([name, *("" if v.isnan() else f"{v:.1f}" for v in xy)])
    return path


def set_up_own(
    device: str = "auto", dataset: str = "studio-hands", size: str = "quick"
) -> OwnLesson:
    """`dataset` is the path of your label file, or the name of some hands to practise on."""
    (steps, side, count), chosen = choose("size", size, SIZES), pick_device(device)
    labels = dataset
    if not is_label_file(dataset):
        choose("label file or dataset", dataset, dict.fromkeys(PRACTICE))
        rendered = dataset == PRACTICE[0]
        hands = (
            load_studio(count, 0, EMPTY_HANDED) if rendered else datasets.load(dataset, limit=count)
        )
        labels = str(_write_practice(hands))
    torch.manual_seed(0)
    print(f"{len(datasets.load(labels))} subjects from {dataset} to train on; on {chosen}.")
    return OwnLesson(chosen, labels, side, shortened(FINE_TUNING, steps))
