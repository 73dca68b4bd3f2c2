"""Write a model as an ONNX file, which runs without PyTorch, and check that it gives the same.

The file holds the network with its decoding and its flip test. Finding and cropping stay outside.
"""

import json
import logging
import warnings
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from course_lib import weights
from course_lib.errors import CourseError
from course_lib.files import replacing
from course_lib.inference.runtime import FORMAT, GRAPH, KEY, SUFFIX
from course_lib.models.body_lifter import BodyLifterConfig
from course_lib.models.chained_video import Memory, VideoChainConfig, track
from course_lib.models.hand_detector import DetectorConfig, all_offers
from course_lib.models.hand_maps import HandMapsConfig, estimate
from course_lib.models.lifter import LifterConfig

OPSET = 18
TOLERANCE = 1e-3  # of a difference between the runtimes, as a share of that output's largest value


@dataclass(frozen=True)
class Interface:
    """What a file takes and gives. The first axis of every tensor is the batch."""

    answer: Callable[..., tuple[Tensor, ...]]
    inputs: Callable[[int], dict[str, Tensor]]  # random ones, for a batch of so many
    outputs: tuple[str, ...]


def _with_memory(model: Any, flip: bool, pictures: Callable[[int], Tensor]) -> Interface:
    """One frame of each video. The memory is one tensor [B, views, channels, h, w], at first 0."""
    config, views = model.config, 1 + flip
    widths = [config.channels] + [config.pose_embedding] * config.horizon
    grid = model.encoder(pictures(1)).shape[2:]

    def answer(images: Tensor, memory: Tensor) -> tuple[Tensor, ...]:
        hidden, *poses = memory.transpose(0, 1).flatten(0, 1).split(widths, 1)
        xy, score, after = track(model, images[:, None], Memory(hidden, tuple(poses)), flip)
        packed = torch.cat([after.hidden, *after.poses], 1).unflatten(0, (views, -1))
        return xy[:, 0], score[:, 0], packed.transpose(0, 1)

    return Interface(
        answer,
        lambda n: {"images": pictures(n), "memory": torch.rand(n, views, sum(widths), *grid)},
        ("xy", "score", "next_memory"),
    )


def interface_of(model: Any, flip: bool = True) -> Interface:
    """The call that the library itself makes on this kind of model, with plain tensors."""
    config = model.config

    def pictures(n: int) -> Tensor:
        return F.interpolate(torch.rand(n, 3, 8, 8), config.input_size, mode="bilinear")

    def images(n: int) -> dict[str, Tensor]:
        return {"images": pictures(n)}

    def joints(n: int) -> dict[str, Tensor]:
        return {"xy": 400 + 200 * torch.rand(n, len(config.inputs), 2)}

    def hand(crops: Tensor) -> tuple[Tensor, ...]:
        xy, score, poses = estimate(model, crops, flip)
        return xy, score, poses[-1]

    if isinstance(config, BodyLifterConfig):
        return Interface(
            lambda xy, score: (model.lift(xy, score, flip),),
            lambda n: joints(n) | {"score": torch.rand(n, len(config.inputs))},
            ("xyz",),
        )
    if isinstance(config, LifterConfig):
        return Interface(lambda xy: (model.lift(xy, flip=flip),), joints, ("xyz",))
    if isinstance(config, DetectorConfig):
        return Interface(lambda scenes: all_offers(model, scenes), images, ("boxes", "score"))
    if isinstance(config, HandMapsConfig):
        return Interface(hand, images, ("xy", "score", "xyz"))
    if isinstance(config, VideoChainConfig):
        return _with_memory(model, flip, pictures)
    return Interface(lambda crops: model.locate(crops, flip), images, ("xy", "score"))


class _Gathering(TorchFunctionMode):
    """Spell `take_along_dim` as `gather`, since tracing the first fixes the size of the batch."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is not Tensor.take_along_dim:
            return func(*args, **(kwargs or {}))
        values, index, dim = args
        shape = list(values.shape)
        shape[dim] = index.shape[dim]
        return values.gather(dim, index.expand(shape))


class _Answering(nn.Module):
    """The exporter follows `forward`, and finds the weights among a module's parts."""

    def __init__(self, model: nn.Module, answer: Callable[..., tuple[Tensor, ...]]) -> None:
        super().__init__()
        self.model, self.answer = model, answer

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        with _Gathering():
            return self.answer(*inputs)


