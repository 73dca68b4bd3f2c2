"""The training loop: progress, validation, checkpoints, resuming and NaNs.

Steps run in *rounds*. The loop reads from the device, validates and saves only between rounds.
Each round seeds the random numbers afresh from its own position, so a resumed run needs no memory
of them to continue exactly as an unbroken one would.
"""

import json
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from tqdm.auto import tqdm

from course_lib import weights
from course_lib.devices import pick_device
from course_lib.errors import CourseError
from course_lib.training.batches import Batch, Batches, shuffled_rows
from course_lib.training.optimizers import Schedule
from course_lib.training.step import Step, compiled, replayed
from course_lib.training.team import join_team

ROUND = 25  # steps
SAVE_SECONDS = 30.0
VALIDATIONS = 10  # in a run, at most


class TrainingDiverged(CourseError):
    """The loss or the weights stopped being finite."""


@dataclass
class History:
    """The learning curve."""

    losses: list[float] = field(default_factory=list, repr=False)  # one for each step
    scores: dict[int, float] = field(default_factory=dict)  # validation, by steps taken
    seconds: float = 0.0
    metric: str = "PCK@0.2 (%)"  # what the scores are

    def __add__(self, later: "History") -> "History":
        """This run followed by another."""
        scores = {len(self.losses) + done: score for done, score in later.scores.items()}
        losses, seconds = self.losses + later.losses, self.seconds + later.seconds
        return History(losses, self.scores | scores, seconds, self.metric)


def _snapshot(step: Step, history: History, card: weights.Card, settings: Any) -> weights.Saved:
    tensors = step.state() | {"losses": torch.tensor(history.losses)}
    progress = {"settings": settings, "scores": dict(history.scores), "seconds": history.seconds}
    return weights.Saved(weights.architecture_of(step.model), card, tensors, progress)


def _resume(step: Step, saved: weights.Saved) -> History:
    tensors, progress = dict(saved.tensors), saved.training or {}
    losses = tensors.pop("losses").tolist()
    step.restore(tensors)
    scores = {int(done): score for done, score in progress["scores"].items()}
    return History(losses, scores, progress["seconds"])


def _check_same_run(path: Path, saved: weights.Saved, settings: dict[str, Any]) -> None:
    before = (saved.training or {}).get("settings", {})
    if saved.architecture:  # in today's terms, in which a later option has its default
        before = before | {"model": weights.architecture_for(weights.config_of(saved))}
    changed = [
        key if isinstance(value, dict | list) else f"{key} was {before.get(key)}, not {value}"
        for key, value in settings.items()
        if before.get(key) != value
    ]
    if saved.architecture and "model" in changed:
        kind, skeleton = saved.architecture["kind"], weights.config_of(saved).skeleton.name
        changed[changed.index("model")] = f"model was a {kind} of the skeleton {skeleton}"
    if changed:
        raise CourseError(
            f"{path.parent} holds a run with different settings ({'; '.join(changed)}). Repeat "
            "that run's settings to resume it, or choose another folder (--out)."
        )


def _read_checkpoint(path: Path | None) -> weights.Saved | None:
    return weights.read(path) if path and path.exists() else None


def train(
    model: nn.Module,
    batches: Batches,
    prepare: Callable[[Batch], tuple[Any, ...]],
    loss: Callable[..., Tensor],
    schedule: Schedule,
    *,
    validate: Callable[[], float] | None = None,
    folder: str | Path | None = None,
    settings: dict[str, Any] | None = None,
    card: weights.Card | None = None,
    device: str | torch.device = "auto",
    compile: bool = False,
    progress: bool | str = True,
    together: int = 1,
) -> History:
    """Train `model` in place to lower `loss(*prepare(batch))`, and leave it in evaluation mode.

    With a `folder`, a checkpoint is kept there and the same call resumes from it. `settings` are
    whatever else must be unchanged for that to make sense. `prepare` and `loss` must not read
    values back from the device, because on CUDA they are recorded once and replayed. `progress` may
    be a title for the bar. Any part of the model with a method `advance` is told, before each step,
    what share of the run is over. Under `torchrun` the processes share out each batch, in which
    each run of `together` rows makes one example.
    """
    device = pick_device(device)
    model.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    team = join_team(device)
    mine = team.part(schedule.batch_size, together)
    loss = compiled(model, loss) if compile else loss
    loss = team.pooled(model, loss, (mine.stop - mine.start) / schedule.batch_size)
    step = Step(model, prepare, loss, schedule, device)
    card, history = card or weights.Card(), History()
    about = {"model": weights.architecture_of(model), "samples": len(batches)}
    settings = json.loads(json.dumps(asdict(schedule) | about | (settings or {})))
    checkpoint = Path(folder) / weights.CHECKPOINT_FILE if folder else None
    saved = team.ask_leader(lambda: _read_checkpoint(checkpoint))
    if checkpoint and saved:
        _check_same_run(checkpoint, saved, settings)
        history = _resume(step, saved)
    good, saved_at = _snapshot(step, history, card, settings), time.monotonic()

    first = len(history.losses)
    if first == schedule.steps:
        model.eval()
        return history
    rows = shuffled_rows(len(batches), schedule.batch_size, schedule.steps, schedule.seed)
    feed = batches.fetch(rows[first:, mine], device)
    run = replayed(step) if team.size == 1 else step
    timed: list[Any] = [part for part in model.modules() if hasattr(part, "advance")]
    seed = schedule.seed * 2_654_435_761 + team.rank * 1_000_003
    validate_every = ROUND * -(-schedule.steps // (ROUND * VALIDATIONS))
    title = progress if isinstance(progress, str) else "Training"
    quiet = not progress or team.rank > 0
    bar = tqdm(desc=title, total=schedule.steps, initial=first, disable=quiet)
    with bar, torch.backends.cudnn.flags(enabled=True, benchmark=True):
        for start in range(first, schedule.steps, ROUND):
            began, losses = time.monotonic(), []
            torch.manual_seed((seed + start) % 2**63)
            model.train()
            for index, batch in enumerate(islice(feed, ROUND), start):
                step.rate.fill_(schedule.rate_at(index))
                for part in timed:
                    part.advance(index / schedule.steps)
                losses.append(run(batch))
                bar.update()
            model.eval()
            recent = team.end_round(model, torch.stack(losses)).cpu()
            done = start + len(recent)
            history.losses += recent.tolist()
            history.seconds += time.monotonic() - began
            last, healthy = done == schedule.steps, bool(recent.isfinite().all())
            if healthy and validate and (last or done % validate_every == 0):
                history.scores[done] = team.ask_leader(validate)
            due = team.ask_leader(lambda: time.monotonic() - saved_at >= SAVE_SECONDS)  # noqa: B023
            if healthy and (last or due):
                latest, saved_at = _snapshot(step, history, card, settings), time.monotonic()
                healthy = all(tensor.isfinite().all() for tensor in latest.tensors.values())
                good = latest if healthy else good
                if checkpoint and team.rank == 0:
                    weights.write(checkpoint, good)
            if not healthy:
                kept = len(_resume(step, good).losses)
                raise TrainingDiverged(
                    f"The loss or the weights became NaN or infinite by step {done}. The model is "
                    f"back at step {kept}, and no later checkpoint was saved. Check the data "
                    f"for NaNs, or start a new run from there (--init) at a rate below "
                    f"{schedule.rate:g}."
                )
            score = {"validation": [*history.scores.values()][-1]} if history.scores else {}
            bar.set_postfix(loss=float(recent.mean()), refresh=False, **score)  # type: ignore[arg-type]
    model.eval()
    return history
