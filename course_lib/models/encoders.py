"""The image encoders of the chained models. Each gives a coarse grid of features."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from course_lib.models.backbone import WIDTHS, MobileNet, conv_bn_relu

INCEPTION = "inception_v3.tv_in1k"


def six_layers(widths: tuple[int, ...]) -> nn.Sequential:
    """Images [B, 3, H, W] to features [B, widths[-1], H / 16, W / 16]."""
    layers: list[nn.Module] = []
    for i, (inputs, outputs) in enumerate(zip((3, *widths), widths, strict=False)):
        layer = conv_bn_relu(inputs, outputs, kernel=3)
        if i < 4:  # pooling before the ReLU gives the same numbers, for a quarter of its work
            layer.insert(2, nn.MaxPool2d(2))
        layers.append(layer)
    return nn.Sequential(*layers)


class InceptionEncoder(nn.Module):
    """Images [B, 3, 299, 299] in 0..1 to features [B, channels, 8, 8], by Inception-v3."""

    def __init__(self, channels: int, pretrained: bool) -> None:
        super().__init__()
        import timm  # takes seconds, which only the models that use it should have to pay

        network: Any = timm.create_model(INCEPTION, pretrained=pretrained, num_classes=0)
        self.network, self.narrow = network, conv_bn_relu(network.num_features, channels)

    def forward(self, images: Tensor) -> Tensor:
        return self.narrow(self.network.forward_features(2 * images - 1))  # it expects -1..1


class MobileEncoder(MobileNet):
    """Images [B, 3, H, W] to features [B, channels, H / 16, W / 16], from three of its levels."""

    def __init__(self, channels: int, pretrained: bool) -> None:
        super().__init__(pretrained, light=True)
        self.merge = conv_bn_relu(4 * WIDTHS[0] + WIDTHS[1] + WIDTHS[2], 96)
        self.mix = conv_bn_relu(96, channels, kernel=3)

    def forward(self, images: Tensor) -> Tensor:
        fine, middle, coarse = self.pyramid(images)
        levels = [F.pixel_unshuffle(fine, 2), middle, F.interpolate(coarse, scale_factor=2)]
        return self.mix(self.merge(torch.cat(levels, 1)))
