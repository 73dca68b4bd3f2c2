"""Several processes that train one model, as `torchrun` starts them.

Each takes its part of every batch, and `DistributedDataParallel` averages their gradients. So the
recipe is the same for a team of any size. One process, the leader, reads and writes the files.
"""

import atexit
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from course_lib.devices import torchrun_number
from course_lib.errors import CourseError


class _Loss(nn.Module):
    """A model whose `forward` is its loss, as that is the only call that PyTorch's wrapper sees."""

    def __init__(self, model: nn.Module, loss: Callable[..., Tensor], weight: float) -> None:
        super().__init__()
        self.model, self.loss, self.weight = model, loss, weight

    def forward(self, *arguments: Any) -> Tensor:
        return self.weight * self.loss(*arguments)


@dataclass(frozen=True)
class Team:
    """This process's place among the others. The default is a team of one."""

    rank: int = 0
    size: int = 1

    def part(self, batch_size: int, together: int = 1) -> slice:
        """This process's places in a batch, which is cut only between runs of `together` rows."""
        items = batch_size // together
        if self.size > 1 and items < 2 * self.size:
            raise CourseError(
                f"{self.size} processes need batches of at least {2 * self.size}, not {items}. "
                "Raise --batch-size, or start fewer."
            )
        start, stop = (together * (items * r // self.size) for r in (self.rank, self.rank + 1))
        return slice(start, stop)

    def pooled(
        self, model: nn.Module, loss: Callable[..., Tensor], share: float
    ) -> Callable[..., Tensor]:
        """`loss` on this process's `share` of a batch, whose gradient is the whole batch's."""
        if self.size == 1:
            return loss
        return DistributedDataParallel(_Loss(model, loss, share * self.size), static_graph=True)

    def end_round(self, model: nn.Module, losses: Tensor) -> Tensor:
        """The team's mean `losses` [steps]. Everyone takes the leader's BatchNorm statistics."""
        if self.size > 1:
            dist.all_reduce(losses)
            for buffer in model.buffers():
                dist.broadcast(buffer, 0)
        return losses / self.size

    def ask_leader[T](self, work: Callable[[], T]) -> T:
        """What `work` gives in the leader, which alone runs it."""
        answer: list[Any] = [work() if self.rank == 0 else None]
        if self.size > 1:
            dist.broadcast_object_list(answer)
        return answer[0]


def leads() -> bool:
    """Whether this process is the one that writes files and prints."""
    return torchrun_number("RANK") == 0


def join_team(device: torch.device) -> Team:
    """Meet the other processes, if there are any."""
    if torchrun_number("WORLD_SIZE") < 2:
        return Team()
    if device.type == "mps":
        raise CourseError("Processes cannot share a run on MPS. Start one, or use --device cpu.")
    if not dist.is_initialized():
        if device.type == "cuda":
            torch.cuda.set_device(device)
        dist.init_process_group(dist.get_default_backend_for_device(device))
        atexit.register(dist.destroy_process_group)
    return Team(dist.get_rank(), dist.get_world_size())
