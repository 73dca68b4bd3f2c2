"""The network that a run begins with: a new one, or one that has the weights of `start`."""

from dataclasses import replace
from typing import Any

from course_lib import weights
from course_lib.errors import CourseError
from course_lib.models.backbone import MobileNet
from course_lib.models.cascade import Cascade
from course_lib.models.chained import ChainConfig, chain_config
from course_lib.models.chained_video import video_chain_config
from course_lib.models.deeppose import DeepPose, deeppose_config
from course_lib.models.hourglass import HourglassConfig, StackedHourglass, hourglass_config
from course_lib.models.retarget import retarget
from course_lib.skeletons import CUSTOM, Skeleton
from course_lib.training.stages import borrow


def share_mobilenet(model: Any, start: Any) -> None:
    """Give a model the layers of another kind of model's MobileNet."""
    own: list[Any] = [part for part in model.modules() if isinstance(part, MobileNet)]
    theirs: list[Any] = [part for part in start.modules() if isinstance(part, MobileNet)]
    if not (own and theirs):
        raise CourseError("Models of different kinds share layers only at the course size.")
    if len(own[0].stages[-1]) > len(theirs[0].stages[-1]):
        raise CourseError("That model's MobileNet lacks the last blocks. Use --init hourglass.")
    borrow(own[0], theirs[0].state_dict())


def start_hourglass(
    size: str, skeleton: Skeleton, start: Any, input_size: int | None, download: bool
) -> StackedHourglass:
    if start and not isinstance(start.config, HourglassConfig):
        raise CourseError("An hourglass can start only from another hourglass (--init).")
    if start and skeleton.name == CUSTOM and skeleton != start.config.skeleton:
        start = retarget(start, skeleton)
    config = start.config if start else hourglass_config(size, skeleton=skeleton)
    if start and size == "fast" and config.stem == "mobilenet":  # keep only its first layers
        config = hourglass_config(size, skeleton=config.skeleton, channels=config.channels)
    config = replace(config, input_size=input_size or config.input_size)
    model = weights.network_for(config)(config, download)
    if start:
        borrow(model, start.state_dict())
    return model


def start_deeppose(
    size: str, skeleton: Skeleton, start: Any, input_size: int | None, download: bool
) -> DeepPose:
    """The first stage. From another kind of model it takes only the MobileNet that they share."""
    if isinstance(start, DeepPose | Cascade):
        first = start.first if isinstance(start, Cascade) else start
        if input_size not in (None, first.config.input_size):
            raise CourseError(
                f"These weights take {first.config.input_size} pixels, and fully connected layers "
                "cannot change size. Leave out --input-size or --init."
            )
        return first
    config = deeppose_config(size, skeleton=skeleton)
    model = DeepPose(replace(config, input_size=input_size or config.input_size), download)
    if start:
        share_mobilenet(model, start)
    return model


def _start_either_chain(
    config: ChainConfig, start: Any, input_size: int | None, download: bool, **changes: Any
) -> Any:
    """From its own kind it takes everything, and from another only the MobileNet."""
    alike = start and type(start.config) is type(config)
    config = start.config if alike else config
    config = replace(config, input_size=input_size or config.input_size, **changes)
    model = weights.network_for(config)(config, download)
    if alike:
        if any(getattr(start.config, key) != value for key, value in changes.items()):
            raise CourseError(f"--init keeps its model's {min(changes)}. Leave out one of the two.")
        model.load_state_dict(start.state_dict())
    elif start:
        share_mobilenet(model, start)
    return model


def start_chain(size: str, skeleton: Skeleton, *rest: Any, **changes: Any) -> Any:
    return _start_either_chain(chain_config(size, skeleton=skeleton), *rest, **changes)


def start_video_chain(size: str, skeleton: Skeleton, *rest: Any, **changes: Any) -> Any:
    return _start_either_chain(video_chain_config(size, skeleton=skeleton), *rest, **changes)
