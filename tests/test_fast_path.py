"""Short number formats, graph replay and compiling must not change what is learned."""

from contextlib import contextmanager, nullcontext
from functools import partial
from unittest.mock import Mock

import pytest
import torch
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from course_lib import datasets
from course_lib.devices import training_precision
from course_lib.errors import CourseError
from course_lib.experiments.recipes import BODY_RECIPES, LIFTER_RECIPES
from course_lib.models.body_lifter import BodyLifter, body_lifter_config
from course_lib.models.hourglass import Residual
from course_lib.models.lifter import Lifter, lifter_config
from course_lib.skeletons import LSP
from course_lib.training import Augmentation, Schedule, fit, loop, step
from course_lib.training.augment import ClipAugmentation
from course_lib.training.detection import fit_detector
from course_lib.training.hands import fit_hands
from course_lib.training.lifting import fit_lifter
from tests.helpers import (
    tiny_cascade,
    tiny_chain,
    tiny_detector,
    tiny_hand,
    tiny_model,
    tiny_video_chain,
)

BUSY = Augmentation(lighting=0.2, covered=0.5, close_ups=0.5)
SOURCES = {
    "people": lambda: datasets.load("studio", "test", 24).with_skeleton(LSP),
    "hands": lambda: datasets.load("studio-hands", "test", 24),
    "views": lambda: datasets.load_views("studio", "test", 200),
}
ON_PEOPLE = partial(fit, augmentation=BUSY), "people"
#: For each network: how to make it, what trains it, and on what
NETWORKS = {
    "hourglass": (lambda: tiny_model(stacks=2), *ON_PEOPLE),
    "regressor": (lambda: tiny_cascade().first, *ON_PEOPLE),
    "refiner": (lambda: tiny_cascade().refiners[0], *ON_PEOPLE),
    "chain": (lambda: tiny_chain(final_truth=0.0), *ON_PEOPLE),
    "video chain": (
        lambda: tiny_video_chain(over_joints=True),
        partial(fit, augmentation=ClipAugmentation(**vars(BUSY), frames=2)),
        "people",
    ),
    "lifter": (
        lambda: Lifter(lifter_config("paper", width=32)),
        partial(fit_lifter, variety=LIFTER_RECIPES["quick"].variety),
        "views",
    ),
    "body lifter": (
        lambda: BodyLifter(body_lifter_config("quick", width=32)),
        partial(fit_lifter, variety=BODY_RECIPES["quick"].variety),
        "views",
    ),
    "hand": (tiny_hand, fit_hands, "hands"),
    "hand detector": (tiny_detector, partial(fit_detector, cluster=False), "hands"),
}


def learn(network, steps, device="cpu", **options):
    """The losses of a short run, and the model after it."""
    make, trainer, source = NETWORKS[network]
    data = SOURCES[source]()
    torch.manual_seed(0)
    model = make()
    history = trainer(model, data, Schedule(steps, 4), device=device, progress=False, **options)
    return history.losses, model


class Tape(TorchDispatchMode):
    """A CUDA graph for the CPU. It keeps each operation with its very tensors and numbers.

    Recording also runs them, so the first replay has nothing left to do.
    """

    def __init__(self):
        super().__init__()
        self.operations, self.replays = [], 0

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        result = func(*args, **(kwargs or {}))
        if func.namespace == "aten":
            self.operations.append((func, args, kwargs or {}, result))
        return result

    @torch.no_grad()
    def replay(self):
        self.replays += 1
        for func, args, kwargs, result in self.operations if self.replays > 1 else []:
            pairs = zip(tree_leaves(result), tree_leaves(func(*args, **kwargs)), strict=True)
            for old, new in pairs:
                if isinstance(old, torch.Tensor) and old.data_ptr() != new.data_ptr():
                    old.data.copy_(new)


@contextmanager
def graphs_on_the_cpu():
    tape = Tape()
    with pytest.MonkeyPatch.context() as patch:
        for name in ("Stream", "current_stream", "synchronize"):
            patch.setattr(torch.cuda, name, Mock())
        patch.setattr(torch.cuda, "stream", nullcontext)
        patch.setattr(torch.cuda, "CUDAGraph", lambda: tape)
        patch.setattr(torch.cuda, "graph", lambda graph, **_: graph)
        patch.setattr(loop, "replayed", step.Graphed)
        yield tape


