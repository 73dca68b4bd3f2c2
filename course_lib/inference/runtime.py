"""Run a body model that `export` wrote, in ONNX Runtime, wherever the library takes a network.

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

FORMAT, SUFFIX, KEY = 1, ".onnx", "pose-course"


class Exported(nn.Module):
    """An ONNX file, with the `config` and the `locate` of the network that it came from."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        import onnxruntime  # training has no need of it

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()
        # Idle threads would otherwise spin on the cores that PyTorch needs for cropping.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        content = path.read_bytes()
        try:
            self.session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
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
        xy, score = self.session.run(None, {"images": images.cpu().contiguous().numpy()})
        return torch.from_numpy(xy), torch.from_numpy(score)


def open_model(name: str | Path | nn.Module, device: torch.device) -> Any:
    """A model to predict with. On a CPU, a shipped one runs as ONNX if it comes as that too."""
    if isinstance(name, nn.Module):
        return name
    twin = weights.SHIPPED / f"{name}{SUFFIX}"
    if device.type == "cpu" and name in weights.shipped_names() and twin.exists():
        return Exported(twin)
    if Path(name).suffix.lower() == SUFFIX:
        return Exported(weights.find(name))
    return weights.load_model(name)
