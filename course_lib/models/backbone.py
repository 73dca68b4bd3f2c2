"""Layers that the image models share, chiefly the MobileNetV3 that each `course` size uses."""

from typing import Any, Self

import torch
from torch import Tensor, nn

BACKBONE = "mobilenetv3_large_100.ra_in1k"
WIDTHS = (40, 112, 160)  # channels at strides 8, 16 and 32


def conv_bn_relu(inputs: int, outputs: int, kernel: int = 1, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, padding=kernel // 2)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(True))


class Depthwise(nn.Conv2d):
    """A convolution of each channel on its own, which stays in float32 while it trains on a CPU.

    There, with a 5×5 kernel or a stride, its gradient takes up to thirty times as long in bfloat16.
    """

    def __init__(self, like: Any) -> None:
        shape = like.kernel_size, like.stride, like.padding
        super().__init__(like.groups, like.groups, *shape, groups=like.groups, bias=False)
        self.weight = like.weight

    def forward(self, x: Tensor) -> Tensor:
        if not (x.is_cpu and self.weight.requires_grad):
            return super().forward(x)
        with torch.autocast("cpu", enabled=False):
            return super().forward(x.to(self.weight.dtype)).to(x.dtype)


class MobileNet(nn.Module):
    """Images [B, 3, H, W] in 0..1 to features at strides 8, 16 and 32.

    A `short` one stops as soon as it reaches stride 16, with a fifteenth of the parameters. A
    `light` one stops as soon as it reaches stride 32. The two blocks after that hold half.
    """

    mean: Tensor
    deviation: Tensor

    def __init__(self, pretrained: bool, short: bool = False, light: bool = False) -> None:
        super().__init__()
        import timm  # takes seconds, which only the models that use it should have to pay

        net: Any = timm.create_model(BACKBONE, pretrained=pretrained)
        for name, key in (("mean", "mean"), ("deviation", "std")):
            self.register_buffer(name, torch.tensor(net.pretrained_cfg[key]).view(3, 1, 1))
        blocks = net.blocks[:6]  # the seventh only widens the features for a classifier
        for block in (block for stage in blocks for block in stage):
            if block.conv_dw.kernel_size != (3, 3) or block.conv_dw.stride != (1, 1):
                block.conv_dw = Depthwise(block.conv_dw)
        self.early = nn.Sequential(net.conv_stem, net.bn1, *blocks[:2])
        last = blocks[5][:1] if light else blocks[5]
        later = [nn.Sequential(blocks[3])] if short else [nn.Sequential(*blocks[3:5]), last]
        self.stages = nn.ModuleList([blocks[2], *later])
        self.width = 80 if short else WIDTHS[-1]  # channels at the end
        self.frozen: list[nn.Module] = []

    def freeze(self, everything: bool = False) -> None:
        """Fix the first layers of a trained network: they cost most to train, and need it least."""
        parts = self.children() if everything else [self.early]
        self.frozen += [part.requires_grad_(False).eval() for part in parts]

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        for part in self.frozen:  # or its batch normalisation would go on changing
            part.eval()
        return self

    def pyramid(self, images: Tensor) -> list[Tensor]:
        """The features at every level, finest first."""
        levels = [self.early((images - self.mean) / self.deviation)]
        for stage in self.stages:
            levels.append(stage(levels[-1]))
        return levels[1:]

    def forward(self, images: Tensor) -> Tensor:
        return self.pyramid(images)[-1]


def freeze_early_layers(model: nn.Module) -> None:
    """Freeze the first layers of every MobileNet in a model, if it has any."""
    for part in model.modules():
        if isinstance(part, MobileNet):
            part.freeze()
