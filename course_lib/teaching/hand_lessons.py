"""The choices of device, dataset and size for the lessons on hands."""

from dataclasses import dataclass, replace
from typing import Any, Self

import torch
from torch import Tensor, nn

from course_lib import datasets
from course_lib.datasets import CATALOG, PoseDataset
from course_lib.devices import pick_device
from course_lib.errors import choose
from course_lib.experiments.recipes import DETECTOR_RECIPES, HAND_RECIPES, Recipe
from course_lib.models.hand_detector import DetectorConfig, detector_config
from course_lib.models.hand_gcn import without_graph
from course_lib.teaching.lesson import OnDevice, shortened
from course_lib.training.hands import with_hands
from course_lib.weights import load_model

#: For each size: the model's size, the most steps of a live run, and pictures to train and test on
SIZES = {
    "tiny": ("quick", 4, 60, 24),
    "quick": ("quick", 150, 600, 128),
    "course": ("course", 3000, None, 500),
    "paper": ("paper", 20_000, None, 500),
}
SCENES = ("studio-hand-scenes", "hand-keypoints", "freihand")
HANDS = ("studio-hands", "hand-keypoints", "ge2019", "freihand", "rhd", "cmu-hands")


class Frozen(nn.Module):
    """A trained part that training leaves alone, batch normalisation included."""

    def __init__(self, part: nn.Module) -> None:
        super().__init__()
        self.part = part.requires_grad_(False).eval()

    def train(self, mode: bool = True) -> Self:
        return self

    def forward(self, images: Tensor) -> Any:
        return self.part(images)


@dataclass(frozen=True)
class DetectionLesson(OnDevice):
    """Each picture has one hand, or none."""

    train: PoseDataset
    validation: PoseDataset
    test: PoseDataset
    detector: DetectorConfig
    recipe: Recipe


@dataclass(frozen=True)
class HandLesson(OnDevice):
    train: list[tuple[PoseDataset, int]]  # with the studio's hands, if the dataset has no 3D
    validation: PoseDataset
    test: PoseDataset
    solid: PoseDataset  # test hands that have 3D labels: `test` itself, or else the studio's
    recipe: Recipe  # for a network that is `on_shipped_features`

    def shipped_maps(self, network: Any) -> Any:
        """The shipped hand model less its graph network, in your class if it still fits."""
        return self.adopt(without_graph(load_model("hand")), network)

    def on_shipped_features(self, network: Any, graph: bool = False, **changes: Any) -> Any:
        """A new `network` of the shipped size, whose features are the shipped ones, frozen.

        It is a `HandMaps`, or with `graph` a `HandGCN`. `changes` go to its configuration.
        """
        shipped = load_model("hand") if graph else without_graph(load_model("hand"))
        model = network(replace(shipped.config, **changes))
        model.features = Frozen(shipped.features)
        return model


def _split(name: str, count: int | None) -> tuple[PoseDataset, PoseDataset]:
    """Hands to train and to validate on. The shipped weights have seen the whole training split."""
    data = datasets.load(name, "train", count)
    if "val" in CATALOG[name].splits:
        return data, datasets.load(name, "val", min(200, len(data) // 10))
    held_out = min(200, len(data) // 10)
    return data[:-held_out], data[-held_out:]


def set_up_detection(
    device: str = "auto", dataset: str = "studio-hand-scenes", size: str = "quick"
) -> DetectionLesson:
    """Load (or render) the data for the lesson on detection, and seed the random numbers."""
    model_size, steps, train_count, test_count = choose("size", size, SIZES)
    choose("dataset for this lesson", dataset, dict.fromkeys(SCENES))
    chosen, (train, validation) = pick_device(device), _split(dataset, train_count)
    test = datasets.load(dataset, "test", test_count)
    torch.manual_seed(0)
    print(f"{len(train)} pictures from {dataset} to train on, {len(test)} to test on; on {chosen}.")
    recipe = shortened(DETECTOR_RECIPES[model_size], 2 * steps)
    return DetectionLesson(chosen, train, validation, test, detector_config(model_size), recipe)


def set_up_hands(
    device: str = "auto", dataset: str = "studio-hands", size: str = "quick"
) -> HandLesson:
    """The same for the lessons on a hand's pose, where `size` sets the data and the run's length.

    For a dataset that has only a test split, the studio stands in as the training set.
    """
    _, steps, train_count, test_count = choose("size", size, SIZES)
    choose("dataset for this lesson", dataset, dict.fromkeys(HANDS))
    chosen, test = pick_device(device), with_hands(datasets.load(dataset, "test", test_count))
    source = dataset if "train" in CATALOG[dataset].splits else "studio-hands"
    train, validation = _split(source, train_count)
    mixture, solid = [(train, 1)], test
    if "xyz" not in test.labels:
        mixture.append((datasets.load("studio-hands", "train", train_count), 1))
        solid = datasets.load("studio-hands", "test", test_count)
    torch.manual_seed(0)
    print(f"{len(train)} hands from {source} to train on, {len(test)} to test on; on {chosen}.")
    recipe = HAND_RECIPES["course"]
    schedule = replace(recipe.schedule, steps=steps, batch_size=16, rate=6e-3)
    return HandLesson(chosen, mixture, validation, test, solid, replace(recipe, schedule=schedule))
