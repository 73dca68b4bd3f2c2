"""A claim's result: its file, its statistics and its verdict. Nothing here trains a network."""

import json
import statistics
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from course_lib.errors import CourseError, refuse_constant
from course_lib.files import replacing

FORMAT = 1
RECORDED = Path(__file__).parent / "results"
CONFIDENCE = 0.9
HOLDS, FAILS, UNCLEAR = "holds", "does not hold", "unclear at this scale"


@dataclass(frozen=True)
class Series:
    """One variant's measurements."""

    run: str
    values: list[float]  # one for each seed
    x: list[Any]  # the curve that goes with them, which may be empty
    y: list[list[float]]  # [seeds, len(x)]

    @property
    def mean(self) -> float:
        return statistics.fmean(self.values)

    @property
    def spread(self) -> float:
        """The standard deviation between seeds."""
        return statistics.stdev(self.values)

    def __str__(self) -> str:
        return f"{self.mean:.1f} ± {self.spread:.1f}"


@dataclass(frozen=True)
class Comparison:
    """By how much one variant leads another, seed for seed, with a confidence interval."""

    better: str
    worse: str
    needed: float  # the lead that the claim asks for
    low: float
    high: float

    @property
    def verdict(self) -> str:
        return HOLDS if self.low > self.needed else FAILS if self.high < self.needed else UNCLEAR

    def __str__(self) -> str:
        return (
            f"“{self.better}” leads “{self.worse}” by {(self.low + self.high) / 2:+.1f} "
            f"({self.low:+.1f} to {self.high:+.1f}); it needs more than {self.needed:g}"
        )


@dataclass(frozen=True)
class Record:
    """The contents of a result file."""

    claim: str
    statement: str
    metric: str
    command: str
    dataset: str
    real: bool  # photographs or motion capture, as against the studio
    seeds: list[int]
    variants: dict[str, Series]
    needs: list[tuple[str, str, float]]
    runs: dict[str, dict[str, Any]]  # each one's settings, size, hardware, seconds and score
    mean_pose: float  # the score that ignoring the input gives: PCK, or for lifters MPJPE
    lower_is_better: bool = False

    def comparisons(self) -> list[Comparison]:
        """Student's t intervals. Runs with one seed see the same batches, so they are paired."""
        from scipy import stats

        found = []
        for better, worse, needed in self.needs:
            pairs = zip(self.variants[better].values, self.variants[worse].values, strict=True)
            leads = [b - a if self.lower_is_better else a - b for a, b in pairs]
            reach = float(stats.t.ppf((1 + CONFIDENCE) / 2, len(leads) - 1) * stats.sem(leads))
            mean = statistics.fmean(leads)
            found.append(Comparison(better, worse, needed, mean - reach, mean + reach))
        return found

    @property
    def verdict(self) -> str:
        """A claim holds if all its comparisons do, and fails if any one does."""
        verdicts = {comparison.verdict for comparison in self.comparisons()}
        return next(verdict for verdict in (FAILS, UNCLEAR, HOLDS) if verdict in verdicts)

    @property
    def source(self) -> str:
        kind = "real" if self.real else "synthetic"
        return f"{self.dataset} test ({kind}), {len(self.seeds)} seeds"

    def __str__(self) -> str:
        width = max(map(len, self.variants))
        rows = [f"  {label:<{width}}  {series}" for label, series in self.variants.items()]
        head = f"{self.claim}: {self.verdict}\n  {self.statement}.\n  {self.metric}; {self.source}"
        return "\n".join([head, *rows])


def write_record(record: Record, folder: Path) -> Path:
    """Save a result all at once, with each top-level entry on a line of its own."""
    entries = ({"format": FORMAT} | asdict(record)).items()
    lines = (f"{json.dumps(key)}: {json.dumps(value, allow_nan=False)}" for key, value in entries)
    path = folder / f"{record.claim}.json"
    with replacing(path) as partial:
        partial.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
    return path


def recorded_names(folder: str | Path = RECORDED) -> list[str]:
    """The claims that have a result in `folder`."""
    return sorted(path.stem for path in Path(folder).glob("[!.]*.json"))


def recorded(claim: str, folder: str | Path = RECORDED) -> Record:
    """The result that comes with the course, or your own from the `folder` that holds it."""
    path = Path(folder).expanduser() / f"{claim}.json"
    if not path.is_file():
        there = ", ".join(recorded_names(path.parent)) or "none"
        raise CourseError(f"There is no result for {claim!r} in {path.parent}. It has: {there}.")
    try:
        entries = json.loads(path.read_bytes(), parse_constant=refuse_constant)
        newer = entries.pop("format") > FORMAT
        if not newer:
            variants = {label: Series(**given) for label, given in entries["variants"].items()}
            needs = [tuple(need) for need in entries["needs"]]
            return Record(**entries | {"variants": variants, "needs": needs})
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise CourseError(f"{path} is not a Pose Course result file: {error!r}") from error
    raise CourseError(f"{path} was saved by a newer Pose Course. Please upgrade to open it.")
