"""Make a finished run one of the course's shipped models, with its scores on its card."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from course_lib import weights
from course_lib.datasets.catalog import shows_photographs
from course_lib.experiments.tables import markdown_table
from course_lib.inference import evaluate
from course_lib.inference.export import write_graph
from course_lib.inference.lifting import steadiness
from course_lib.inference.predictor import FAST, FINDER
from course_lib.models.body_lifter import BodyLifter
from course_lib.models.cascade import Cascade
from course_lib.models.chained import ChainedPose
from course_lib.models.chained_video import VideoChain
from course_lib.models.hand_detector import HandDetector
from course_lib.models.hand_gcn import HandGCN
from course_lib.models.hand_maps import HandMaps
from course_lib.models.hourglass import StackedHourglass
from course_lib.models.lifter import Layers, Lifter
from course_lib.skeletons import HAND

SCORED_ON, LIFTERS_SCORED_ON = ("lsp", "parse", "studio"), ("mocap", "studio")
NAMES = {StackedHourglass: "hourglass", Lifter: "lifter", BodyLifter: "body3d"}
NAMES |= {ChainedPose: "chained", VideoChain: "chained-video"}
NAMES |= {HandDetector: "hand-detector", HandGCN: "hand", HandMaps: "hand"}
_HANDS = ("ge2019", "hand-keypoints", "studio-hands")
#: The image chain is scored on video too, as the video chain's per-frame rival.
OTHERS_SCORED_ON = {
    ChainedPose: (*SCORED_ON, "lsp-moving", "mocap-clips"),
    VideoChain: ("lsp-moving", "mocap-clips", "lsp"),
    HandDetector: ("hands-pasted", "hand-keypoints", "ge2019", "no-people", "studio-hand-scenes"),
    HandGCN: _HANDS,
    HandMaps: _HANDS,
}
PLANNED = (FINDER, FAST, "hand-detector", "hand")  # which run in ONNX Runtime on a CPU
STEADINESS = "median move, when enlarged and off centre"


def _head(dataset: str, split: str) -> str:
    """A column's heading. The split "test@2" is the test set, after two stages of a cascade."""
    split, _, stages = split.partition("@")
    kind = "real" if dataset == "mocap" or shows_photographs(dataset) else "synthetic"
    return f"`{dataset}` {split} ({kind})" + (f", `--stages {stages}`" if stages else "")


def card_page(name: str) -> str:
    """A model's card as Markdown."""
    saved = weights.read(name)
    config: Any = weights.config_of(saved)
    card = saved.card
    columns: dict[str, dict[str, str]] = {}
    for key, value in card.scores.items():
        dataset, split, metric = key.split(" ", 2)
        columns.setdefault(_head(dataset, split), {})[metric] = f"{value:.1f}"
    metrics = dict.fromkeys(metric for column in columns.values() for metric in column)
    rows = [
        [metric, *(column.get(metric, "") for column in columns.values())] for metric in metrics
    ]
    command = f"`pose-course evaluate {name} --dataset NAME`"
    if config.skeleton == HAND:
        takes = f"{config.INPUT} Here `input_size` is {config.input_size}."
        method = f"From {command}. [Hands](../../docs/hands.md#scoring) defines each score."
    elif hasattr(config, "INPUT"):
        lacking = ", ".join(j for j in config.skeleton.joints if j not in config.inputs.joints)
        takes = config.INPUT + (f" Its input joints are these less {lacking}." if lacking else "")
        method = f"In millimetres, from {command}: true 2D, with the flip test."
    else:
        takes = f"{weights.INPUT} Here `input_size` is {config.input_size}."
        method = f"In percent, from {command}: whole pictures, no box, with the flip test."
        if any(key.startswith("lsp-moving") for key in card.scores):
            method += " In clips the whole frame is the crop, and lower jitter is better."
    sections = [
        f"# {name}",
        "This page is generated from the card inside the weights file.",
        "## Input and output",
        takes,
        f"Skeleton `{config.skeleton.name}`: {', '.join(config.skeleton.joints)}.",
        "## Scores",
        method,
        markdown_table(["", *columns], rows),
        "## Training",
        "\n".join(["```sh", *card.commands, "```"]),
        card.notes,
        "## Data and terms",
        "The course's MIT licence covers its code, and not these weights. They carry the terms of "
        "what they were trained on, so treat them as for research and education only.",
        "\n".join(f"- `{source}`: {terms}" for source, terms in card.terms.items()),
    ]
    return "\n\n".join(filter(None, sections)) + "\n"


def ship(run: str | Path, name: str | None = None, notes: str = "") -> Path:
    """Copy a run's model into the package, score that copy, and write its card beside it.

    Unless it is given another `name`, it replaces the shipped model of its own kind.
    """
    model, card = weights.load_model(run), weights.read(run).card
    name = name or NAMES.get(type(model), "deeppose")
    path = weights.SHIPPED / f"{name}.safetensors"
    weights.save_model(model, path, card)  # first, because the subject finder uses shipped weights
    if name in PLANNED:
        write_graph(name)
    usual = LIFTERS_SCORED_ON if isinstance(model.config, Layers) else SCORED_ON
    scored_on = OTHERS_SCORED_ON.get(type(model), usual)
    trials: list[tuple[str, int | None]] = [(dataset, None) for dataset in scored_on]
    if name in (FINDER, FAST):
        trials += [(dataset, None) for dataset in ("lsp-pasted", "lsp-waist", "no-people")]
    if isinstance(model, Cascade):
        trials += [("lsp", stages) for stages in range(1, model.config.stages)]
    scores = {}
    for dataset, stages in trials:
        split = f"test@{stages}" if stages else "test"
        for metric, value in evaluate(name, dataset, stages=stages).scores.items():
            scores[f"{dataset} {split} {metric}"] = round(value, 3)
    if isinstance(model, BodyLifter):
        scores[f"lsp test {STEADINESS}"] = round(steadiness(name), 3)
    weights.save_model(model, path, replace(card, scores=scores, notes=notes))
    path.with_suffix(".md").write_text(card_page(name), encoding="utf-8")
    return path
