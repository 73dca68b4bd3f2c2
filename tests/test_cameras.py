import pytest
import torch
from scipy.spatial.transform import Rotation

from course_lib import cameras, space
from course_lib.analysis import odd_bodies
from course_lib.datasets.captured import studio_clip
from course_lib.errors import CourseError
from course_lib.skeletons import H36M, LSP, pick
from tests.helpers import close


@pytest.mark.parametrize("axis", "xyz")
def test_turns_agree_with_scipy(axis):
    close(cameras.turn_about(axis, torch.tensor(0.7)), Rotation.from_euler(axis, 0.7).as_matrix())


def test_distortion_by_hand():
    lens, uv = torch.tensor([-0.2, 0.4, 0.8, 0.01, 0.02]), torch.tensor([[0.3, 0.4]])
    factor = 1 - 0.2 / 4 + 0.4 / 16 + 0.8 / 64 + 0.01 * 0.4 + 0.02 * 0.3
    close(cameras.distort(uv, lens), [[0.3 * factor + 0.005, 0.4 * factor + 0.0025]], 1e-6)


def test_an_orbiting_camera_looks_at_the_axis_and_keeps_right_and_down():
    rig = cameras.orbit(torch.tensor([0, 45, 200]))
    xy, xyz = rig.see(torch.tensor([[0.0, 900, 0], [0, 1900, 0], [500, 900, 0]]))
    close(xy[:, 0], [[499.5, 499.5]] * 3, 0.01)
    assert (xy[:, 1, 1] < 300).all() and xy[0, 2, 0] > 600 and xy[2, 2, 0] < 400
    close(cameras.camera_to_world(xyz, rig.rotation, rig.eye)[:, 2], [[500, 900, 0]] * 3, 0.01)
    close(torch.linalg.det(rig.rotation), [1, 1, 1])


def test_mpjpe_counts_the_roots_zero_and_ignores_where_it_is():
    truth = 100 * torch.randn(17, 3)
    predicted = truth + 1000
    predicted[1:, 0] += 17
    close(space.mpjpe(predicted, truth, H36M), 16)


def test_procrustes_forgives_a_similarity_but_no_mirror():
    truth = 300 * torch.randn(5, 17, 3)
    turned = 1.7 * truth @ torch.tensor(Rotation.random(5, 0).as_matrix()).float() + 400
    close(space.pa_mpjpe(turned, truth), torch.zeros(5), 0.01)
    assert space.pa_mpjpe(truth * torch.tensor([-1, 1, 1]), truth).min() > 100
    close(space.procrustes(0 * truth, truth), truth.mean(1, keepdim=True).expand_as(truth))


def test_joints_are_picked_by_name_and_a_missing_one_is_refused():
    pose, fewer = studio_clip(1)[0], H36M.without("spine", "nose")
    assert {("pelvis", "thorax"), ("thorax", "head")} <= set(fewer.bones) and len(fewer) == 15
    close(pick(pose, H36M, fewer)[fewer.index("head")], pose[H36M.index("head")])
    with pytest.raises(CourseError, match="no joint 'neck'"):
        pick(pose, H36M, LSP)
    with pytest.raises(CourseError, match="has 17 joints"):
        pick(pose[:16], H36M, fewer)
    as_lsp = space.as_skeleton(pose, LSP)
    close((as_lsp[LSP.index("head_top")] - pose[H36M.index("head")]).norm(), space.CROWN, 0.01)
    close(space.centre(as_lsp, LSP)[LSP.indices(["left_hip", "right_hip"])].sum(0), [0, 0, 0])


def test_a_tipped_body_keeps_its_pelvis_and_its_shape():
    pose = studio_clip(1)[0]
    tipped = odd_bodies.tip_over(pose, 180)
    close(tipped[:, 1] - pose[0, 1], pose[0, 1] - pose[:, 1], 0.01)
    close(space.pa_mpjpe(tipped, pose), 0, 0.01)
