"""What a claim is."""

from dataclasses import dataclass

from course_lib.experiments.measures import Measure
from course_lib.experiments.runs import Run


@dataclass(frozen=True)
class Claim:
    name: str
    lesson: str
    statement: str
    metric: str
    variants: dict[str, tuple[Run, Measure]]  # what is trained, and what is then measured
    #: It holds if, in each, the first variant beats the second by more than the number
    needs: list[tuple[str, str, float]]
    method: str
    paper: str = ""  # published figures, only where we have confirmed them
    dataset: str = "lsp"
    also_reads: tuple[str, ...] = ()  # other datasets that it is scored on
    seeds: tuple[int, ...] = (0, 1, 2)
    also_runs: tuple[Run, ...] = ()  # whose models, of the same seed, each measure is also given
    lower_is_better: bool = False
    floor: Measure | None = None  # for hands: what ignoring the input scores

    def all_runs(self) -> list[Run]:
        """Every run that it needs, once each."""
        lasts = [*(run for run, _ in self.variants.values()), *self.also_runs]
        return list({run.name: run for last in lasts for run in last.lineage()}.values())
