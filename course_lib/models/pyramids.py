"""The trunks of the hand models. Each turns images [B, 3, H, W] in 0..1 into three feature maps.

The maps come finest first, each half the size of the last, and `widths` lists their channels.
"""

from typing import Any

import torch
from torch import Tensor, nn

from course_lib.models.backbone import WIDTHS, MobileNet, conv_bn_relu

RESNET, DARKNET = "resnet50.a1_in1k", "darknet53"


class SmallPyramid(nn.Module):
    """A plain network that halves the picture once for each of its `widths`."""

    def __init__(self, widths: tuple[int, ...]) -> None:
        super().__init__()
        self.widths, self.stages = widths[-3:], nn.ModuleList()
        for level, (inputs, outputs) in enumerate(zip((3, *widths), widths, strict=False)):
            more = [conv_bn_relu(outputs, outputs, 3)] if level >= len(widths) - 3 else []
            self.stages.append(nn.Sequential(conv_bn_relu(inputs, outputs, 3, stride=2), *more))

    def forward(self, images: Tensor) -> list[Tensor]:
        levels = [2 * images - 1]
        for stage in self.stages:
            levels.append(stage(levels[-1]))
        return levels[-3:]


class MobilePyramid(MobileNet):
    """MobileNetV3 at strides 8, 16 and 32. A `light` one lacks the last two blocks."""

    def __init__(self, pretrained: bool, light: bool = False) -> None:
        super().__init__(pretrained, light=light)
        self.widths = WIDTHS

    def forward(self, images: Tensor) -> list[Tensor]:  # type: ignore[override]
        return self.pyramid(images)


class TimmPyramid(nn.Module):
    """Three levels of one of timm's classifiers."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, name: str, pretrained: bool, **options: Any) -> None:
        super().__init__()
        import timm  # takes seconds, which only the models that use it should have to pay

        network: Any = timm.create_model(name, pretrained, features_only=True, **options)
        self.network, self.widths = network, tuple(network.feature_info.channels())
        for own, key in (("mean", "mean"), ("deviation", "std")):
            self.register_buffer(own, torch.tensor(network.pretrained_cfg[key]).view(3, 1, 1))

    def forward(self, images: Tensor) -> list[Tensor]:
        return self.network((images - self.mean) / self.deviation)


class ResNetPyramid(TimmPyramid):
    """ResNet-50's first three groups. The third dilates where it would stride: 4, 8 and 8."""

    def __init__(self, pretrained: bool) -> None:
        super().__init__(RESNET, pretrained, out_indices=(1, 2, 3), output_stride=8)


class DarknetPyramid(TimmPyramid):
    """Darknet-53 at strides 8, 16 and 32, always from random weights."""

    def __init__(self) -> None:
        super().__init__(DARKNET, False, out_indices=(3, 4, 5))
