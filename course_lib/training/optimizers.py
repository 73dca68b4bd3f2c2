"""Optimisers and their schedule. Rates are tensors, so they can change under a CUDA graph."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from course_lib.devices import training_precision
from course_lib.errors import CourseError


@dataclass(frozen=True)
class Schedule:
    """How long and how fast to train."""

    steps: int
    batch_size: int = 32
    optimizer: Literal["muon", "adamw", "rmsprop", "adagrad", "sgd"] = "muon"
    rate: float = 3e-3
    weight_decay: float = 0.02
    warmup: float = 0.03  # the share of the run over which the rate climbs from zero
    #: By equal steps, by equal factors, or all at once after three quarters of the run
    decay: Literal["linear", "exponential", "drop"] = "linear"
    final: float = 0.0  # the rate at the end, as a fraction of `rate`
    seed: int = 0

    def __post_init__(self) -> None:
        if self.steps < 1 or self.batch_size < 2 or not 0 < self.rate < torch.inf:
            raise CourseError(
                "Training needs at least 1 step, batches of at least 2 and a positive rate, "
                f"not {self.steps}, {self.batch_size} and {self.rate}."
            )
        if self.seed < 0 or not 0 <= self.final <= 1:
            raise CourseError("The seed cannot be negative, and the final rate lies in 0..1.")
        if self.decay == "exponential" and not self.final:
            raise CourseError("A rate that falls by equal factors needs a final rate above 0.")

    def rate_at(self, step: int) -> float:
        """The learning rate of step 0, 1, 2 ..."""
        done = float(step >= 0.75 * self.steps) if self.decay == "drop" else step / self.steps
        warm = min(1.0, (step + 1) / max(1.0, self.warmup * self.steps))
        left = self.final**done if self.decay == "exponential" else 1 + done * (self.final - 1)
        return self.rate * warm * left


def orthogonalize(matrices: Tensor) -> Tensor:
    """Bring all singular values of wide matrices [N, rows, columns] near 1, by Newton-Schulz."""
    x = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-7)
    if training_precision(x.device) == torch.bfloat16:
        x = x.bfloat16()  # "near" needs little precision
    for _ in range(4):
        gram = x @ x.mT
        x = x.baddbmm(gram.baddbmm(gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x.to(matrices.dtype)


class Muon(Optimizer):
    """Momentum whose update moves a weight matrix equally far in every direction (Jordan, 2024).

    PyTorch's own takes no convolutions and always works in bfloat16, which many CPUs emulate.
    Updates are scaled to the typical size of AdamW's, so the two share one learning rate.
    """

    def __init__(self, parameters: Iterable[Tensor], lr: Tensor, weight_decay: float) -> None:
        by_shape: dict[torch.Size, list[Tensor]] = {}
        for parameter in parameters:
            by_shape.setdefault(parameter.shape, []).append(parameter)
        groups = [{"params": alike} for alike in by_shape.values()]  # each is updated as a batch
        super().__init__(groups, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            weights, rate = group["params"], group["lr"]
            gradients = [torch.zeros_like(w) if w.grad is None else w.grad for w in weights]
            gradient = torch.stack(gradients).flatten(2)
            state = self.state[weights[0]]
            if not state:
                state["momentum"] = torch.zeros_like(gradient)
            ahead = gradient.lerp(state["momentum"].lerp_(gradient, 0.1), 0.9)
            rows, columns = ahead.shape[1:]
            update = orthogonalize(ahead) if rows <= columns else orthogonalize(ahead.mT).mT
            update = update * (rate * 0.2 * max(rows, columns) ** 0.5)
            if in_use := [w for w in weights if w.grad is not None]:  # the others must not decay
                torch._foreach_mul_(in_use, 1 - rate * group["weight_decay"])
            torch._foreach_sub_(weights, list(update.unflatten(2, weights[0].shape[1:]).unbind()))


def make_optimizers(model: nn.Module, schedule: Schedule, rate: Tensor) -> list[Optimizer]:
    """The optimisers that share the model's parameters, all reading their rate from `rate` []."""
    parameters = [p for p in model.parameters() if p.requires_grad]
    options: dict[str, Any] = {"lr": rate, "weight_decay": schedule.weight_decay}
    if schedule.optimizer == "rmsprop":
        return [torch.optim.RMSprop(parameters, foreach=True, capturable=rate.is_cuda, **options)]
    if schedule.optimizer == "adagrad":
        return [torch.optim.Adagrad(parameters, foreach=True, **options)]
    if schedule.optimizer == "sgd":
        return [torch.optim.SGD(parameters, momentum=0.9, fused=True, **options)]
    if schedule.optimizer not in ("muon", "adamw"):
        raise CourseError(
            f"Unknown optimizer {schedule.optimizer!r}: use muon, adamw, rmsprop, adagrad or sgd."
        )

    def suits_muon(p: Tensor) -> bool:  # a matrix that mixes channels: not a bias, nor depthwise
        return schedule.optimizer == "muon" and p.ndim > 1 and p.shape[1] > 1

    matrices, rest = ([p for p in parameters if suits_muon(p) == pick] for pick in (True, False))
    optimizers: list[Optimizer] = [Muon(matrices, **options)] if matrices else []
    if rest:
        optimizers.append(torch.optim.AdamW(rest, fused=True, capturable=rate.is_cuda, **options))
    return optimizers
