"""A lesson's choices of device, dataset and size, and the shipped weights in a student's class."""

from dataclasses import dataclass, replace
from typing import Any

import torch

from course_lib import datasets
from course_lib.datasets import PoseDataset
from course_lib.devices import pick_device
from course_lib.errors import CourseError, choose
from course_lib.experiments.recipes import DEEPPOSE_RECIPES, RECIPES, Recipe
from course_lib.models.cascade import CascadeConfig, cascade_config
from course_lib.models.hourglass import HourglassConfig, hourglass_config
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


@dataclass(frozen=True)
class Lesson:
    """Datasets are in the 14 joints of `skeletons.LSP`, whichever was chosen."""

    device: torch.device
    train: PoseDataset
    validation: PoseDataset  # carved from the training split
    test: PoseDataset
    hourglass: HourglassConfig
    recipe: Recipe  # the hourglass's
    deeppose: CascadeConfig  # its `first` is the network of stage 1
    deeppose_recipe: Recipe

    def shipped(self, name: str = "hourglass", network: Any = None, part: str = "") -> Any:
        """Shipped weights on the lesson's device, in your `network` class if they still fit it.

        `part` picks one module of the model, such as the "first" stage of DeepPose.
        """
        reference = load_model(name).get_submodule(part)
        if network is None:
            return reference.to(self.device)
        side = reference.config.input_size
        probe = torch.rand(1, 3, side, side, generator=torch.Generator().manual_seed(0))
        try:
            yours = network(reference.config).eval()
            yours.load_state_dict(reference.state_dict())
            with torch.no_grad():
                torch.testing.assert_close(yours(probe), reference(probe), rtol=1e-3, atol=1e-3)
        except (RuntimeError, AssertionError, TypeError) as error:
            reason = (str(error) or repr(error)).splitlines()[0]
            print(f"Your edited {network.__name__} no longer fits the shipped weights: {reason}")
            print("The analysis uses the library's class instead.")
            return reference.to(self.device)
        print(f"The shipped weights are running in your {network.__name__}.")
        return yours.to(self.device)


def set_up(device: str = "auto", dataset: str = "studio", size: str = "quick") -> Lesson:
    """Load (or render) the data, and seed the random numbers."""
    model_size, steps, train_count, test_count = choose("size", size, SIZES)
    info, chosen = datasets.catalog.describe(dataset), pick_device(device)
    if not set(LSP.joints) <= set(info.skeleton.joints) or len(info.splits) < 2:
        raise CourseError(
            f"Lessons need whole bodies with a neck and head, and a held-out split, which "
            f"{dataset} lacks. Use studio, lsp, parse or mpii."
        )
    train = datasets.load(dataset, "train", train_count).with_skeleton(LSP)
    test = datasets.load(dataset, info.splits[-1], test_count).with_skeleton(LSP)
    held_out = min(200, len(train) // 10)
    train, validation = train[:-held_out], train[-held_out:]

    def shortened(recipe: Recipe) -> Recipe:
        schedule = replace(recipe.schedule, steps=min(steps, recipe.schedule.steps))
        return replace(recipe, schedule=schedule)

    torch.manual_seed(0)
    print(f"{len(train)} people from {dataset} to train on, {len(test)} to test on; on {chosen}.")
    hourglass = hourglass_config(model_size, skeleton=LSP), shortened(RECIPES[model_size])
    deeppose = cascade_config(model_size), shortened(DEEPPOSE_RECIPES[model_size])
    return Lesson(chosen, train, validation, test, *hourglass, *deeppose)
