from dataclasses import replace

import torch

from course_lib import geometry
from course_lib.models.cascade import Cascade, CascadeConfig
from course_lib.models.chained import ChainedPose, chain_config
from course_lib.models.chained_video import VideoChain, video_chain_config
from course_lib.models.deeppose import DeepPose, deeppose_config
from course_lib.models.hand_detector import HandDetector, detector_config
from course_lib.models.hand_gcn import HandGCN, hand_gcn_config
from course_lib.models.hourglass import StackedHourglass, hourglass_config
from course_lib.teaching import build


def close(actual, expected, tolerance=1e-3):
    actual, expected = (torch.as_tensor(value).float() for value in (actual, expected))
    torch.testing.assert_close(actual, expected, atol=tolerance, rtol=0)


def blobs(xy, size, sigma=2.0):
    """One channel [K, H, W] for each point, with a Gaussian painted on it."""
    distance = geometry.pixel_grid(size) - xy[:, None, None]
    return torch.exp(-distance.square().sum(-1) / (2 * sigma**2))


def centroids(images):
    """The centre of mass [..., 2] of each channel [..., H, W]."""
    grid = geometry.pixel_grid(geometry.size_of(images))
    weights = images.float()[..., None]
    return (weights * grid).sum((-3, -2)) / weights.sum((-3, -2))


def tiny_model(seed=0, **changes):
    torch.manual_seed(seed)
    config = hourglass_config("quick", channels=16, input_size=32, depth=1)
    return StackedHourglass(replace(config, **changes))


def tiny_cascade(stages=2):
    """With random last layers, so that its answers depend on the picture."""
    first, refiner = (deeppose_config("quick", input_size=n, hidden=(32,)) for n in (32, 16))
    model = Cascade(CascadeConfig(first, refiner, input_size=64, sigma=1.5, stages=stages))
    for part in model.modules():
        if isinstance(part, DeepPose):
            part.output.reset_parameters()
    return model


_NARROW = {"input_size": 32, "widths": (8, 8, 8, 8, 8), "channels": 8, "decoder": 4}


def tiny_chain(**changes):
    return ChainedPose(chain_config("quick", **_NARROW | changes)).eval()


def tiny_video_chain(**changes):
    """With random weights on the past, so that its answers depend on it."""
    model = VideoChain(video_chain_config("quick", **_NARROW | changes)).eval()
    if model.chain.recur:
        model.chain.recur.past.reset_parameters()
    return model


def tiny_detector():
    return HandDetector(detector_config("quick", input_size=64, widths=(8, 8, 8))).eval()


def tiny_hand(**changes):
    """With random corrections, so that its graph does something."""
    model = HandGCN(
        hand_gcn_config("quick", **{"input_size": 32, "channels": 8, "width": 8} | changes)
    )
    for correction in model.graph.corrections:
        correction.reset_parameters()
    return model.eval()


def tiny_lesson(path):
    """A lesson at the size that learns nothing, with no outputs."""
    notebook = build.read(path)
    cells = [c for c in notebook.cells if "needs-training" not in c.metadata.get("tags", [])]
    for cell in (cell for cell in cells if cell.cell_type == "code"):
        cell.source, cell.outputs = cell.source.replace('size="quick")', 'size="tiny")'), []
    notebook.cells = cells
    return notebook
