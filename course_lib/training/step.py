"""One training step, and its replay as a CUDA graph."""

import warnings
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from course_lib.devices import training_precision
from course_lib.models.hourglass import Residual
from course_lib.training.batches import Batch
from course_lib.training.optimizers import Schedule, make_optimizers

FIRST_SCALE = 2.0**10  # of the loss in float16, whose smallest gradients would otherwise round to 0
MANY_BLOCKS = 50


class Step:
    """Prepare a batch, take the loss's gradient and update the model, never waiting for the device.

    `prepare` runs in float32 and gives the arguments of `loss`, which runs in mixed precision.
    """

    def __init__(
        self,
        model: nn.Module,
        prepare: Callable[[Batch], tuple[Any, ...]],
        loss: Callable[..., Tensor],
        schedule: Schedule,
        device: torch.device,
    ) -> None:
        self.model, self.prepare, self.loss, self.device = model, prepare, loss, device
        self.rate = torch.tensor(schedule.rate, device=device)
        self.optimizers = make_optimizers(model, schedule, self.rate)
        self.precision = training_precision(device)
        half = self.precision == torch.float16
        self.scaler = torch.GradScaler(device.type, FIRST_SCALE, growth_interval=500, enabled=half)

    def __call__(self, batch: Batch) -> Tensor:
        self.model.zero_grad()
        arguments = self.prepare(batch)
        short = None if self.precision == torch.float32 else self.precision
        with torch.autocast(self.device.type, short, enabled=bool(short), cache_enabled=False):
            loss = self.loss(*arguments)
        self.scaler.scale(loss).backward()
        if self.scaler.is_enabled():
            self._unscale()
        for optimizer in self.optimizers:
            optimizer.step()
        return loss.detach()

    def _unscale(self) -> None:
        """Undo the scaling. If a gradient overflowed, lower the scale and move no weight.

        `GradScaler.step` would ask the device whether to skip, and a CUDA graph cannot ask. So we
        take the step anyway, with gradients and a rate of zero. The loop sets the next one's rate.
        """
        for optimizer in self.optimizers:
            self.scaler.unscale_(optimizer)
        self.scaler.update()
        gradients = [p.grad for p in self.model.parameters() if p.grad is not None]
        overflowed = ~nn.utils.get_total_norm(gradients).isfinite()
        for tensor in (*gradients, self.rate):
            tensor.masked_fill_(overflowed, 0)

    def state(self) -> dict[str, Tensor]:
        """A copy, on the CPU, of everything that steps change."""
        tensors = {f"model.{key}": value for key, value in self.model.state_dict().items()}
        for i, optimizer in enumerate(self.optimizers):
            for index, state in optimizer.state_dict()["state"].items():
                tensors |= {f"optimizer.{i}.{index}.{key}": value for key, value in state.items()}
        return {key: value.to("cpu", copy=True) for key, value in tensors.items()}

    def restore(self, tensors: dict[str, Tensor]) -> None:
        """Go back to what `state` gave."""
        weights: dict[str, Tensor] = {}
        states: list[dict[int, dict[str, Tensor]]] = [{} for _ in self.optimizers]
        for key, value in tensors.items():
            owner, name = key.split(".", 1)
            if owner == "model":
                weights[name] = value
            else:
                i, index, name = name.split(".")
                states[int(i)].setdefault(int(index), {})[name] = value.clone()
        self.model.load_state_dict(weights)
        for optimizer, state in zip(self.optimizers, states, strict=True):
            optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
            for group in optimizer.param_groups:
                group["lr"] = self.rate  # loading made a copy, which would no longer follow it
                for weight in group["params"]:
                    _match_layout(optimizer.state.get(weight, {}), weight)


def _match_layout(state: dict[str, Tensor], weight: Tensor) -> None:
    """Fused optimisers pair elements by their place in memory, which saving does not keep."""
    for key, value in state.items():
        if value.shape == weight.shape:
            state[key] = torch.empty_like(weight).copy_(value)


class Graphed:
    """Record a step's thousands of kernels once, then launch them all with one call.

    A graph replays fixed addresses, so each batch is copied into the same tensors. The first few
    steps run normally, which lets the optimiser, cuDNN and the compiler set themselves up.
    """

    WARM_UP = 3

    def __init__(self, step: Step) -> None:
        self.step, self.calls = step, 0
        self.graph, self.stream = torch.cuda.CUDAGraph(), torch.cuda.Stream(step.device)

    def __call__(self, batch: Batch) -> Tensor:
        self.calls += 1
        if self.calls <= self.WARM_UP:
            self.stream.wait_stream(torch.cuda.current_stream(self.step.device))
            with torch.cuda.stream(self.stream), warnings.catch_warnings():
                warnings.filterwarnings("ignore", ".*capturable=True")  # we are about to capture
                loss = self.step(batch)
            torch.cuda.synchronize(self.step.device)
            return loss
        if self.calls == self.WARM_UP + 1:
            self.batch = {key: value.clone() for key, value in batch.items()}
            self.step.model.zero_grad()
            # Only this thread is recorded: a loader's may be pinning memory meanwhile.
            with torch.cuda.graph(
                self.graph, stream=self.stream, capture_error_mode="thread_local"
            ):
                self.loss = self.step(self.batch)
        for key, value in batch.items():
            self.batch[key].copy_(value)
        self.graph.replay()
        return self.loss.clone()


def replayed(step: Step) -> Callable[[Batch], Tensor]:
    """The step as a graph, on the one kind of device that has them."""
    return Graphed(step) if step.device.type == "cuda" else step


def compiled(model: nn.Module, loss: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """`loss` under `torch.compile`.

    A deep hourglass repeats a few blocks many times, so there only the blocks are compiled.
    """
    blocks = [part for part in model.modules() if isinstance(part, Residual)]
    if len(blocks) < MANY_BLOCKS:
        return torch.compile(loss, dynamic=False)
    for block in blocks:
        block.compile(dynamic=False)
    return torch._dynamo.config.patch(recompile_limit=32)(loss)  # once for each shape of block
