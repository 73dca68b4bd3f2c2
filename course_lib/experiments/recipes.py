"""What `pose-course train` does: a recipe for each size, applied to named datasets."""

import shlex
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch

from course_lib import datasets, weights
from course_lib.datasets.cache import digest
from course_lib.datasets.catalog import describe
from course_lib.errors import CourseError
from course_lib.models.hourglass import BACKBONE, MobileStem, StackedHourglass, hourglass_config
from course_lib.training import Augmentation, History, Schedule, fit

IMAGENET_TERMS = (
    f"The stem starts from timm's {BACKBONE}, whose weights are under Apache-2.0 and were trained "
    "on ImageNet, whose pictures are for non-commercial research and education."
)
VALIDATION_LIMIT = 200


@dataclass(frozen=True)
class Recipe:
    schedule: Schedule
    augmentation: Augmentation


_GENTLE = Augmentation(zoom=0.12, shift=0.03, degrees=12, tint=0.1)
_VARIED = Augmentation(
    margin=0.9,
    zoom=0.15,
    shift=0.03,
    degrees=25,
    rotated=0.6,
    tint=0.1,
    lighting=0.25,
    covered=0.3,
    careless=0.15,
)
RECIPES = {
    "quick": Recipe(Schedule(steps=400, batch_size=16, rate=8e-3, weight_decay=0), _GENTLE),
    "course": Recipe(Schedule(steps=10_000, batch_size=64, weight_decay=0.05), _VARIED),
    "paper": Recipe(
        Schedule(370_000, 6, "rmsprop", 2.5e-4, weight_decay=0, warmup=0, decay="drop", final=0.2),
        Augmentation(),
    ),
}


def parse_mixture(text: str) -> list[tuple[str, int]]:
    """Read "lsp:3+studio" as LSP three times an epoch and the studio once."""
    mixture = []
    for part in text.split("+"):
        name, _, times = (word.strip() for word in part.partition(":"))
        describe(name)
        if times and not (times.isdecimal() and int(times) > 0):
            raise CourseError(f"In {part!r}, the number of repeats must be 1 or more.")
        mixture.append((name, int(times or 1)))
    if len({describe(name).observer_centric for name, _ in mixture}) > 1:
        raise CourseError(
            f"{text} mixes the person's own left and right with the viewer's, so their labels "
            "would contradict each other."
        )
    return mixture


def train_model(
    kind: str = "hourglass",
    size: str = "quick",
    dataset: str = "studio",
    out: str | Path | None = None,
    *,
    init: str | None = None,
    input_size: int | None = None,
    close_ups: float | None = None,
    limit: int | None = None,
    device: str = "auto",
    compile: bool = False,
    progress: bool = True,
    **changes: Any,
) -> tuple[Path, History]:
    """Train by a size's recipe, with `changes` to its `Schedule`. Gives the run's folder.

    The model takes the first dataset's skeleton, unless it starts from the weights in `init`.
    The same call resumes an interrupted run.
    """
    if kind not in weights.KINDS:
        raise CourseError(f"Cannot train {kind!r}. Choose from: {', '.join(weights.KINDS)}.")
    mixture = parse_mixture(dataset)
    config = hourglass_config(size, skeleton=describe(mixture[0][0]).skeleton)
    changes = {key: value for key, value in changes.items() if value is not None}
    schedule = replace(RECIPES[size].schedule, **changes)
    folder = Path(out or f"runs/{kind}-{size}")
    if (folder / weights.WEIGHTS_FILE).exists() and not (folder / weights.CHECKPOINT_FILE).exists():
        raise CourseError(f"{folder} already holds a trained model. Choose another folder.")

    start = weights.read(init) if init else None
    config = weights.config_of(start) if start else config
    config = replace(config, input_size=input_size or config.input_size)
    torch.manual_seed(schedule.seed)
    fresh = start is None and not (folder / weights.CHECKPOINT_FILE).exists()
    model = StackedHourglass(config, pretrained=fresh)
    if start:
        model.load_state_dict(start.part("model."))
    if isinstance(model.stem, MobileStem):
        model.stem.freeze()

    flags: dict[str, Any] = {
        "size": size,
        "dataset": dataset,
        "init": init,
        "input_size": input_size,
        "close_ups": close_ups,
        "limit": limit,
    }
    words = ["pose-course", "train", kind]
    for key, value in (flags | changes | {"out": out}).items():
        words += [] if value is None else [f"--{key.replace('_', '-')}", str(value)]
    before = start.card if start else weights.Card()
    terms = before.terms | {name: describe(name).terms for name, _ in mixture}
    if config.stem == "mobilenet":
        terms["imagenet"] = IMAGENET_TERMS
    card = weights.Card([*before.commands, shlex.join(words)], terms)

    few = min(limit or VALIDATION_LIMIT, VALIDATION_LIMIT)
    with_val = next((name for name, _ in mixture if "val" in describe(name).splits), None)
    history = fit(
        model,
        [(datasets.load(name, "train", limit), times) for name, times in mixture],
        schedule,
        replace(RECIPES[size].augmentation, close_ups=close_ups or 0.0),
        validation=datasets.load(with_val, "val", few) if with_val else None,
        folder=folder,
        settings={"init": start and digest([v.numpy().tobytes() for v in start.tensors.values()])},
        card=card,
        device=device,
        compile=compile,
        progress=progress,
    )
    scores = {f"{with_val} val PCK@0.2, plain crops": s for s in history.scores.values()}
    weights.save_model(model, folder / weights.WEIGHTS_FILE, replace(card, scores=scores))
    return folder, history
