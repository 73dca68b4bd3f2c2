"""What one run of a network costs: parameters, arithmetic and time."""

from dataclasses import dataclass
from typing import Any

from torch.utils.flop_counter import FlopCounterMode

from course_lib.experiments.timing import seconds
from course_lib.models.probe import probe


@dataclass(frozen=True)
class Cost:
    parameters: int
    flops: int  # of convolutions and matrix products, at two for each multiply-add
    milliseconds: float  # the median, for one input, on the device that the network is on

    def as_row(self) -> dict[str, float]:
        return {
            "parameters (millions)": self.parameters / 1e6,
            "FLOPs (billions)": self.flops / 1e9,
            "latency (ms)": self.milliseconds,
        }


def cost_of(model: Any, repeats: int = 5) -> Cost:
    """Measure any of the course's networks, which should be in evaluation mode."""
    with FlopCounterMode(display=False) as counter:
        probe(model)
    parameters = sum(parameter.numel() for parameter in model.parameters())
    elapsed = seconds(lambda: probe(model).cpu(), repeats)  # the copy waits for a GPU to finish
    return Cost(parameters, counter.get_total_flops(), 1e3 * elapsed)
