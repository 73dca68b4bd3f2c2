"""A vision transformer under a small heatmap head, after ViTPose (Xu et al., NeurIPS 2022).

It is too large to ship and too slow for a laptop. Its job is to teach the hourglasses that do ship.
"""

from dataclasses import dataclass
from typing import Any, ClassVar

import torch.nn.functional as F
from torch import Tensor, nn

from course_lib.errors import CourseError
from course_lib.heatmaps import Decoding
from course_lib.models.backbone import conv_bn_relu
from course_lib.models.hourglass import STRIDE, locate_joints, stacked_loss
from course_lib.skeletons import LSP, Skeleton

TRANSFORMER = "vit_small_patch14_dinov2.lvd142m"
SIDE = 224  # pixels that every crop is resized to, which makes 16×16 patches
FROZEN = 3  # of the transformer's 12 blocks


@dataclass(frozen=True)
class ViTPoseConfig:
    """Its heatmaps are trained and read as those of a `course` hourglass are."""

    skeleton: Skeleton = LSP
    input_size: int = 160
    channels: int = 256
    loss: ClassVar[str] = "cross_entropy"
    sigma: ClassVar[float] = 1.0
    decoding: ClassVar[Decoding] = "parabola"
    intermediate: ClassVar[bool] = False


class ViTPose(nn.Module):
    """Images [B, 3, H, W] in 0..1 to logits [1, B, K, H / 4, W / 4], like one hourglass."""

    mean: Tensor
    std: Tensor

    def __init__(self, config: ViTPoseConfig, pretrained: bool = False) -> None:
        super().__init__()
        if config.input_size < 1 or config.input_size % (2 * STRIDE):
            raise CourseError(f"ViTPose needs a multiple of 8 pixels, not {config.input_size}.")
        import timm  # takes seconds, which only the models that use it should have to pay

        trunk: Any = timm.create_model(TRANSFORMER, pretrained, img_size=SIDE, drop_path_rate=0.15)
        for key in ("mean", "std"):
            self.register_buffer(key, Tensor(trunk.pretrained_cfg[key]).view(3, 1, 1))
        trunk.requires_grad_(False)
        trunk.blocks[FROZEN:].requires_grad_(True)
        self.config, self.trunk, C = config, trunk, config.channels
        self.narrow = conv_bn_relu(trunk.num_features, C)
        self.head = nn.Sequential(conv_bn_relu(C, C, 3), nn.Conv2d(C, 4 * len(config.skeleton), 1))

    def forward(self, images: Tensor) -> Tensor:
        resized = F.interpolate((images - self.mean) / self.std, SIDE, mode="bilinear")
        tokens = self.trunk.forward_features(resized)[:, 1:]  # less the one for the whole picture
        grid = self.narrow(tokens.mT.unflatten(2, self.trunk.patch_embed.grid_size))
        grid = F.interpolate(grid, [n // (2 * STRIDE) for n in images.shape[2:]], mode="bilinear")
        return F.pixel_shuffle(self.head(grid), 2)[None]

    def loss(self, images: Tensor, xy: Tensor, labelled: Tensor) -> Tensor:
        config: Any = self.config
        return stacked_loss(self(images), xy, labelled, config)

    def locate(self, images: Tensor, flip: bool = True) -> tuple[Tensor, Tensor]:
        return locate_joints(self, images, flip)
