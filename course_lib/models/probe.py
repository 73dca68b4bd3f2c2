"""Run any of the course's networks once, without having to know what it takes."""

from typing import Any

import torch
from torch import Tensor

from course_lib.models.chained_video import VideoChainConfig
from course_lib.models.lifter import Layers


@torch.no_grad()
def probe(model: Any, frames: int = 1) -> Tensor:
    """The output for one fixed random input: a pose, a picture, or a clip of `frames`."""
    config, device = model.config, next(model.parameters()).device

    def noise(*shape: int) -> Tensor:
        return torch.rand(1, *shape, generator=torch.Generator().manual_seed(0)).to(device)

    if isinstance(config, Layers):
        return model.lift(400 + 200 * noise(len(model.config.inputs), 2), flip=False)
    if isinstance(config, VideoChainConfig):
        return model(noise(frames, 3, config.input_size, config.input_size))[0]
    output = model(noise(3, config.input_size, config.input_size))
    return torch.cat([part.flatten() for part in output]) if isinstance(output, tuple) else output
