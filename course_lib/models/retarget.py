"""Give a trained hourglass another skeleton, and keep everything that it knows."""

from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from course_lib import skeletons
from course_lib.skeletons import Skeleton


def merge_paths(direct: Tensor, head: Tensor, onward: Tensor) -> Tensor:
    """One matrix [C, C] that does the work of `direct` [C, C] plus `head` [M, C] then `onward`."""
    return direct + onward @ head


@torch.no_grad()
def retarget(model: Any, skeleton: Skeleton, input_size: int | None = None) -> Any:
    """A copy with new heads. A joint that has the same name as an old one keeps its head.

    Each stack passes its maps on to the next, which would miss them. So that path is first merged
    into the one for the features, and every stack still gets exactly the input that it did.
    """
    old = model.config
    new = type(model)(replace(old, skeleton=skeleton, input_size=input_size or old.input_size))
    for part in ("stem", "stacks"):
        new.get_submodule(part).load_state_dict(model.get_submodule(part).state_dict())
    for i, (features, maps) in enumerate(zip(model.pass_features, model.pass_maps, strict=True)):
        direct, head, onward = (
            layer.weight.flatten(1) for layer in (features, model.heads[i], maps)
        )
        new.pass_features[i].weight.copy_(merge_paths(direct, head, onward)[..., None, None])
        new.pass_features[i].bias.copy_(features.bias + onward @ model.heads[i].bias + maps.bias)
        for values in new.pass_maps[i].parameters():
            values.zero_()
    for ours, theirs in zip(new.heads.parameters(), model.heads.parameters(), strict=True):
        ours.zero_()  # a flat map: no opinion yet
        if set(skeleton.joints) & set(old.skeleton.joints):
            by_joint = theirs.unflatten(0, (len(old.skeleton), -1))
            ours.copy_(skeletons.convert(by_joint, old.skeleton, skeleton, 0).flatten(0, 1))
    return new.eval()
