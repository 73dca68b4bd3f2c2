"""Train a lifter. Every batch is posed, filmed and, if need be, spoilt afresh on the device."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import torch
from torch import Tensor

from course_lib import cameras, space
from course_lib.cameras import Camera, turn_about
from course_lib.datasets import Views
from course_lib.devices import pick_device
from course_lib.errors import CourseError
from course_lib.metrics import part_name
from course_lib.models.body_lifter import BodyLifterConfig
from course_lib.models.lifter import LifterConfig, mirror_space
from course_lib.skeletons import H36M, pick
from course_lib.training.batches import Batch, Resident
from course_lib.training.detector_noise import misdetect
from course_lib.training.loop import History, train
from course_lib.training.optimizers import Schedule

CALIBRATION = 50_000  # views that the statistics are taken from
#: The joints of each limb, and of the head, which swing as one
_CHAINS = (
    *((f"{side}_knee", f"{side}_ankle") for side in ("left", "right")),
    *((f"{side}_elbow", f"{side}_wrist") for side in ("left", "right")),
    ("nose", "head"),
)


@dataclass(frozen=True)
class Variety:
    """How training poses are varied. By default they are not, as in the paper."""

    turn: bool = False  # to any heading, and mirrored half the time
    size: float = 0.0  # the most by which a whole body grows or shrinks, as a share
    build: float = 0.0  # the same for each bone, with both sides alike
    bend: float = 0.0  # the deviation, in degrees, by which limbs swing from where they were
    tilt: float = 0.0  # the same for the whole body
    wobble: float = 0.0  # the deviation, in mm, of each joint on its own: no two rigs are alike
    wild: bool = False  # from any camera, and through a detector's mistakes


def _uniform(like: Tensor, low: float, high: float, *shape: int) -> Tensor:
    return low + (high - low) * torch.rand(len(like), *shape, device=like.device)


def _swing(like: Tensor, degrees: Tensor | float) -> Tensor:
    """A random rotation [B, 3, 3], by Gaussian angles about each axis."""
    angles = torch.deg2rad(degrees * torch.randn(3, len(like), device=like.device))
    return turn_about("x", angles[0]) @ turn_about("y", angles[1]) @ turn_about("z", angles[2])


def reshape(poses: Tensor, how: Variety) -> Tensor:
    """Poses [B, 17, 3] rebuilt bone by bone from the pelvis, with other lengths and angles."""
    old = dict(zip(H36M.joints, poses.unbind(1), strict=True))
    new, stretch = {"pelvis": old["pelvis"]}, {}
    swing: dict[str, Tensor] = {}
    for chain in _CHAINS:
        swing |= dict.fromkeys(chain, _swing(poses, how.bend))
    for parent, child in H36M.bones:
        part = part_name(child)
        if part not in stretch:
            stretch[part] = _uniform(poses, 1 - how.build, 1 + how.build, 1)
        bone = stretch[part] * (old[child] - old[parent])
        new[child] = new[parent] + (
            (swing[child] * bone[:, None]).sum(-1) if child in swing else bone
        )
    return torch.stack([new[joint] for joint in H36M.joints], 1)


def vary(world: Tensor, how: Variety) -> Tensor:
    """Other people [B, 17, 3] doing much the same, on the same spot of the floor."""
    spot = world[:, :1].clone()
    spot[..., 1].zero_()
    poses = world - spot
    if how.build or how.bend:
        poses = reshape(poses, how)
    if how.wobble:
        shift = how.wobble * torch.randn_like(poses[:, 1:])
        poses = torch.cat([poses[:, :1], poses[:, 1:] + shift], 1)
    if how.tilt:
        poses = space.centre(poses, H36M) @ _swing(poses, how.tilt).mT + poses[:, :1]
    if how.turn:
        poses = torch.where(_uniform(poses, 0, 1, 1, 1) < 0.5, mirror_space(poses, H36M), poses)
        poses = poses @ turn_about("y", _uniform(poses, 0, 2 * torch.pi)).mT
    return poses * _uniform(poses, 1 - how.size, 1 + how.size, 1, 1) + spot


def any_camera(world: Tensor) -> Camera:
    """A camera [B] that looks at each pose [B, 17, 3], from 2.5 to 15 m and mostly from level.

    One in eight is rolled by any angle, which stands in for divers and gymnasts.
    """
    noise = torch.randn(2, len(world), device=world.device)
    distance, climb = 2500 * 6 ** _uniform(world, 0, 1), torch.deg2rad(5 + 12 * noise[0])
    camera = cameras.orbit(_uniform(world, 0, 360), distance * climb.cos(), distance * climb.sin())
    eye, target = camera.eye + world[:, 0], world[:, 0]
    roll = torch.where(_uniform(world, 0, 8) < 1, _uniform(world, -180, 180), 8 * noise[1])
    rotation = turn_about("z", torch.deg2rad(roll)) @ cameras.look_at(eye, target)
    return replace(camera, rotation=rotation, eye=eye)


def pairs(
    config: Any, world: Tensor, camera: Camera, detected: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """What a lifter is given [B, J, 2] and should answer [B, K, 3], for poses [B, 17, 3]."""
    xy = camera.see(space.as_skeleton(world, config.inputs))[0]
    xyz = space.as_skeleton(world, config.skeleton)
    if getattr(config, "frame", "camera") == "camera":
        xyz = cameras.world_to_camera(xyz, camera.rotation, camera.eye)
    xy = xy if detected is None else pick(detected, H36M, config.inputs)
    return xy, space.centre(xyz, config.skeleton)


def pairs_of(config: Any, views: Views) -> tuple[Tensor, Tensor]:
    """`pairs` for a whole dataset, just as it is."""
    return pairs(config, views.world, views.rig[views.camera], views.detected)


def examples(
    config: Any, how: Variety, world: Tensor, camera: Camera, detected: Tensor | None = None
) -> tuple[Tensor, ...]:
    """The arguments of a lifter's `loss`, made afresh from poses [B, 17, 3] and their cameras."""
    world = vary(world, how)
    xy, xyz = pairs(config, world, any_camera(world) if how.wild else camera, detected)
    if not isinstance(config, BodyLifterConfig):
        return xy, xyz
    xy, trust = misdetect(xy, config.inputs) if how.wild else (xy, torch.ones_like(xy[..., 0]))
    return xy, xyz, trust


