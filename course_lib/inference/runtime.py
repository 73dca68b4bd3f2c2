"""Run a model in ONNX Runtime, wherever the library takes a network to predict with.

On one picture, PyTorch spends most of its time starting each of a network's hundreds of small
operations. ONNX Runtime has fused and planned them all beforehand.
"""

import json
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from course_lib import weights
from course_lib.errors import CourseError
from course_lib.models.hourglass import locate_joints

FORMAT, SUFFIX, KEY = 1, ".onnx", "pose-course"
GRAPH = ".graph"  # beside a shipped model's weights: its `forward` as ONNX, with them as inputs


def _session(content: bytes) -> Any:
    import onnxruntime  # training has no need of it

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    # Idle threads would otherwise spin on the cores that PyTorch needs for cropping.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])


def _run(session: Any, images: Tensor) -> Any:
    answers = session.run(None, {"images": images.cpu().contiguous().numpy()})
    return tuple(map(torch.from_numpy, answers))


class Exported(nn.Module):
    """An ONNX file, with the `config` and the `locate` of the network that it came from."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        content = path.read_bytes()
        try:
            self.session = _session(content)
            about = json.loads(self.session.get_modelmeta().custom_metadata_map[KEY])
        except Exception as error:  # its own errors share no base class
            raise CourseError(f"{path} is not a model from `pose-course export`.") from error
        if about["format"] > FORMAT:
            raise CourseError(f"{path} is from a newer Pose Course. Please upgrade to open it.")
        if [output.name for output in self.session.get_outputs()] != ["xy", "score"]:
            raise CourseError(
                "Of ONNX files, the course runs only an hourglass, DeepPose or an image chain. "
                f"Give the weights that {path} was made from."
            )
        self.config = weights.config_of(weights.Saved(about["architecture"], weights.Card(), {}))

    def locate(self, images: Tensor, flip: bool = True) -> tuple[Tensor, Tensor]:
        """Joints [B, K, 2] and scores [B, K]. The flip test was built in or left out on export."""
        return _run(self.session, images)


class Planned(nn.Module):
    """A shipped hourglass or hand network, whose `forward` runs in ONNX Runtime."""

    def __init__(self, name: str) -> None:
        super().__init__()
        import onnx

        saved = weights.read(name)
        model = onnx.load_from_string((weights.SHIPPED / f"{name}{GRAPH}").read_bytes())
        for weight in model.graph.input[1:]:  # as constants, the runtime can fold them together
            values = saved.tensors[weight.name].float().numpy()
            model.graph.initializer.append(onnx.numpy_helper.from_array(values, weight.name))
        del model.graph.input[1:]
        self.session, self.config = _session(model.SerializeToString()), weights.config_of(saved)
        self.anchors = saved.tensors.get("model.anchors", torch.zeros(0)).float()  # a detector's

    def forward(self, images: Tensor) -> Any:
        outputs = _run(self.session, images)
        return outputs if len(outputs) > 1 else outputs[0]

    def locate(self, images: Tensor, flip: bool = True) -> tuple[Tensor, Tensor]:
        return locate_joints(self, images, flip)


def open_model(name: str | Path | nn.Module, device: torch.device) -> Any:
    """A model to predict with. On a CPU, a shipped one that has a graph is `Planned`."""
    if isinstance(name, nn.Module):
        return name
    has_graph = name in weights.shipped_names() and (weights.SHIPPED / f"{name}{GRAPH}").exists()
    if device.type == "cpu" and has_graph:
        return Planned(str(name))
    if Path(name).suffix.lower() == SUFFIX:
        return Exported(weights.find(name))
    return weights.load_model(name)
