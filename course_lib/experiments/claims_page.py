"""Write docs/claims.md from the claims and their recorded results."""

import statistics
from typing import Any

from course_lib.experiments.claims import CLAIMS, Claim
from course_lib.experiments.records import Record, recorded, recorded_names
from course_lib.experiments.tables import markdown_table

INTRODUCTION = """# Claims and results

Each of these is something that a paper says, tried again on small networks. This page is generated
from the result files. [Reproducing results](reproducing.md) says how they are made, how a verdict
is reached, and what it does not tell you. A figure is the mean over seeds ± their standard
deviation."""


def _section(claim: Claim, record: Record) -> list[str]:
    rows = [[label, str(series), f"`{series.run}`"] for label, series in record.variants.items()]
    return [
        f"## {claim.name}",
        f"{record.statement}: **{record.verdict}**.",
        markdown_table([record.source, record.metric, "Run"], rows),
        "\n".join(f"- {one}: {one.verdict}." for one in record.comparisons()),
        f"**The paper:** {claim.paper or 'no figure that we have confirmed.'}",
        f"**Method:** {claim.method} Run it with `{record.command}`.",
    ]


def _run_table(records: list[Record], scores: dict[str, str]) -> str:
    """Each run's size and cost, and those of the `scores` that it has, under their headings."""
    runs: dict[str, Any] = {name: run for record in records for name, run in record.runs.items()}

    def score(values: list[float]) -> str:
        return f"{statistics.fmean(values):.1f} ± {statistics.stdev(values):.1f}" if values else ""

    rows = [
        [
            f"`{name}`",
            f"{run['parameters']:,}",
            f"{run['multiply_adds'] / 1e6:.1f}",
            f"{run['samples']:,}",
            *(score(run.get(metric, [])) for metric in scores),
            f"{statistics.fmean(run['seconds']) / 60:.1f}",
        ]
        for name, run in sorted(runs.items())
    ]
    heads = ["Run", "Parameters", "Multiply-adds, millions", "Samples seen"]
    return markdown_table([*heads, *scores.values(), "Minutes"], rows)


def _hardware(records: list[Record]) -> str:
    lines = {line for one in records for run in one.runs.values() for line in run["hardware"]}
    return f"Hardware: {'; '.join(sorted(lines))}."


def _hand_runs(records: list[Record]) -> list[str]:
    floors = "; ".join(f"{record.claim}, {record.mean_pose:.1f}" for record in records)
    return [
        "## The hand runs",
        _run_table(records, {"ap": "AP@0.5", "pa_mpjpe": "PA-MPJPE"}),
        "AP is on hand-keypoints (real), and PA-MPJPE on studio hands that hold nothing "
        "(synthetic). The mean box or the mean pose scores, on each claim's test set and in its "
        f"metric (for self-occlusion, PA-MPJPE): {floors}. {_hardware(records)}",
    ]


def _runs(records: list[Record]) -> list[str]:
    firsts = {record.dataset: record for record in reversed(records)}
    floors = [
        f"{'an MPJPE' if dataset == 'mocap' else 'a PCK@0.2'} of {one.mean_pose:.1f} on {dataset}"
        for dataset, one in sorted(firsts.items())
    ]
    return [
        "## The runs",
        _run_table(records, {"pck": "PCK@0.2", "mpjpe": "MPJPE"}),
        f"The mean pose has {', and '.join(floors)}. Video runs are scored on clips, the "
        "fine-tuned hourglass on renders, and body3d on LSP's joints. A cascade's parameters and "
        "multiply-adds include its earlier stages, and a video run's multiply-adds are for one "
        "frame. Minutes are for one seed, and are only a guide. " + _hardware(records),
    ]


def claims_page() -> str:
    """Every claim with its verdict, then each in full, then the runs that they share."""
    records = {name: recorded(name) for name in CLAIMS if name in recorded_names()}
    verdicts = {name: record.verdict for name, record in records.items()}
    rows = [
        [claim.lesson, f"[{name}](#{name})", claim.statement, verdicts.get(name, "not recorded")]
        for name, claim in CLAIMS.items()
    ]
    blocks = [INTRODUCTION, markdown_table(["Lesson", "Name", "Claim", "Verdict"], rows)]
    for name, record in records.items():
        blocks += _section(CLAIMS[name], record)
    hands = [record for name, record in records.items() if CLAIMS[name].floor]
    blocks += _runs([record for record in records.values() if record not in hands])
    return "\n\n".join(blocks + _hand_runs(hands)) + "\n"
