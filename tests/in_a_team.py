"""What each process that `test_team` starts does. It works in the current folder."""

import json
from pathlib import Path

import torch
from torch import nn

from course_lib.cli import app
from course_lib.devices import torchrun_number
from course_lib.training import Schedule, loop, train
from course_lib.training.batches import Resident

MODELS = {
    "hourglass": "",
    "deeppose": "--stages 2",
    "chained": "",
    "chained-video": "--frames 2",
    "lifter": "",
    "body3d": "",
    "hand-detector": "",
    "hand": "",
}


def regress(folder=None, stop_at=None, noise=0.0):
    """A run with no BatchNorm, whose batches of 5 two processes cannot share evenly."""
    torch.manual_seed(0)
    x, model = torch.randn(40, 3), nn.Sequential(nn.Linear(3, 8), nn.Tanh(), nn.Linear(8, 1))
    draws = []

    def prepare(batch):
        if len(draws) == stop_at:
            raise KeyboardInterrupt
        draws.append(torch.rand(()).item())
        return batch["x"] + noise * draws[-1], batch["x"].sum(1, keepdim=True)

    history = train(
        *(model, Resident({"x": x}), prepare, lambda x, y: (model(x) - y).square().mean()),
        Schedule(loop.ROUND + 5, 5, "sgd", 0.02),
        validate=lambda: model(x).mean().item(),
        folder=folder,
        device="cpu",
        progress=False,
    )
    values = nn.utils.parameters_to_vector(model.parameters()).tolist()
    return {"losses": history.losses, "scores": history.scores, "weights": values, "draws": draws}


if __name__ == "__main__":
    rank, loop.SAVE_SECONDS = torchrun_number("RANK"), 0
    results = {"plain": regress(), "noisy": regress(noise=1)}
    own = f"disk-{rank}"  # as on two machines that share no files
    try:
        regress(own, loop.ROUND + 2, noise=1)
    except KeyboardInterrupt:
        results["resumed"] = regress(own, noise=1)
    Path(f"{rank}.json").write_text(json.dumps(results))
    for model, options in MODELS.items():
        words = f"train {model} {options} --steps 4 --batch-size 14 --limit 24 --device cpu"
        app(words.split(), standalone_mode=False)
