"""What `pose-course train` does: a size's recipe, applied to named datasets."""

import shlex
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from course_lib import datasets, metrics, weights
from course_lib.datasets.catalog import describe
from course_lib.datasets.own import is_label_file
from course_lib.errors import CourseError, choose
from course_lib.experiments import starts
from course_lib.experiments.recipes import (
    CHAIN_RECIPES,
    DEEPPOSE_RECIPES,
    FINE_TUNING,
    RECIPES,
    VIDEO_RECIPES,
)
from course_lib.models.backbone import BACKBONE, MobileNet, freeze_early_layers
from course_lib.models.cascade import STAGES, Cascade, cascade_config
from course_lib.models.encoders import INCEPTION, InceptionEncoder
from course_lib.models.lifter import Layers
from course_lib.models.pyramids import RESNET, ResNetPyramid
from course_lib.skeletons import CUSTOM, HAND
from course_lib.training import History, Schedule, fit
from course_lib.training.stages import add_stage, as_cascade, fingerprint, refining
from course_lib.training.team import leads

IMAGENET_TERMS = (
    "The first layers start from timm's {}, whose weights are under Apache-2.0 and were "
    "trained on ImageNet, whose pictures are for non-commercial research and education."
)
PRETRAINED = {MobileNet: BACKBONE, InceptionEncoder: INCEPTION, ResNetPyramid: RESNET}
VALIDATION_LIMIT, VALIDATION_CLIPS = 200, 20


def parse_mixture(text: str) -> list[tuple[str, int]]:
    """Read "lsp:3+studio" as LSP three times an epoch and the studio once."""
    mixture = []
    for part in [text] if Path(text).is_file() else text.split("+"):
        words = (part, "", "") if is_label_file(part.strip()) else part.rpartition(":")
        name, times = (words[0] or part).strip(), words[2].strip() if words[0] else ""
        describe(name)
        if times and not (times.isdecimal() and int(times) > 0):
            raise CourseError(f"In {part!r}, the number of repeats must be 1 or more.")
        mixture.append((name, int(times or 1)))
    if len({describe(name).rename_sides for name, _ in mixture}) > 1:
        raise CourseError(
            f"{text} mixes different rules for which side is left, so their labels "
            "would contradict each other."
        )
    return mixture


#: For each kind of model: its recipes, and how to make the network that is trained first
TRAINABLE = {
    "hourglass": (RECIPES, starts.start_hourglass),
    "deeppose": (DEEPPOSE_RECIPES, starts.start_deeppose),
    "chained": (CHAIN_RECIPES, starts.start_chain),
    "chained-video": (VIDEO_RECIPES, starts.start_video_chain),
}
#: The options that only one kind of model has
ONLY_FOR = {"stages": "deeppose", "sigma": "deeppose", "order": "chained", "teacher": "hourglass"}
ONLY_FOR |= {"frames": "chained-video", "horizon": "chained-video"}


def command_line(kind: str, flags: dict[str, Any]) -> str:
    """The command that a card records. A flag that is None is left out, and True has no value."""
    words = ["pose-course", "train", kind]
    for key, value in flags.items():
        if value is not None:
            words += [f"--{key.replace('_', '-')}", *([] if value is True else [str(value)])]
    return shlex.join(words)


def new_card(
    kind: str,
    flags: dict[str, Any],
    model: Any,
    mixture: list[tuple[str, int]],
    *sources: weights.Saved | None,
) -> weights.Card:
    """A run's card: those of the weights that it learns from, with its command and data added."""
    cards = [source.card for source in sources if source]
    commands = dict.fromkeys(command for card in cards for command in card.commands)
    terms = {name: text for card in cards for name, text in card.terms.items()}
    terms |= {name: describe(name).terms for name, _ in mixture}
    for layers, source in PRETRAINED.items():
        if any(isinstance(part, layers) for part in model.modules()):
            terms["imagenet"] = IMAGENET_TERMS.format(source)
    return weights.Card([*commands, command_line(kind, flags)], terms)


def run_folder(kind: str, size: str, out: str | Path | None) -> Path:
    """Where a run is kept, unless that would replace a model that cannot be resumed."""
    folder = Path(out or f"runs/{kind}-{size}")
    if (folder / weights.WEIGHTS_FILE).exists() and not (folder / weights.CHECKPOINT_FILE).exists():
        raise CourseError(f"{folder} already holds a trained model. Choose another folder.")
    return folder


def save_run(model: Any, folder: Path, card: weights.Card, history: History, score: str) -> None:
    """Write a finished run's model. Its card gets the last validation, under the name `score`."""
    if leads():
        scores = {score: [*history.scores.values()][-1]} if history.scores else {}
        weights.save_model(model, folder / weights.WEIGHTS_FILE, replace(card, scores=scores))


