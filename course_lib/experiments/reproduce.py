"""What `pose-course reproduce` does: train a claim's runs, measure them and write the result."""

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from course_lib.datasets.catalog import shows_photographs
from course_lib.errors import CourseError, choose
from course_lib.experiments import hand_measures, lifting_measures, measures
from course_lib.experiments.claims import CLAIMS, Claim
from course_lib.experiments.claims_page import claims_page
from course_lib.experiments.costs import cost_of
from course_lib.experiments.records import RECORDED, Record, Series, write_record
from course_lib.experiments.runs import SAMPLES, Lab, Run
from course_lib.files import checkout, replacing
from course_lib.models.cascade import CascadeConfig
from course_lib.models.lifter import Layers
from course_lib.training.collages import LAYERS

#: The score that a result keeps for a run, by what it learns from, if that is not a body's PCK
SCORES = {
    "motion": ("mpjpe", lifting_measures.mpjpe()),
    "collages": ("ap", hand_measures.learned_ap),
}
SCORES |= dict.fromkeys(
    ["hands", "studio hands"], ("pa_mpjpe", hand_measures.pa_mpjpe(holding=False))
)


def settings_of(run: Run, samples: int) -> dict[str, Any]:
    """How a run is declared, as JSON values, less skeletons and the seed."""
    parts = {"model": run.config, "schedule": run.schedule(samples, 0), "crops": run.augmentation}

    def without(entries: list[tuple[str, Any]]) -> dict[str, Any]:
        return {key: value for key, value in entries if key not in ("skeleton", "inputs", "seed")}

    return json.loads(json.dumps({k: asdict(v, dict_factory=without) for k, v in parts.items()}))


def _describe(run: Run, seeds: Sequence[int], lab: Lab) -> dict[str, Any]:
    trained, schedule = [lab.trained(run, seed) for seed in seeds], run.schedule(lab.samples, 0)
    model, config = trained[0].model, run.config
    metric, measure = SCORES.get(run.learns_from, ("pck", measures.pck()))
    cost = cost_of(model, repeats=1)
    crops_each = len(config.skeleton) if isinstance(config, CascadeConfig) else run.frames
    crops_each *= LAYERS if run.learns_from == "collages" else 1
    return {
        "parameters": cost.parameters,
        "multiply_adds": cost.flops // 2,
        "samples": schedule.steps * schedule.batch_size * crops_each,
        metric: [round(measure(one.model, lab.home_of(run)).value, 3) for one in trained],
        "seconds": [round(one.history.seconds) for one in trained],
        "hardware": sorted({one.hardware for one in trained}),
        "settings": settings_of(run, lab.samples),
    }


def run_claim(claim: Claim, lab: Lab, command: str = "") -> Record:
    """Train whatever `lab` does not have yet, and measure every variant with every seed."""
    variants = {}
    for label, (run, measure) in claim.variants.items():
        readings = []
        for seed in claim.seeds:
            model, *others = (lab.trained(each, seed).model for each in (run, *claim.also_runs))
            readings.append(measure(model, lab, *others))
        if not all(math.isfinite(v) for one in readings for v in (one.value, *one.y)):
            raise CourseError(f"{claim.name} has too few test people to measure “{label}” on.")
        curves = [[round(y, 2) for y in reading.y] for reading in readings]
        values = [round(reading.value, 3) for reading in readings]
        variants[label] = Series(run.name, values, readings[0].x, curves)
    last = claim.all_runs()[-1]
    lifter = isinstance(last.config, Layers)
    takes_pictures = any(run.learns_from != "motion" for run in claim.all_runs())
    floor = claim.floor or (lifting_measures.mean_pose if lifter else measures.mean_pose_pck)
    return Record(
        *(claim.name, claim.statement, claim.metric, command, lab.dataset),
        real=not takes_pictures
        if lab.dataset in ("mocap", "h36m")
        else shows_photographs(lab.dataset),
        seeds=list(claim.seeds),
        variants=variants,
        needs=claim.needs,
        runs={run.name: _describe(run, claim.seeds, lab) for run in claim.all_runs()},
        mean_pose=round(floor(lab.trained(last, claim.seeds[0]).model, lab).value, 3),
        lower_is_better=claim.lower_is_better,
    )


def reproduce(
    names: Sequence[str] = (),
    out: str | Path = "runs/claims",
    *,
    dataset: str | None = None,
    samples: int | None = None,
    limit: int | None = None,
    record: bool = False,
    device: str = "auto",
    progress: bool = True,
) -> Iterator[tuple[Record, Path]]:
    """Run the named claims, or all, and give each result with the file that it was written to.

    Runs and results are kept under `out`, apart for each scale, and the same call resumes. With
    `record`, the results also replace those that the lessons and the claims page show.
    """
    claims = [choose("claim", name, CLAIMS) for name in names or CLAIMS]
    root, samples = checkout(), SAMPLES if samples is None else samples
    labs: dict[str, Lab] = {}
    if samples < 1:
        raise CourseError(f"A run needs at least 1 sample, not {samples}.")
    if record and (root is None or dataset or limit or samples != SAMPLES):
        raise CourseError(
            "--record works only in a checkout, and without --dataset, --samples or --limit."
        )
    flags = {"dataset": dataset, "samples": None if samples == SAMPLES else samples, "limit": limit}
    words = "".join(f" --{key} {value}" for key, value in flags.items() if value is not None)
    sources: dict[tuple[Lab, str], Run] = {}
    for claim in claims:  # find any missing dataset now, and not after hours of training
        name = dataset or claim.dataset
        lab = labs.setdefault(name, Lab(Path(out), name, samples, limit, device, progress))
        if claim.floor and name != "studio":
            lab.load(choose(f"dataset for {claim.name}", name, {claim.dataset: name, "studio": ""}))
        for needed in claim.also_reads:
            lab.load(needed)
        sources |= {(lab.home_of(run), run.learns_from): run for run in claim.all_runs()}
    for (lab, _), run in sources.items():  # each once, however many runs share it
        lab.check_data(run)
    for claim in claims:
        name = dataset or claim.dataset
        result = run_claim(claim, labs[name], f"pose-course reproduce {claim.name}{words}")
        path = write_record(result, labs[name].folder)
        if record and root:
            path = write_record(result, RECORDED)
            with replacing(root / "docs" / "claims.md") as partial:
                partial.write_text(claims_page(), encoding="utf-8")
        yield result, path