@pytest.mark.parametrize(
    ("network", "precision"), [*((name, "float32") for name in NETWORKS), ("lifter", "float16")]
)
def test_replay_follows_the_schedule_and_draws_new_random_numbers(network, precision, monkeypatch):
    """A frozen rate, crop, dropout mask or chance of truth would each give other losses."""
    monkeypatch.setenv("COURSE_PRECISION", precision)
    expected, _ = learn(network, 9)
    with graphs_on_the_cpu() as tape:
        losses, _ = learn(network, 9)
    assert tape.replays == 9 - step.Graphed.WARM_UP and losses == expected
    used = {func.__name__.split(".")[0] for func, *_ in tape.operations}
    assert "_fused_adamw_" in used
    waits = {"_local_scalar_dense", "lift_fresh", "nonzero", "masked_select", "equal"}
    assert not used & waits, "reading from the device, or copying to it, would break the graph"


def test_the_tape_freezes_a_python_number_as_a_graph_would(monkeypatch):
    calls = iter(range(1, 100))
    make, *rest = NETWORKS["hourglass"]

    def counting():
        model = make()
        model.loss = lambda *_: next(calls) + 0 * next(model.parameters()).sum()
        return model

    monkeypatch.setitem(NETWORKS, "counting", (counting, *rest))
    with graphs_on_the_cpu():
        assert learn("counting", 7)[0] == [1, 2, 3, 4, 4, 4, 4]


@pytest.mark.parametrize("network", NETWORKS)
def test_short_formats_agree_with_float32(network, monkeypatch):
    losses = {}
    for precision in ("float32", "bfloat16", "float16"):
        monkeypatch.setenv("COURSE_PRECISION", precision)
        losses[precision] = learn(network, 3)[0]
    exact = losses.pop("float32")
    for short in losses.values():
        assert short != exact and short == pytest.approx(exact, 0.02, 5e-4)


def scaled_step(monkeypatch):
    monkeypatch.setenv("COURSE_PRECISION", "float16")
    model = nn.Sequential(nn.Linear(4, 4), nn.Linear(4, 1))

    def loss(x, factor):
        return factor * model(x).float().mean()

    schedule = Schedule(1, weight_decay=0.1)
    return step.Step(model, lambda b: (b["x"], b["factor"]), loss, schedule, torch.device("cpu"))


def test_scaling_keeps_a_gradient_that_float16_would_lose(monkeypatch):
    run, x = scaled_step(monkeypatch), torch.randn(8, 4)
    assert torch.tensor(1e-8 / len(x)).half() == 0
    run({"x": x, "factor": 1e-8})
    assert run.model[1].bias.grad.item() == pytest.approx(1e-8, rel=0.1, abs=0)


def test_an_overflow_moves_no_weight_and_lowers_the_scale(monkeypatch):
    run, x = scaled_step(monkeypatch), torch.randn(8, 4)
    run({"x": x, "factor": 1.0})
    before = [p.clone() for p in run.model.parameters()]
    assert run({"x": x, "factor": 1e6}).isfinite()
    assert all(map(torch.equal, before, run.model.parameters()))
    assert run.scaler.get_scale() == step.FIRST_SCALE / 2
    assert all(value.isfinite().all() for value in run.state().values())


def test_each_device_gets_the_format_that_it_has_arithmetic_for(monkeypatch):
    monkeypatch.delenv("COURSE_PRECISION", raising=False)
    for capability, expected in (((7, 5), torch.float16), ((8, 0), torch.bfloat16)):
        monkeypatch.setattr(torch.cuda, "get_device_capability", Mock(return_value=capability))
        assert training_precision(torch.device("cuda")) == expected
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
    assert {training_precision(torch.device(kind)) for kind in ("cpu", "mps")} == {torch.float32}
    monkeypatch.setenv("COURSE_PRECISION", "half")
    with pytest.raises(CourseError, match="Choose from: float32"):
        training_precision(torch.device("cpu"))


def test_compiling_takes_the_whole_loss_or_else_a_deep_hourglasss_blocks(monkeypatch):
    ran = []
    monkeypatch.setattr(
        torch, "compile", lambda call, **_: lambda *a: ran.append(call.__self__) or call(*a)
    )
    _, model = learn("hand", 1, compile=True)
    assert ran == [model]
    ran.clear()
    monkeypatch.setattr(step, "MANY_BLOCKS", 5)
    _, model = learn("hourglass", 1, compile=True)
    assert set(ran) == {part for part in model.modules() if isinstance(part, Residual)}


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
@pytest.mark.parametrize("precision", ["", "float16"])
@pytest.mark.parametrize("network", NETWORKS)
def test_a_cuda_graph_learns_like_plain_steps(network, precision, monkeypatch):
    monkeypatch.setenv("COURSE_PRECISION", precision)
    graphed, _ = learn(network, 100, "cuda")
    monkeypatch.setattr(loop, "replayed", lambda plain: plain)
    plain, _ = learn(network, 100, "cuda")
    assert sum(graphed[-25:]) == pytest.approx(sum(plain[-25:]), rel=0.1)