def train_model(
    kind: str = "hourglass",
    size: str = "quick",
    dataset: str = "studio",
    out: str | Path | None = None,
    *,
    init: str | None = None,
    teacher: str | None = None,
    input_size: int | None = None,
    close_ups: float | None = None,
    stages: int | None = None,
    sigma: float | None = None,
    order: str | None = None,
    frames: int | None = None,
    horizon: int | None = None,
    limit: int | None = None,
    device: str = "auto",
    compile: bool = False,
    progress: bool = True,
    **changes: Any,
) -> tuple[Path, History]:
    """Train by a size's recipe, with `changes` to its `Schedule`. Gives the run's folder.

    The model takes the first dataset's skeleton, unless it starts from one of its own kind in
    `init` and that dataset is one of the course's. DeepPose's `stages` are trained in turn, and
    their histories joined end to end. A chain's `order` is its joints' names, with commas between.
    The same call resumes a run.
    """
    recipes, begin = choose("model to train", kind, TRAINABLE)
    recipe, mixture = choose("size", size, recipes), parse_mixture(dataset)
    if hands := [name for name, _ in mixture if describe(name).skeleton == HAND]:
        raise CourseError(f"{hands[0]} is a dataset of hands. Train hand or hand-detector on it.")
    skeleton = describe(mixture[0][0]).skeleton
    if skeleton.name == CUSTOM:
        if kind != "hourglass" or close_ups:
            raise CourseError("Labels of your own train only the hourglass, with no --close-ups.")
        recipe = FINE_TUNING if init else recipe
    changes = {key: value for key, value in changes.items() if value is not None}
    schedule = replace(recipe.schedule, **changes)
    how: Any = replace(recipe.augmentation, close_ups=close_ups or 0.0)
    special: dict[str, Any] = {"stages": stages, "sigma": sigma, "order": order}
    special |= {"frames": frames, "horizon": horizon, "teacher": teacher}
    for flag, value in special.items():
        if value is not None and kind != ONLY_FOR[flag]:
            raise CourseError(f"--{flag} is for {ONLY_FOR[flag]} only.")
        if value is not None and flag in ("stages", "sigma") and not 0 < value < torch.inf:
            raise CourseError(f"--{flag} must be positive.")
    how = how if frames is None else replace(how, frames=frames)
    design: dict[str, Any] = {} if horizon is None else {"horizon": horizon}
    design |= {} if order is None else {"order": tuple(order.replace(",", " ").split())}
    folder = run_folder(kind, size, out)
    resuming = (folder / weights.CHECKPOINT_FILE).exists()
    stages = stages or STAGES
    if resuming and getattr(weights.config_of(weights.read(folder)), "stages", 0) > stages:
        raise CourseError(
            f"{folder} holds a model with more stages, which would be lost. To score only the "
            "first few, use `evaluate --stages`."
        )

    saved, start = (weights.read(init), weights.load_model(init)) if init else (None, None)
    if start and isinstance(start.config, Layers):
        raise CourseError(f"{init} is a lifter, so {kind} cannot start from it.")
    if start and start.config.skeleton == HAND:
        raise CourseError(f"{init} is a model of hands, so {kind} cannot start from it.")
    torch.manual_seed(schedule.seed)
    model: Any = begin(size, skeleton, start, input_size, not (start or resuming), **design)

    flags: dict[str, Any] = {
        "size": size,
        "dataset": dataset,
        "init": init,
        "input_size": input_size,
    }
    flags |= {"close_ups": close_ups, **special, "limit": limit}
    flags |= changes | {"out": out}
    taught_by = weights.read(teacher) if teacher else None
    card = new_card(kind, flags, model, mixture, saved, taught_by)

    data = [(datasets.load(name, "train", limit), times) for name, times in mixture]
    with_val = next((name for name, _ in mixture if "val" in describe(name).splits), None)
    few = VALIDATION_CLIPS if with_val and describe(with_val).video else VALIDATION_LIMIT
    few = min(limit or few, few)

    def run(model: Any, schedule: Schedule, folder: Path, origin: str | None) -> History:
        freeze_early_layers(model)
        options: dict[str, Any] = {"device": device, "compile": compile, "progress": progress}
        held_out = datasets.load(with_val, "val", few) if with_val else None
        options |= {"folder": folder, "settings": {"init": origin}, "card": card}
        options["teacher"] = weights.load_model(teacher) if teacher else None
        options["settings"]["teacher"] = taught_by and fingerprint(taught_by.tensors)
        return fit(model, data, schedule, how, validation=held_out, **options)

    history = run(model, schedule, folder, fingerprint(saved.tensors) if saved else None)
    if kind == "deeppose":
        plan = start.config if isinstance(start, Cascade) else cascade_config(size, model.config)
        model = as_cascade(model, replace(plan, sigma=sigma or plan.sigma))
        for stage in range(2, stages + 1):
            earlier: Any = start.refiners[stage - 2 :] if isinstance(start, Cascade) else []
            origin = fingerprint(model.state_dict())
            torch.manual_seed(schedule.seed)  # the same start, whether or not we have resumed
            add_stage(model, data[0][0], how.margin, *earlier[:1])
            history += run(
                model, refining(schedule, model.config), folder / f"stage{stage}", origin
            )
    score = metrics.BOX_PCK if model.config.skeleton.name == CUSTOM else "PCK@0.2"
    save_run(model, folder, card, history, f"{with_val} val {score}, plain crops")
    return folder, history
