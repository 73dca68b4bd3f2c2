from dataclasses import replace

import pytest
import torch
from torch import nn

from course_lib import metrics, weights
from course_lib.errors import CourseError
from course_lib.skeletons import LSP
from course_lib.training import Augmentation, Schedule, TrainingDiverged, fit, loop, train
from course_lib.training.batches import Resident
from course_lib.training.fit import plain_crops
from course_lib.training.optimizers import orthogonalize
from tests.helpers import (
    tiny_model,
)

QUIET = {"device": "cpu", "progress": False}
SHORT = Schedule(steps=11, batch_size=4)
STILL = Augmentation(zoom=0, rotated=0, mirrored=0, tint=0)


@pytest.fixture(autouse=True)
def short_rounds(monkeypatch):
    monkeypatch.setattr(loop, "ROUND", 4)
    monkeypatch.setattr(loop, "SAVE_SECONDS", 0)


def same_weights(a, b):
    return all(map(torch.equal, a.state_dict().values(), b.state_dict().values()))


def sabotage(model, at_step, action):
    original, calls = model.loss, iter(range(10**6))
    model.loss = lambda *args: (
        action(original(*args)) if next(calls) == at_step else original(*args)
    )
    return model


def interrupt(_):
    raise KeyboardInterrupt


@pytest.mark.parametrize("loss", ["cross_entropy", "squared_error"])
def test_overfitting_a_few_people_finds_their_joints(people, loss, monkeypatch):
    monkeypatch.setattr(loop, "ROUND", 50)
    model, few = tiny_model(loss=loss, channels=32), people[:4].with_skeleton(LSP)
    crops, truth = plain_crops(few, 32)
    fit(model, few, Schedule(150, 4, rate=0.02), STILL, **QUIET)
    assert metrics.errors(model.locate(crops, flip=False)[0], truth).mean() < 1


@pytest.mark.parametrize(
    ("optimizer", "stream"),
    [("muon", True), *((name, False) for name in ("muon", "adamw", "rmsprop", "adagrad"))],
)
def test_an_interrupted_run_resumes_to_the_same_result(people, tmp_path, optimizer, stream):
    schedule = replace(SHORT, optimizer=optimizer)
    options = QUIET | {"validation": people[:2], "stream": stream}
    unbroken, resumed = tiny_model(), tiny_model(seed=1)
    expected = fit(unbroken, people[:5], schedule, **options)
    with pytest.raises(KeyboardInterrupt):
        fit(sabotage(tiny_model(), 6, interrupt), people[:5], schedule, folder=tmp_path, **options)
    assert len(weights.read(tmp_path).tensors["losses"]) == 4
    history = fit(resumed, people[:5], schedule, folder=tmp_path, **options)
    assert (history.losses, history.scores) == (expected.losses, expected.scores)
    assert same_weights(resumed, unbroken) and same_weights(weights.load_model(tmp_path), unbroken)


def test_the_seed_decides_the_run_and_streaming_does_not(people):
    def losses(seed, **options):
        return fit(tiny_model(), people[:5], replace(SHORT, seed=seed), **QUIET, **options).losses

    assert losses(3) == losses(3, stream=True) != losses(4)


def test_another_run_cannot_overwrite_a_checkpoint(people, tmp_path):
    fit(tiny_model(), people[:5], SHORT, folder=tmp_path, **QUIET)
    before = (tmp_path / weights.CHECKPOINT_FILE).read_bytes()
    with pytest.raises(CourseError, match=r"different settings \(rate was 0.003, not 0.0001\)"):
        fit(tiny_model(), people[:5], replace(SHORT, rate=1e-4), folder=tmp_path, **QUIET)
    assert (tmp_path / weights.CHECKPOINT_FILE).read_bytes() == before


@pytest.mark.parametrize(
    ("at_step", "spoil"),
    [(5, lambda loss: loss * torch.nan), (7, lambda loss: loss + (0 * loss).sqrt())],
    ids=["loss", "gradient-only"],
)
def test_a_nan_stops_the_run_and_keeps_the_last_good_checkpoint(people, tmp_path, at_step, spoil):
    model = sabotage(tiny_model(), at_step, spoil)
    with pytest.raises(TrainingDiverged, match=r"NaN .* by step 8.* back at step 4"):
        fit(model, people[:5], SHORT, folder=tmp_path, **QUIET)
    assert same_weights(weights.load_model(tmp_path), model)
    assert all(parameter.isfinite().all() for parameter in model.parameters())


def test_any_network_trains_on_one_more_sample_than_a_batch(capsys):
    x, model = torch.randn(9, 3), nn.Sequential(nn.Linear(3, 8), nn.BatchNorm1d(8), nn.Linear(8, 1))
    history = train(
        model,
        Resident({"x": x, "y": x.sum(1, keepdim=True)}),
        lambda batch: (batch["x"], batch["y"]),
        lambda x, y: (model(x).float() - y).square().mean(),
        Schedule(60, 8, "adamw", rate=0.05),
        device="cpu",
    )
    assert history.losses[-1] < 0.2 * history.losses[0] and "60/60" in capsys.readouterr().err
    torch.testing.assert_close(model(x[:1]), model(x)[:1])


def test_schedules():
    linear = Schedule(100, rate=1.0, warmup=0.1, final=0.5)
    assert [linear.rate_at(step) for step in (0, 50, 99)] == pytest.approx([0.1, 0.75, 0.505])
    drop = Schedule(100, rate=1.0, warmup=0, decay="drop", final=0.2)
    assert [drop.rate_at(step) for step in (0, 74, 75)] == pytest.approx([1, 1, 0.2])
    with pytest.raises(CourseError, match="at least 2"):
        Schedule(10, batch_size=1)


def test_orthogonalizing_evens_out_singular_values_and_keeps_directions():
    matrix = torch.randn(2, 8, 20) * torch.linspace(0.2, 2, 20)
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    core = left.mT @ orthogonalize(matrix) @ right.mT
    assert (core - torch.eye(8)).abs().max() < 0.35
