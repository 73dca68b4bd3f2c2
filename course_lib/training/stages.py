"""Grow a DeepPose cascade by one stage, which then practises on the errors of those before it."""

from dataclasses import replace
from typing import Any

from torch import Tensor, nn

from course_lib.datasets import PoseDataset
from course_lib.datasets.cache import digest
from course_lib.models.cascade import Cascade, CascadeConfig, Refiner, fit_errors
from course_lib.models.deeppose import DeepPose
from course_lib.training.fit import locate_people
from course_lib.training.optimizers import Schedule

ERROR_SAMPLES = 1000  # people whose errors are enough to fit 4K numbers


def borrow(model: nn.Module, tensors: dict[str, Tensor]) -> None:
    """Copy into `model` whichever of `tensors` fit it by name and shape."""
    own = model.state_dict()
    fitting = {k: v for k, v in tensors.items() if k in own and own[k].shape == v.shape}
    model.load_state_dict(fitting, strict=False)


def as_cascade(first: DeepPose, config: CascadeConfig) -> Cascade:
    """A cascade that so far has only this first stage."""
    cascade = Cascade(replace(config, first=first.config, stages=1))
    cascade.first = first
    return cascade.eval().to(next(first.parameters()).device)


def fingerprint(tensors: dict[str, Tensor]) -> str:
    """Names the weights that a run starts from, so that it cannot be resumed on top of others."""
    return digest([value.cpu().numpy().tobytes() for value in tensors.values()])


def stage_seed(seed: int, stage: int) -> int:
    """Each stage needs its own, or it would be shown the very crops that the last one was."""
    return seed + 1000 * (stage - 1)


def refining(first: Schedule, config: CascadeConfig) -> Schedule:
    """The last stage's schedule: half the first one's steps, on batches with as many pixels."""
    shrink = (config.first.input_size / config.refiner.input_size) ** 2 / len(config.skeleton)
    people = max(2, round(first.batch_size * shrink))
    seed = stage_seed(first.seed, config.stages)
    return replace(first, steps=max(1, first.steps // 2), batch_size=people, seed=seed)


def add_stage(
    cascade: Any, data: PoseDataset, margin: float = 1.0, start: nn.Module | None = None
) -> None:
    """Give a cascade one more refiner, ready for `fit`, with its errors on the training `data`.

    It starts from the refiner `start`, or else the one before it, or else the first stage's trunk.
    """
    people = data[:ERROR_SAMPLES].with_skeleton(cascade.config.skeleton)
    refiner = Refiner(cascade.config)
    if start or cascade.refiners:
        borrow(refiner, (start or cascade.refiners[-1]).state_dict())
    else:
        borrow(refiner.network.trunk, cascade.first.trunk.state_dict())
    predicted, truth = locate_people(cascade, people, margin)
    refiner.mean, refiner.deviation = fit_errors(predicted, truth, people.labels["labelled"])
    cascade.add(refiner.eval().to(next(cascade.parameters()).device))
