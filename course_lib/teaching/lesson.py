"""A lesson's choices of device, dataset and size, and the shipped weights in a student's class."""

from dataclasses import dataclass, replace
from typing import Any

import torch

from course_lib import datasets
from course_lib.datasets import PoseDataset, Views
from course_lib.datasets.clips import clips_in
from course_lib.datasets.renders import load_renders
from course_lib.devices import pick_device
from course_lib.errors import CourseError, choose
from course_lib.experiments.recipes import (
    BODY_RECIPES,
    CHAIN_RECIPES,
    DEEPPOSE_RECIPES,
    LIFTER_RECIPES,
    RECIPES,
    VIDEO_RECIPES,
    LifterRecipe,
    Recipe,
)
from course_lib.models.body_lifter import BodyLifterConfig, body_lifter_config
from course_lib.models.cascade import CascadeConfig, cascade_config
from course_lib.models.chained import ChainConfig, chain_config
from course_lib.models.hourglass import HourglassConfig, hourglass_config
from course_lib.models.lifter import Layers, LifterConfig, lifter_config
from course_lib.models.probe import probe
from course_lib.skeletons import LSP
from course_lib.weights import load_model

#: For each size: the model's size, the most steps of a live run, and people to train and test on.
#: "tiny" learns nothing; it only shows that a lesson runs.
SIZES = {
    "tiny": ("quick", 25, 64, 24),
    "quick": ("quick", 10_000, 1111, 200),
    "course": ("course", 3000, None, 1000),
    "paper": ("paper", 20_000, None, 1000),
}
#: For the lesson on video: the steps of its live run, and clips to train and test on
VIDEO_SIZES = {
    "tiny": (4, 6, 6),
    "quick": (125, 70, 24),
    "course": (1000, None, 100),
    "paper": (10_000, None, 100),
}


@dataclass(frozen=True)
class OnDevice:
    device: torch.device

    def shipped(self, name: str = "hourglass", network: Any = None, part: str = "") -> Any:
        """Shipped weights on the lesson's device, in your `network` class if they still fit it.

        `part` picks one module of the model, such as the "first" stage of DeepPose.
        """
        return self.adopt(load_model(name).get_submodule(part), network)

    def adopt(self, reference: Any, network: Any) -> Any:
        """The same for any of the library's models."""
        if network is None:
            return reference.to(self.device)
        config, lifter = reference.config, isinstance(reference.config, Layers)
        try:
            yours = network(config).eval()
            yours.load_state_dict(reference.state_dict())
            both = probe(yours, frames=5), probe(reference, frames=5)
            torch.testing.assert_close(*both, rtol=1e-3, atol=0.1 if lifter else 1e-3)
        except (RuntimeError, AssertionError, TypeError) as error:
            reason = (str(error) or repr(error)).splitlines()[0]
            print(f"Your edited {network.__name__} no longer fits the shipped weights: {reason}")
            print("The analysis uses the library's class instead.")
            return reference.to(self.device)
        print(f"The shipped weights are running in your {network.__name__}.")
        return yours.to(self.device)


@dataclass(frozen=True)
class Lesson(OnDevice):
    """Datasets are in the 14 joints of `skeletons.LSP`, whichever was chosen."""

    train: PoseDataset
    validation: PoseDataset  # carved from the training split
    test: PoseDataset
    hourglass: HourglassConfig
    recipe: Recipe  # the hourglass's
    deeppose: CascadeConfig  # its `first` is the network of stage 1
    deeppose_recipe: Recipe
    chain: ChainConfig
    chain_recipe: Recipe


@dataclass(frozen=True)
class VideoLesson(OnDevice):
    """Datasets are clips, end to end, in the 14 joints of `skeletons.LSP`."""

    train: PoseDataset
    test: PoseDataset
    recipe: Recipe  # for teaching a trained per-frame network to remember


