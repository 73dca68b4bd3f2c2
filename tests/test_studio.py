import pytest
import torch
import torch.nn.functional as F

from course_lib import cameras, geometry, metrics
from course_lib.datasets import catalog
from course_lib.errors import CourseError
from course_lib.skeletons import LIMBS, MPII
from course_lib.studio import Shoot, film, motion, photograph
from course_lib.studio.dice import Dice
from course_lib.studio.raycast import cast, intersect, normals
from course_lib.studio.scene import set_up
from course_lib.studio.shapes import cone, ellipsoid, join
from tests.helpers import close

PLAIN = {"size": (64, 48), "occluders": 0, "second_person": 0, "blur": 0}
LENS = torch.tensor([[[100.0, 0, 30], [0, 100, 20], [0, 0, 1]]])
RED = torch.tensor([[1.0, 0, 0]])


def stack(samples, field):
    return torch.stack([getattr(sample, field) for sample in samples])


def test_rays_meet_a_rounded_cone_where_marching_does():
    origin = 10 * F.normalize(torch.randn(3, 300), dim=0)
    ray = F.normalize(torch.tensor([[0], [1.5], [0]]) + torch.randn(3, 300) - origin, dim=0)
    t = intersect(origin, ray, torch.tensor(3.0), torch.tensor([1.2, 0.4]))
    steps, along = torch.linspace(5, 15, 501), torch.linspace(0, 1, 40)  # the cone as 40 spheres
    points = (origin[..., None] + ray[..., None] * steps).permute(1, 2, 0)
    gap = (
        torch.cdist(points, along[:, None] * torch.tensor([0, 3.0, 0])) - 1.2 + 0.8 * along
    ).amin(-1)
    deep, clear = gap.amin(1) < -0.05, gap.amin(1) > 0.05
    assert deep.sum() > 50 and clear.sum() > 50 and t[clear].isinf().all()
    close(t[deep], steps[(gap < 0).float().argmax(1)][deep], 0.04)


def test_the_nearer_shape_wins_and_normals_face_the_camera():
    centre, upright = torch.tensor([[0.0, 0, 1000]]), torch.eye(3)[None]
    egg = ellipsoid(centre, upright, torch.tensor([[100.0, 50, 200]]), RED)
    bar = cone(centre * 2 - 900 * RED, centre * 2 + 900 * RED, (40, 40), RED)
    shapes = join([bar, egg])
    hits = cast(shapes, LENS, (60, 40))
    close(hits.depth[0, 20, [30, 2]], [800, 1960], 0.5)
    assert hits.depth[0, :, 30].isfinite().sum() == 11 and hits.depth[0, 0, 0].isinf()
    close(normals(shapes, hits)[:, hits.pixel == 20 * 60 + 30].flatten(), [0, 0, -1], 0.01)


def test_pictures_depend_only_on_seed_and_index():
    shoot = Shoot(size=(40, 32))
    few, more, other = (list(photograph(n, seed, shoot)) for n, seed in ((2, 5), (5, 5), (2, 6)))
    assert few[0].image.shape == (3, 32, 40)
    close(stack(few, "image"), stack(more[:2], "image"), 1)
    assert not torch.allclose(stack(few, "xy"), stack(other, "xy"), atol=1)


def test_labels_agree_with_the_camera_and_with_human_proportions(people):
    labels = people.labels
    close(cameras.project(labels["xyz"], labels["intrinsics"]), labels["xy"])
    assert labels["labelled"].all() and 0.6 < labels["visible"].float().mean() < 0.95
    for a, b in map(MPII.indices, LIMBS):
        length = metrics.errors(labels["xyz"][:, a], labels["xyz"][:, b])
        assert length.min() > 190 and length.max() < 520


def test_every_joint_lies_inside_the_rendered_body_and_left_is_left():
    dice = Dice(16, (3,))
    scenes = set_up(motion.draw_poses(dice), dice, Shoot(**PLAIN | {"size": (160, 200)}))
    seen = scenes.foreground.moved(
        scenes.rotation, -(scenes.rotation @ scenes.eye[..., None])[..., 0]
    )
    depth = cast(seen, scenes.intrinsics, (160, 200)).depth
    xyz = cameras.world_to_camera(scenes.joints, scenes.rotation, scenes.eye)
    x, y = cameras.project(xyz, scenes.intrinsics).round().long().unbind(-1)
    assert (depth[torch.arange(16)[:, None], y, x] < xyz[..., 2]).all()
    joint = dict(zip(MPII.joints, scenes.joints.unbind(1), strict=True))
    left, up = joint["left_shoulder"] - joint["right_shoulder"], joint["neck"] - joint["pelvis"]
    badge = scenes.foreground.origin[:, 2] - joint["thorax"]  # which is worn on the chest
    assert ((torch.linalg.cross(left, up) * badge).sum(-1) > 0).all()


def test_each_knob_does_its_job():
    def shoot(**knobs):
        return list(photograph(16, 1, Shoot(**PLAIN | knobs)))

    def sharpness(samples):
        return stack(samples, "image").float().diff(dim=-1).square().mean()

    plain, crowded, close_ups = shoot(), shoot(second_person=1), shoot(truncation=1)
    assert stack(shoot(occluders=1), "visible").sum() < stack(plain, "visible").sum() - 16
    assert sharpness(shoot(blur=1)) < 0.85 * sharpness(plain)
    assert torch.equal(stack(crowded, "xy"), stack(plain, "xy"))
    assert (stack(crowded, "image") != stack(plain, "image")).float().mean() > 0.04
    outside = geometry.normalize(stack(close_ups, "xy"), plain[0].box).abs().amax(-1) > 0.5
    assert outside.sum() > 32 and not stack(close_ups, "visible")[outside].any()


def test_a_clip_is_one_person_moving_smoothly():
    frames = list(film(50, 3, Shoot(**PLAIN)))
    xyz = stack(frames, "xyz")
    assert 2 < metrics.errors(xyz[1:], xyz[:-1]).mean() < 60
    assert xyz.diff(n=2, dim=0).norm(dim=-1).max() < 90
    assert metrics.errors(xyz[:, 0], xyz[:, 1]).std() < 0.1  # the shin keeps its length


def test_rendering_is_cached(monkeypatch):
    first = catalog.load_studio(3, 9, Shoot(**PLAIN))
    monkeypatch.setattr(catalog, "photograph", lambda *_: pytest.fail("rendered again"))
    assert torch.equal(catalog.load_studio(3, 9, Shoot(**PLAIN))[2].image, first[2].image)


def test_bad_requests_are_refused():
    with pytest.raises(CourseError, match="blur"):
        Shoot(blur=3)
    with pytest.raises(CourseError, match=r"02_01\.amc"):
        next(photograph(1, 0, Shoot(mocap=("02_01",))))
