"""Saving and loading models. The weights that ship with the course are in this folder.

A weights file is a safetensors file with a card in its header: which network it holds, and where
its numbers came from. A training checkpoint is the same thing with the optimiser's state added.
"""

import json
from dataclasses import asdict, dataclass, field, fields, is_dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from course_lib.errors import CourseError
from course_lib.files import replacing
from course_lib.models.body_lifter import BodyLifter, BodyLifterConfig
from course_lib.models.cascade import Cascade, CascadeConfig
from course_lib.models.chain_search import Ensemble, EnsembleConfig
from course_lib.models.chained import ChainConfig, ChainedPose
from course_lib.models.chained_video import VideoChain, VideoChainConfig
from course_lib.models.deeppose import DeepPose, DeepPoseConfig
from course_lib.models.hand_detector import DetectorConfig, HandDetector
from course_lib.models.hand_gcn import HandGCN, HandGCNConfig
from course_lib.models.hand_maps import HandMaps, HandMapsConfig
from course_lib.models.hourglass import HourglassConfig, StackedHourglass
from course_lib.models.lifter import Lifter, LifterConfig
from course_lib.models.tapped import TappedConfig, TappedHourglass

FORMAT = 1
SHIPPED = Path(__file__).parent
WEIGHTS_FILE, CHECKPOINT_FILE = "model.safetensors", "checkpoint.safetensors"
#: The network class, and its configuration class, for each kind of model
KINDS: dict[str, tuple[Any, Any]] = {
    "hourglass": (StackedHourglass, HourglassConfig),
    "tapped-hourglass": (TappedHourglass, TappedConfig),
    "deeppose": (DeepPose, DeepPoseConfig),
    "cascade": (Cascade, CascadeConfig),
    "chain": (ChainedPose, ChainConfig),
    "chain-ensemble": (Ensemble, EnsembleConfig),
    "video-chain": (VideoChain, VideoChainConfig),
    "lifter": (Lifter, LifterConfig),
    "body-lifter": (BodyLifter, BodyLifterConfig),
    "hand-detector": (HandDetector, DetectorConfig),
    "hand-maps": (HandMaps, HandMapsConfig),
    "hand-gcn": (HandGCN, HandGCNConfig),
}
INPUT = (
    "RGB in 0..1, [B, 3, input_size, input_size], a square crop centred on the person. Joints are "
    "in the crop's pixels, with the centre of the top-left pixel at (0, 0)."
)


@dataclass(frozen=True)
class Card:
    """Where a set of weights came from."""

    commands: list[str] = field(default_factory=list)  # what was run, in order
    terms: dict[str, str] = field(default_factory=dict)  # each source of data, and its terms
    scores: dict[str, float] = field(default_factory=dict)
    notes: str = ""


@dataclass(frozen=True, eq=False)
class Saved:
    """The contents of a weights file or a checkpoint."""

    architecture: dict[str, Any] | None  # None for a network that is not one of the course's
    card: Card
    tensors: dict[str, Tensor]  # the model's have names that start with "model."
    training: dict[str, Any] | None = None  # only in a checkpoint

    def part(self, prefix: str) -> dict[str, Tensor]:
        """The tensors whose names start with `prefix`, without it."""
        return {k.removeprefix(prefix): v for k, v in self.tensors.items() if k.startswith(prefix)}


def network_for(config: Any) -> Any:
    """The class of network that a configuration describes."""
    return next(network for network, kind in KINDS.values() if type(config) is kind)


def architecture_of(model: nn.Module) -> dict[str, Any] | None:
    """What is needed to build this network again, as plain JSON values."""
    return architecture_for(getattr(model, "config", None))


def architecture_for(config: Any) -> dict[str, Any] | None:
    """The same, from the network's configuration."""
    for kind, (_, config_class) in KINDS.items():
        if type(config) is config_class:
            takes = getattr(config, "INPUT", INPUT)
            return json.loads(json.dumps({"kind": kind, "config": asdict(config), "input": takes}))
    return None


def write(path: Path, saved: Saved) -> None:
    """Write a file all at once, or leave the old one as it was."""
    header = {
        "format": FORMAT,
        "architecture": saved.architecture,
        "card": asdict(saved.card),
        "training": saved.training,
    }
    tensors = {key: value.cpu().contiguous() for key, value in saved.tensors.items()}
    with replacing(path) as partial:
        partial.write_bytes(save(tensors, {"pose-course": json.dumps(header)}))


def shipped_names() -> list[str]:
    """The models that come with the course."""
    return sorted(path.stem for path in SHIPPED.glob("*.safetensors"))


def find(name: str | Path) -> Path:
    """The file for a shipped model's name, a run's folder or a path."""
    if name in shipped_names():
        return SHIPPED / f"{name}.safetensors"
    path = Path(name).expanduser()
    for candidate in (path, path / WEIGHTS_FILE, path / CHECKPOINT_FILE):
        if candidate.is_file():
            return candidate
    raise CourseError(
        f"There is no model {str(name)!r}. Give a weights file, a training run's folder, or one "
        f"of: {', '.join(shipped_names())}."
    )


def read(name: str | Path) -> Saved:
    """Read a weights file or a checkpoint. Nothing in it is executed."""
    path = find(name)
    try:
        with safe_open(path, "pt") as file:
            header = json.loads((file.metadata() or {})["pose-course"])
            tensors = {key: file.get_tensor(key).clone() for key in file.keys()}  # noqa: SIM118
    except (SafetensorError, KeyError) as error:
        raise CourseError(f"{path} is not a Pose Course weights file: {error!r}") from error
    if header["format"] > FORMAT:
        raise CourseError(f"{path} was saved by a newer Pose Course. Please upgrade to open it.")
    return Saved(header["architecture"], Card(**header["card"]), tensors, header["training"])


def save_model(model: nn.Module, path: str | Path, card: Card | None = None) -> None:
    """Save a model in float16. Vectors stay in float32, since a variance can overflow."""
    tensors = {
        f"model.{key}": value.half() if value.ndim > 1 and value.is_floating_point() else value
        for key, value in model.state_dict().items()
    }
    write(Path(path), Saved(architecture_of(model), card or Card(), tensors))


def _revive(kind: Any, value: Any) -> Any:
    """JSON values as the nested dataclasses and tuples of type `kind` that they were made from."""
    if is_dataclass(kind) and isinstance(kind, type):
        types = {entry.name: entry.type for entry in fields(kind)}
        return kind(**{key: _revive(types[key], item) for key, item in value.items()})
    return tuple(_revive(None, item) for item in value) if isinstance(value, list) else value


def config_of(saved: Saved) -> Any:
    """The configuration of the network in a file."""
    if saved.architecture is None:
        raise CourseError("This file holds a network that is not one of the course's.")
    try:
        return _revive(KINDS[saved.architecture["kind"]][1], saved.architecture["config"])
    except KeyError as error:
        raise CourseError(
            f"This file needs {error}, from a newer Pose Course. Please upgrade to open it."
        ) from error


def load_model(name: str | Path = "hourglass") -> Any:
    """A shipped model by name, or yours by path, on the CPU and in evaluation mode."""
    saved = read(name)
    config = config_of(saved)
    network = network_for(config)
    with torch.random.fork_rng([]):  # initial weights are thrown away, so leave the seed alone
        model = network(config)
    try:
        model.load_state_dict(saved.part("model."))
    except RuntimeError as error:
        raise CourseError(
            f"The weights in {name} do not fit the library's {network.__name__}. If they come from "
            "a class that you edited, build that and load `weights.read(path).part('model.')`."
        ) from error
    return model.eval()
