"""Make a finished run one of the course's shipped models, with its scores on its card."""

from dataclasses import replace
from pathlib import Path

from course_lib import weights
from course_lib.datasets.catalog import describe
from course_lib.experiments.tables import markdown_table
from course_lib.inference import evaluate
from course_lib.inference.predictor import FINDER
from course_lib.models.cascade import Cascade
from course_lib.models.hourglass import StackedHourglass

SCORED_ON = ("lsp", "parse", "studio")


def _head(dataset: str, split: str) -> str:
    """A column's heading. The split "test@2" is the test set, after two stages of a cascade."""
    split, _, stages = split.partition("@")
    kind = "real" if describe(dataset).read else "synthetic"
    return f"`{dataset}` {split} ({kind})" + (f", `--stages {stages}`" if stages else "")


def card_page(name: str) -> str:
    """A model's card as Markdown."""
    saved = weights.read(name)
    config, card = weights.config_of(saved), saved.card
    columns: dict[str, dict[str, str]] = {}
    for key, value in card.scores.items():
        dataset, split, metric = key.split(" ", 2)
        columns.setdefault(_head(dataset, split), {})[metric] = f"{value:.1f}"
    metrics = dict.fromkeys(metric for column in columns.values() for metric in column)
    rows = [
        [metric, *(column.get(metric, "") for column in columns.values())] for metric in metrics
    ]
    sections = [
        f"# {name}",
        "This page is generated from the card inside the weights file.",
        "## Input and output",
        f"{weights.INPUT} Here `input_size` is {config.input_size}.",
        f"Skeleton `{config.skeleton.name}`: {', '.join(config.skeleton.joints)}.",
        "## Scores",
        f"In percent, from `pose-course evaluate {name} --dataset NAME`: whole pictures, no box, "
        "with the flip test.",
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
    name = name or ("hourglass" if isinstance(model, StackedHourglass) else "deeppose")
    path = weights.SHIPPED / f"{name}.safetensors"
    weights.save_model(model, path, card)  # first, because the subject finder uses shipped weights
    trials: list[tuple[str, int | None]] = [(dataset, None) for dataset in SCORED_ON]
    if name == FINDER:
        trials.append(("no-people", None))
    if isinstance(model, Cascade):
        trials += [("lsp", stages) for stages in range(1, model.config.stages)]
    scores = {}
    for dataset, stages in trials:
        split = f"test@{stages}" if stages else "test"
        for metric, value in evaluate(name, dataset, stages=stages).scores.items():
            scores[f"{dataset} {split} {metric}"] = round(value, 3)
    weights.save_model(model, path, replace(card, scores=scores, notes=notes))
    path.with_suffix(".md").write_text(card_page(name), encoding="utf-8")
    return path
