"""What an evaluation gives."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Report:
    title: str  # says what was scored, and in which unit
    scores: dict[str, float]  # the first is the headline

    def __str__(self) -> str:
        width = max(map(len, self.scores))
        rows = (f"{name:<{width}}  {value:5.1f}" for name, value in self.scores.items())
        return "\n".join([self.title, *rows])
