import pytest
import torch

from course_lib import geometry
from course_lib.analysis import mistakes, plausibility, presence, subjects
from course_lib.skeletons import LSP
from tests.helpers import blobs, centroids, close


def test_a_pose_is_plausible_anywhere_until_a_limb_is_stretched(people):
    real = people.with_skeleton(LSP).labels["xy"].repeat(10, 1, 1)
    typical = real.mean(0, keepdim=True)
    stretched = typical.clone()
    stretched[0, LSP.index("left_wrist")] += 90
    poses = torch.cat([3 * real[:1] + 50, stretched, 0 * typical])
    spread = real + 0.01 * torch.randn_like(real)
    assert plausibility.is_plausible(poses, spread, LSP).tolist() == [True, False, False]


def test_truncating_keeps_the_top_edge_and_loses_what_is_below():
    box = geometry.image_box((100, 100))[None]
    cut = presence.truncate(box, torch.tensor([0.6]))
    close(cut, [[49.5, 29.5, 60, 60]])
    joints = torch.tensor([[[50.0, 0], [50, 59], [50, 60], [10, 30]]])
    xy = geometry.transform(joints, geometry.crop_matrix(cut, (32, 16)))
    assert presence.in_frame(xy, torch.zeros(1, 3, 16, 32)).tolist() == [[True, True, False, False]]


@pytest.mark.parametrize(
    ("scores", "area"),
    [([4, 3, 2, 1], 100 * (1 + 2 / 3) / 2), ([4, 1, 3, 2], 100), ([1, 1, 1, 1], 50)],
)
def test_average_precision_by_hand(scores, area):
    curve = presence.precision_recall(torch.tensor(scores), torch.tensor([1, 0, 1, 0]).bool())
    assert presence.average_precision(*curve) == pytest.approx(area)


def test_a_softmax_maps_mean_says_nothing():
    maps = torch.randn(5, 6, 8) * torch.arange(1, 6)[:, None, None]
    mean, maximum = presence.presence_scores(maps.flatten(1).softmax(1).view_as(maps))
    close(mean, [1 / 48] * 5, 1e-6)
    assert maximum[-1] > maximum[0]


@pytest.mark.parametrize("centre", [0, 0.25, 1])
def test_two_people_side_by_side_keep_their_labels(centre):
    poses = torch.tensor([[[29.0, 10], [55, 20]], [[33, 30], [5, 15]]])
    crops = torch.stack([blobs(pose, (64, 40), 1.0) for pose in poses])
    joined, people, whole = subjects.side_by_side(crops, poses, 0.4, centre)
    close(people[0, 0, 0], [29 - centre * 25.6, 10])
    close(people[1, 0, 0], [33 + (1 - centre) * 25.6, 30])
    close(centroids(joined[0, 0]), people[:, 0, 0].mean(0), 0.2)  # both blobs, where labelled
    assert whole[:, 0].tolist() == [[True, False]] * 2 and joined[0, 1].max() < 1e-3


def test_both_wrists_on_one_hand_is_a_mistake_of_side_and_a_doubling():
    truth, tolerance = 20.0 * torch.arange(14).view(1, 14, 1).expand(1, 14, 2), torch.tensor([5.0])
    found = truth.clone()
    found[0, LSP.index("left_wrist")] = truth[0, LSP.index("right_wrist")]
    kinds = mistakes.mistake_kinds(found, truth, torch.ones(1, 14) > 0, tolerance, LSP)
    close(mistakes.shares(kinds), [1300 / 14, 100 / 14, 0, 0, 0])
    close(mistakes.doubled_up(found, truth, tolerance, LSP), 100 / 6)
