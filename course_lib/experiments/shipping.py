"""Make a finished run one of the course's shipped models, with its scores on its card."""

from dataclasses import replace
from pathlib import Path

from course_lib import weights
from course_lib.datasets.catalog import describe
from course_lib.inference import evaluate

SCORED_ON = ("lsp", "parse", "studio", "no-people")


def card_page(name: str) -> str:
    """A model's card as Markdown."""
    saved = weights.read(name)
    config, card = weights.config_of(saved), saved.card
    table: dict[str, dict[str, float]] = {}
    for key, value in card.scores.items():
        dataset, _, metric = key.split(" ", 2)
        table.setdefault(metric, {})[dataset] = value
    heads = [f"`{d}` test ({'real' if describe(d).read else 'synthetic'})" for d in SCORED_ON]
    sections = [
        f"# {name}",
        "This page is generated from the card inside the weights file.",
        "## Input and output",
        f"{weights.INPUT} Here `input_size` is {config.input_size}.",
        f"Skeleton `{config.skeleton.name}`: {', '.join(config.skeleton.joints)}.",
        "## Scores",
        f"In percent, from `pose-course evaluate {name} --dataset NAME`: whole pictures, no box, "
        "with the flip test.",
        "\n".join(
            [f"| | {' | '.join(heads)} |", "|---|" + "---:|" * len(heads)]
            + [
                f"| {metric} | "
                + " | ".join(f"{row[d]:.1f}" if d in row else "" for d in SCORED_ON)
                + " |"
                for metric, row in table.items()
            ]
        ),
        "## Training",
        "\n".join(["```sh", *card.commands, "```"]),
        card.notes,
        "## Data and terms",
        "The course's MIT licence covers its code, and not these weights. They carry the terms of "
        "what they were trained on, so treat them as for research and education only.",
        "\n".join(f"- `{source}`: {terms}" for source, terms in card.terms.items()),
    ]
    return "\n\n".join(filter(None, sections)) + "\n"


def ship(run: str | Path, name: str = "hourglass", notes: str = "") -> Path:
    """Copy a run's model into the package, score that copy, and write its card beside it."""
    model, card = weights.load_model(run), weights.read(run).card
    path = weights.SHIPPED / f"{name}.safetensors"
    weights.save_model(model, path, card)  # first, because the subject finder uses shipped weights
    scores = {
        f"{dataset} test {metric}": round(value, 3)
        for dataset in SCORED_ON
        for metric, value in evaluate(name, dataset).scores.items()
    }
    weights.save_model(model, path, replace(card, scores=scores, notes=notes))
    path.with_suffix(".md").write_text(card_page(name), encoding="utf-8")
    return path