def lift_all(model: Any, xy: Tensor, flip: bool = True) -> Tensor:
    """A lifter's poses [N, K, 3], on the CPU, for any number of inputs [N, J, 2]."""
    return torch.cat([model.lift(part, flip=flip).cpu() for part in xy.split(4096)])


def fit_lifter(
    model: Any,
    data: Views,
    schedule: Schedule,
    variety: Variety | None = None,
    *,
    validation: Views | None = None,
    calibrate: bool = True,
    device: str | torch.device = "auto",
    settings: dict[str, Any] | None = None,
    **options: Any,
) -> History:
    """Take the statistics of `data`, unless the model has its own, and train on it.

    The validation score is MPJPE. `options` go to `train`.
    """
    config, how, device = model.config, variety or Variety(), pick_device(device)
    if data.detected is not None and how != Variety():
        raise CourseError("Detections belong to their poses, so those cannot be varied.")
    if isinstance(config, LifterConfig):
        config = model.config = replace(config, mirrored=how.turn and config.frame == "camera")
    rig, tensors = data.rig.to(device), {"world": data.world, "camera": data.camera}
    tensors |= {} if data.detected is None else {"detected": data.detected}

    def prepare(batch: Batch) -> tuple[Tensor, ...]:
        return examples(config, how, batch["world"], rig[batch["camera"]], batch.get("detected"))

    if calibrate:
        torch.manual_seed(schedule.seed)
        rows = torch.randperm(len(data))[:CALIBRATION]
        model.to(device).calibrate(*prepare({k: v[rows].to(device) for k, v in tensors.items()}))
    if validation is not None:
        xy, xyz = pairs_of(config, validation)
        options["validate"] = lambda: float(
            space.mpjpe(lift_all(model, xy), xyz, config.skeleton).mean()
        )
    settings = {"data": data.name, "variety": asdict(how)} | (settings or {})
    history = train(
        model,
        Resident(tensors),
        prepare,
        model.loss,
        schedule,
        device=device,
        settings=settings,
        **options,
    )
    return replace(history, metric="MPJPE (mm)")
