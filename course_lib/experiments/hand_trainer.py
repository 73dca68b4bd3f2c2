"""What `pose-course train` does for `hand-detector`, `hand-maps` and `hand`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from course_lib import datasets, weights
from course_lib.datasets.catalog import describe
from course_lib.errors import CourseError, choose
from course_lib.experiments.recipes import DETECTOR_RECIPES, HAND_RECIPES
from course_lib.experiments.trainer import (
    VALIDATION_LIMIT,
    new_card,
    parse_mixture,
    run_folder,
    save_run,
)
from course_lib.models.backbone import freeze_early_layers
from course_lib.models.hand_detector import DetectorConfig, detector_config
from course_lib.models.hand_gcn import hand_gcn_config
from course_lib.models.hand_maps import HandMapsConfig, hand_maps_config
from course_lib.skeletons import HAND
from course_lib.training import History
from course_lib.training.detection import fit_detector
from course_lib.training.hands import fit_hands
from course_lib.training.stages import borrow, fingerprint

#: For each model: its recipes, its configurations and the dataset that it learns from by default
HAND_MODELS: dict[str, tuple[Any, Any, str]] = {
    "hand-detector": (DETECTOR_RECIPES, detector_config, "studio-hand-scenes"),
    "hand-maps": (HAND_RECIPES, hand_maps_config, "studio-hands"),
    "hand": (HAND_RECIPES, hand_gcn_config, "studio-hands"),
}


def _check_mixture(kind: str, names: list[str]) -> None:
    for name in names:
        info = describe(name)
        if info.skeleton != HAND and (kind, name) != ("hand-detector", "no-people"):
            raise CourseError(f"{name} is not a dataset of hands. Try {HAND_MODELS[kind][2]}.")
        if kind == "hand-detector" and info.gives_box:
            raise CourseError(
                f"{name}'s pictures may show hands that are not labelled, which a detector would "
                "learn to overlook."
            )


def _configure(fresh: Any, start: Any) -> Any:
    """The configuration of a run that starts from `start`. Maps may gain or lose their graph."""
    family = DetectorConfig if isinstance(fresh, DetectorConfig) else HandMapsConfig
    if not isinstance(start.config, family):
        raise CourseError("--init is another kind of model, so this one cannot start from it.")
    return replace(fresh, **{k: v for k, v in vars(start.config).items() if k in vars(fresh)})


def train_hands(
    kind: str = "hand",
    size: str = "quick",
    dataset: str | None = None,
    out: str | Path | None = None,
    *,
    init: str | None = None,
    input_size: int | None = None,
    limit: int | None = None,
    device: str = "auto",
    compile: bool = False,
    progress: bool = True,
    **changes: Any,
) -> tuple[Path, History]:
    """Train by a size's recipe, with `changes` to its `Schedule`. The same call resumes.

    A model that starts from `init` keeps its size, and a detector its anchors.
    """
    recipes, configure, usual = choose("hand model", kind, HAND_MODELS)
    recipe, config = choose("size", size, recipes), configure(size)
    mixture = parse_mixture(dataset := dataset or usual)
    _check_mixture(kind, [name for name, _ in mixture])
    changes = {key: value for key, value in changes.items() if value is not None}
    schedule, folder = replace(recipe.schedule, **changes), run_folder(kind, size, out)
    saved, start = (weights.read(init), weights.load_model(init)) if init else (None, None)
    config = _configure(config, start) if start else config
    config = replace(config, input_size=config.input_size if input_size is None else input_size)
    torch.manual_seed(schedule.seed)
    resuming = (folder / weights.CHECKPOINT_FILE).exists()
    model = weights.network_for(config)(config, not (start or resuming))
    borrow(model, start.state_dict() if start else {})
    if start and kind == "hand-detector":
        model.anchors *= config.input_size / start.config.input_size
    freeze_early_layers(model)

    flags = {"size": size, "dataset": dataset, "init": init, "input_size": input_size}
    card = new_card(kind, flags | {"limit": limit} | changes | {"out": out}, model, mixture, saved)
    data = [(datasets.load(name, "train", limit), times) for name, times in mixture]
    with_3d = any("xyz" in part.labels for part, _ in data)
    if kind != "hand-detector" and not (with_3d or start):
        raise CourseError(f"{dataset} has no 3D labels to learn depth from. Add +studio-hands.")
    scored = (n for n, _ in mixture if "val" in describe(n).splits and n != "no-people")
    with_val = next(scored, None)
    few = min(limit or VALIDATION_LIMIT, VALIDATION_LIMIT)
    options: dict[str, Any] = (
        {"cluster": not (start or resuming)} if kind == "hand-detector" else {}
    )
    trainer: Any = fit_detector if kind == "hand-detector" else fit_hands
    history = trainer(
        *(model, data, schedule, recipe.augmentation),
        validation=datasets.load(with_val, "val", few) if with_val else None,
        folder=folder,
        settings={"init": saved and fingerprint(saved.tensors)},
        card=card,
        device=device,
        compile=compile,
        progress=progress,
        **options,
    )
    save_run(model, folder, card, history, f"{with_val} val {history.metric}")
    return folder, history
