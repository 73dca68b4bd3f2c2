"""The studio's hands: their anatomy, their labels and the knobs."""

from dataclasses import replace

import pytest
import torch

from course_lib import cameras, geometry, hands
from course_lib.errors import CourseError
from course_lib.studio.dice import Dice
from course_lib.studio.hands import HandShoot, anatomy, gestures, photograph_hands
from tests.helpers import close

SMALL = HandShoot((96, 64), blur=0, second_hand=0, holding=0)


def shots(count=24, **changes):
    samples = list(photograph_hands(count, 3, replace(SMALL, **changes)))
    return {key: torch.stack([s.tensors()[key] for s in samples]) for key in samples[0].tensors()}


@pytest.fixture(scope="module")
def posed():
    dice = Dice(1000, (0,))
    build = anatomy.draw_build(dice)
    return build, gestures.draw_gestures(dice, build, dice.chance(0.3))


def test_bones_keep_their_lengths_and_joints_their_limits(posed):
    build, posed = posed
    bones = posed.fingers.diff(dim=2)
    close(bones.norm(dim=-1), build.lengths)
    for angles, (least, most) in (
        (posed.angles[:, :1], anatomy.THUMB_LIMITS),
        (posed.angles[:, 1:], anatomy.FINGER_LIMITS),
    ):
        assert ((angles >= least - 1e-3) & (angles <= most + 1e-3)).all()
    bends = torch.cosine_similarity(bones[:, :, 1:], bones[:, :, :-1], dim=-1)
    close(bends, posed.angles[..., 2:].deg2rad().cos())
    assert posed.angles[:, 1:, 2].min() < 5 and posed.angles[:, 1:, 2].max() > 100


def test_fingers_are_coupled_and_curl_towards_the_palm(posed):
    _, posed = posed
    knuckles = torch.corrcoef(posed.angles[:, 1:, 1].T)
    assert knuckles[1, 2] > knuckles[0, 3] > 0
    assert torch.corrcoef(posed.angles[:, 2, 2:].T)[0, 1] > 0.85
    assert (posed.fingers[:, 1:, 3, 2][posed.angles[:, 1:, 1] > 30] > 0).all()


def test_the_thumb_seldom_passes_through_a_finger(posed):
    fingers = posed[1].fingers
    gaps = torch.cdist(fingers[:, 0, 2:], fingers[:, 1:].flatten(1, 2)).amin((1, 2))
    assert (gaps < 12).float().mean() < 0.03 < (gaps < 25).float().mean()


def test_labels_lie_on_the_hand_and_agree_with_the_camera():
    there, empty = shots(), shots(empty=1)
    close(cameras.project(there["xyz"], there["intrinsics"]), there["xy"])
    changed = (there["image"].float() - empty["image"]).abs().sum(1, keepdim=True)
    on_hand = geometry.sample_at(changed, there["xy"])[:, 0] > 6
    assert on_hand.float().mean() > 0.98 and (changed > 6).float().mean() < 0.35
    assert there["labelled"].all() and not empty["labelled"].any() and not empty["visible"].any()


def test_a_left_hand_is_a_mirrored_right_one():
    def thumb_side(xyz):
        xyz = hands.in_palms(xyz)
        return torch.linalg.det(
            torch.stack([-xyz[:, 0], xyz[:, 1] - xyz[:, 0], xyz[:, 5] - xyz[:, 17]], 1)
        )

    left, right = (thumb_side(shots(left=share)["xyz"]) for share in (1, 0))
    close(left, -right)
    assert (right > 0).all()


def test_objects_hide_joints_and_hands_come_in_many_sizes():
    assert shots(48, holding=1)["visible"].sum() < 0.93 * shots(48)["visible"].sum()
    varied = shots(48, span=(0.15, 0.7))
    spans = geometry.box_around(varied["xy"], varied["labelled"])[:, 2:].amax(1) / 64
    assert 0.149 < spans.min() < 0.2 and 0.55 < spans.max() < 0.701
    assert varied["xy"].min() > 0 and (varied["xy"] < torch.tensor([95, 63])).all()
    assert (shots(second_hand=1)["image"] != shots()["image"]).any()


def test_a_picture_depends_only_on_its_seed_and_index():
    assert torch.equal(shots(3)["image"], shots(20)["image"][:3])


@pytest.mark.parametrize("bad", [{"span": (0.5, 0.2)}, {"left": 2}, {"size": (8, 8)}])
def test_bad_knobs_are_refused(bad):
    with pytest.raises(CourseError):
        HandShoot(**bad)