@dataclass(frozen=True)
class LiftingLesson(OnDevice):
    """Poses are in the 17 joints of `skeletons.H36M`."""

    dataset: str
    train: Views
    validation: Views  # of people who are held out of `train`
    test: Views
    picture_count: int
    lifter: LifterConfig
    recipe: LifterRecipe
    body_lifter: BodyLifterConfig
    body_recipe: LifterRecipe

    def pictures(self) -> PoseDataset:
        """Studio pictures in LSP's joints, with their 3D. With mocap, of its test subjects."""
        motion = "mocap" if self.dataset == "mocap" else "studio"
        return load_renders(motion, "test", self.picture_count).with_skeleton(LSP)


def shortened(recipe: Any, steps: int) -> Any:
    """The recipe with no more than so many steps."""
    return replace(
        recipe, schedule=replace(recipe.schedule, steps=min(steps, recipe.schedule.steps))
    )


def set_up(device: str = "auto", dataset: str = "studio", size: str = "quick") -> Lesson:
    """Load (or render) the data, and seed the random numbers."""
    model_size, steps, train_count, test_count = choose("size", size, SIZES)
    info, chosen = datasets.catalog.describe(dataset), pick_device(device)
    if not set(LSP.joints) <= set(info.skeleton.joints) or len(info.splits) < 2 or info.video:
        raise CourseError(
            "This lesson needs stills of whole bodies with a neck and head, and a held-out split, "
            f"which {dataset} lacks. Use studio, lsp, parse or mpii."
        )
    train = datasets.load(dataset, "train", train_count).with_skeleton(LSP)
    test = datasets.load(dataset, info.splits[-1], test_count).with_skeleton(LSP)
    held_out = min(200, len(train) // 10)
    train, validation = train[:-held_out], train[-held_out:]
    torch.manual_seed(0)
    print(f"{len(train)} people from {dataset} to train on, {len(test)} to test on; on {chosen}.")
    hourglass = hourglass_config(model_size, skeleton=LSP), shortened(RECIPES[model_size], steps)
    deeppose = cascade_config(model_size), shortened(DEEPPOSE_RECIPES[model_size], steps)
    chain = chain_config(model_size, skeleton=LSP), shortened(CHAIN_RECIPES[model_size], steps)
    return Lesson(chosen, train, validation, test, *hourglass, *deeppose, *chain)


def set_up_video(
    device: str = "auto", dataset: str = "studio-clips", size: str = "quick"
) -> VideoLesson:
    """The same for the lesson on video, where `size` sets only the data and the run's length."""
    steps, train_count, test_count = choose("size", size, VIDEO_SIZES)
    videos = {name: info for name, info in datasets.CATALOG.items() if info.video}
    choose("video dataset", dataset, videos)
    chosen = pick_device(device)
    train = datasets.load(dataset, "train", train_count).with_skeleton(LSP)
    test = datasets.load(dataset, "test", test_count).with_skeleton(LSP)
    torch.manual_seed(0)
    counts = len(clips_in(train)), len(clips_in(test))
    print(f"{counts[0]} clips from {dataset} to train on, {counts[1]} to test on; on {chosen}.")
    recipe = VIDEO_RECIPES["course"]
    schedule = replace(recipe.schedule, steps=steps, batch_size=4)
    return VideoLesson(chosen, train, test, replace(recipe, schedule=schedule))


def set_up_lifting(
    device: str = "auto", dataset: str = "studio", size: str = "quick"
) -> LiftingLesson:
    """The same for the lessons on lifting, whose datasets are "studio", "mocap" and "h36m"."""
    model_size, steps, _, pictures = choose("size", size, SIZES)
    chosen, body_size = pick_device(device), "quick" if model_size == "quick" else "course"
    counts = {"fit": None, "val": 10 * pictures, "test": 20 * pictures}
    train, validation, test = (datasets.load_views(dataset, *part) for part in counts.items())
    torch.manual_seed(0)
    print(f"{len(train)} views from {dataset} to train on, {len(test)} to test on; on {chosen}.")
    lifter = lifter_config(model_size), shortened(LIFTER_RECIPES[model_size], steps)
    body = body_lifter_config(body_size), shortened(BODY_RECIPES[body_size], steps)
    return LiftingLesson(chosen, dataset, train, validation, test, pictures, *lifter, *body)
