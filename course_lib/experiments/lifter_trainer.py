"""What `pose-course train lifter` and `pose-course train body3d` do."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from course_lib import weights
from course_lib.datasets.motions import describe_motion, load_views
from course_lib.errors import CourseError, choose
from course_lib.experiments.recipes import BODY_RECIPES, LIFTER_RECIPES
from course_lib.experiments.trainer import command_line, run_folder, save_run
from course_lib.models.body_lifter import body_lifter_config
from course_lib.models.lifter import lifter_config
from course_lib.training import History
from course_lib.training.lifting import Variety, fit_lifter
from course_lib.training.stages import fingerprint

LIFTERS: dict[str, tuple[Any, Any]] = {
    "lifter": (LIFTER_RECIPES, lifter_config),
    "body3d": (BODY_RECIPES, body_lifter_config),
}
VALIDATION_LIMIT = 8000


def train_lifter(
    kind: str = "lifter",
    size: str = "quick",
    dataset: str = "studio",
    out: str | Path | None = None,
    *,
    init: str | None = None,
    detections: str | Path | None = None,
    validate: bool = False,
    limit: int | None = None,
    device: str = "auto",
    compile: bool = False,
    progress: bool = True,
    **changes: Any,
) -> tuple[Path, History]:
    """Train by a size's recipe, with `changes` to its `Schedule`. The same call resumes.

    With `validate`, some of the training subjects are held out and scored. A model that starts
    from `init` keeps its statistics. Poses that come with `detections` are not varied.
    """
    recipes, configure = choose("lifter", kind, LIFTERS)
    recipe, config = choose("size", size, recipes), configure(size)
    changes = {key: value for key, value in changes.items() if value is not None}
    schedule = replace(recipe.schedule, **changes)
    if detections and kind != "lifter":
        raise CourseError("--detections is for lifter only. body3d makes up its own mistakes.")
    folder = run_folder(kind, size, out)
    saved = weights.read(init) if init else None
    if saved and type(weights.config_of(saved)) is not type(config):
        raise CourseError(f"{init} is another kind of model, so {kind} cannot start from it.")
    torch.manual_seed(schedule.seed)
    model = weights.load_model(init) if init else weights.network_for(config)(config)

    file = Path(detections).name if detections else None
    flags: dict[str, Any] = {"size": size, "dataset": dataset, "init": init, "detections": file}
    flags |= {"validate": validate or None, "limit": limit} | changes | {"out": out}
    before = saved.card if saved else weights.Card()
    terms = before.terms | {dataset: describe_motion(dataset).terms}
    card = weights.Card([*before.commands, command_line(kind, flags)], terms)
    history = fit_lifter(
        model,
        load_views(dataset, "fit" if validate else "train", limit, detections),
        schedule,
        Variety() if detections else recipe.variety,
        validation=load_views(dataset, "val", VALIDATION_LIMIT, detections) if validate else None,
        calibrate=not init,
        folder=folder,
        settings={"init": saved and fingerprint(saved.tensors), "detections": file},
        card=card,
        device=device,
        compile=compile,
        progress=progress,
    )
    save_run(model, folder, card, history, f"{dataset} val MPJPE")
    return folder, history