def _convert(
    model: nn.Module, interface: Interface, sides: Any = None, optimize: bool = True
) -> Any:
    """The ONNX model, for batches of any size, and pictures whose `sides` may vary too."""
    example = interface.inputs(2)
    for name in ("torch.onnx", "onnxscript"):  # their notes are about their own workings
        logging.getLogger(name).setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program: Any = torch.onnx.export(
            _Answering(model, interface.answer).eval(),
            tuple(example.values()),
            input_names=list(example),
            output_names=interface.outputs,
            dynamic_shapes=(tuple({0: "batch"} | (sides or {}) for _ in example),),
            opset_version=OPSET,
            dynamo=True,
            optimize=optimize,
            verbose=False,
        )
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # stack traces, with the paths of this computer
    return program.model_proto


def _halve(graph: Any) -> None:
    """Store an ONNX graph's large weights in float16. A runtime widens them again as it loads."""
    from onnx import TensorProto, helper, numpy_helper

    for weight in graph.initializer:
        values, name = numpy_helper.to_array(weight), weight.name
        if values.dtype == "float32" and values.size > 1000:
            weight.CopyFrom(numpy_helper.from_array(values.astype("float16"), f"{name}.half"))
            widen = helper.make_node("Cast", [weight.name], [name], to=TensorProto.FLOAT)
            graph.node.insert(0, widen)


def _difference(content: bytes, interface: Interface) -> float:
    """How far ONNX Runtime is from PyTorch on new inputs, in the units of `TOLERANCE`."""
    from onnxruntime import InferenceSession

    session = InferenceSession(content, providers=["CPUExecutionProvider"])
    gaps = []
    for count in (1, 5):
        inputs = interface.inputs(count)
        answers = session.run(None, {name: value.numpy() for name, value in inputs.items()})
        for theirs, ours in zip(answers, interface.answer(*inputs.values()), strict=True):
            gap = (torch.from_numpy(theirs) - ours).abs() / ours.abs().max().clamp(min=1)
            gaps.append(gap.flatten().quantile(0.9))  # rounding may settle a tie of two peaks
    return float(torch.stack(gaps).max())


@torch.no_grad()
def write_graph(name: str) -> None:
    """Write what `runtime.Planned` needs for a shipped model: its `forward`, less the weights.

    The optimiser sees the weights as inputs, so each keeps its name, and none is folded away.
    """
    from onnxscript import ir, optimizer

    network, saved = weights.load_model(name), weights.read(name)
    outputs = ("xy", "score", "poses") if isinstance(network.config, HandMapsConfig) else ("raw",)
    sides = dict.fromkeys((2, 3), torch.export.Dim.DYNAMIC)
    converted = _convert(
        *(network, Interface(network.forward, interface_of(network).inputs, outputs)),
        sides if isinstance(network.config, DetectorConfig) else None,
        optimize=False,
    )
    graph = (model := ir.from_proto(converted)).graph
    graph.inputs.extend(graph.initializers.pop(k) for k in saved.tensors if k in graph.initializers)
    for weight in graph.inputs:
        weight.const_value = None
    converted = ir.to_proto(optimizer.optimize(model))
    del converted.graph.value_info[:]  # the runtime works out the shapes for itself
    with replacing(weights.SHIPPED / f"{name}{GRAPH}") as partial:
        partial.write_bytes(converted.SerializeToString())


@torch.no_grad()
def export(
    model: str | Path, path: str | Path, flip: bool = True, force: bool = False, half: bool = False
) -> float:
    """Write a shipped or saved model to `path`, unless ONNX Runtime then disagrees with PyTorch.

    Gives the difference that it found. A file that is there already is replaced only with `force`.
    With `half` the file is half the size, and may differ ten times as much.
    """
    path = Path(path).expanduser()
    if path.suffix.lower() != SUFFIX:
        raise CourseError(f"The name of an ONNX file ends in .onnx, and {path} does not.")
    if path.exists() and not force:
        raise CourseError(f"{path} is there already. Choose another name, or use --force.")
    saved, network = weights.read(model), weights.load_model(model)
    about = {"format": FORMAT, "architecture": saved.architecture, "card": asdict(saved.card)}
    with replacing(path) as partial, torch.random.fork_rng([]):
        torch.manual_seed(0)
        interface = interface_of(network, flip)
        converted = _convert(network, interface)
        converted.metadata_props.add(key=KEY, value=json.dumps(about | {"flip": flip}))
        if half:
            _halve(converted.graph)
        content = converted.SerializeToString()
        difference = _difference(content, interface)
        if not difference <= TOLERANCE * (10 if half else 1):
            raise CourseError(
                f"In ONNX Runtime, {model} differs from PyTorch by {difference:.2%}, so {path} was "
                "not written."
            )
        partial.write_bytes(content)
    return difference
