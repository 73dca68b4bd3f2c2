"""Seeded property tests, all on non-square images with off-diagonal points."""

import pytest
import torch

from course_lib import cameras, geometry
from course_lib.skeletons import LSP
from tests.helpers import blobs, centroids, close

SIZE = (90, 60)
seeds = pytest.mark.parametrize("seed", range(10))


def random_box():
    return torch.tensor([42.0, 27, 40, 30]) + 10 * torch.rand(4)


def test_the_whole_image_spans_from_minus_a_half():
    box = geometry.image_box(SIZE)
    corners = geometry.denormalize(torch.tensor([[-0.5, -0.5], [0.5, 0.5]]), box)
    close(corners, [[-0.5, -0.5], [89.5, 59.5]])
    image = torch.rand(1, 3, 60, 90)
    close(geometry.warp(image, geometry.crop_matrix(box[None], SIZE), SIZE), image)


def test_positive_angles_turn_the_picture_clockwise():
    matrix = geometry.crop_matrix(torch.tensor([0.0, 0, 11, 11]), (11, 11), torch.tensor(90.0))
    close(geometry.transform(torch.tensor([[0.0, -3]]), matrix), [[8, 5]])  # 12 to 3 o'clock


@seeds
def test_round_trips(seed):
    torch.manual_seed(seed)
    box, xy = random_box(), 100 * torch.rand(7, 2)
    close(geometry.denormalize(geometry.normalize(xy, box), box), xy)
    matrix = geometry.crop_matrix(box, (48, 32), 360 * torch.rand(()))
    close(geometry.invert(matrix), torch.linalg.inv(matrix))
    close(geometry.transform(geometry.transform(xy, matrix), geometry.invert(matrix)), xy)


@seeds
def test_pixels_and_labels_move_together(seed):
    torch.manual_seed(seed)
    box = random_box()
    xy = box[:2] + 10 * (torch.rand(5, 2) - 0.5)
    matrix = geometry.crop_matrix(box, (80, 56), 360 * torch.rand(()))
    crop = geometry.warp(blobs(xy, SIZE)[None], matrix[None], (80, 56))[0]
    close(centroids(crop), geometry.transform(xy, matrix), 0.05)


@pytest.mark.parametrize("factor", [0.5, 0.73, 2.0])
def test_resizing_moves_points_by_its_matrix(factor):
    xy = torch.tensor([[50.3, 22.8]])
    resized, matrix = geometry.resize(blobs(xy, SIZE, 4), factor)
    close(centroids(resized), geometry.transform(xy, matrix), 0.03)
    if factor != 0.73:  # which rounds the sides
        close(centroids(resized), geometry.rescale(xy, factor), 0.03)


def test_a_crop_of_a_large_photo_is_aligned_and_not_aliased():
    xy, box = torch.tensor([[700.0, 310]] * 3), torch.tensor([[640.0, 360, 600, 600]])
    crop = geometry.crop((255 * blobs(xy, (1200, 800), 30)).round().byte(), box, (40, 40))[0]
    close(centroids(crop), geometry.transform(xy, geometry.crop_matrix(box[0], (40, 40))), 0.05)
    stripes = (torch.arange(1200) % 2 * 255).byte().expand(3, 800, 1200)
    assert (geometry.crop(stripes, box + 0.5, (40, 40)) - 0.5).abs().max() < 0.02


def test_a_crop_beyond_the_picture_is_black():
    white = torch.full((3, 60, 90), 255, dtype=torch.uint8)
    half, none = geometry.crop(white, torch.tensor([[-0.5, 30, 40, 40], [-99, -99, 9, 9]]), (8, 8))
    assert half[..., :3].max() == 0 and half[..., 5:].min() > 0.99 and none.max() == 0


def test_sampling_a_ramp_returns_the_point_corners_included():
    ramp = geometry.pixel_grid(SIZE).permute(2, 0, 1)[None]
    xy = torch.cat([torch.tensor([[0.0, 0], [89, 59], [89, 0]]), 59 * torch.rand(9, 2)])[None]
    close(geometry.sample_at(ramp, xy).mT, xy)


@seeds
def test_a_mirrored_left_wrist_is_the_right_wrist(seed):
    torch.manual_seed(seed)
    xy, mask = 15 + 30 * torch.rand(14, 2), torch.ones(14, dtype=torch.bool)
    left, right = LSP.indices(["left_wrist", "right_wrist"])
    mask[right] = False
    marker = centroids(blobs(xy[left][None], SIZE).flip(-1))[0]
    mirrored, moved = geometry.mirror_joints(xy, mask, SIZE[0], LSP)
    close(mirrored[right], marker, 0.01)
    assert moved[right] and not moved[left]
    again, restored = geometry.mirror_joints(mirrored, moved, SIZE[0], LSP)
    close(again, xy)
    assert torch.equal(restored, mask)


def test_a_box_ignores_unlabelled_joints():
    xy = torch.tensor([[10.0, 20], [30, 80], [torch.nan, -5]])
    close(geometry.box_around(xy, torch.tensor([True, True, False])), [20, 50, 20, 60])


def test_observer_centric_renames_only_people_who_face_away():
    facing = torch.zeros(14, 2)
    facing[LSP.indices(["left_shoulder", "right_shoulder", "left_hip", "right_hip"])] = (
        torch.tensor([[5.0, 0], [-5, 0], [3, 20], [-3, 20]])
    )
    away, handstand = geometry.swap_sides(facing, LSP, -2), -facing
    seen = geometry.as_seen_by_observer(torch.stack([facing, away, handstand]), LSP)
    close(seen, torch.stack([facing, facing, handstand]))


def test_a_camera_sees_up_as_up_and_right_as_right():
    eye, intrinsics = (
        torch.tensor([0.0, 0, 1000]),
        torch.tensor([[500.0, 0, 45], [0, 500, 30], [0, 0, 1]]),
    )
    rotation = cameras.look_at(eye, torch.zeros(3))
    seen = cameras.world_to_camera(torch.tensor([[0.0, 0, 0], [20, 40, 0]]), rotation, eye)
    close(cameras.project(seen, intrinsics), [[45, 30], [55, 10]])


def test_parse_names_arms_and_legs_separately_by_their_place():
    sides = [{"right": -1.0, "left": 1.0}.get(joint.split("_")[0], 0.0) for joint in LSP.joints]
    facing = torch.stack([torch.tensor(sides), torch.arange(14.0)], -1)
    away = geometry.swap_sides(facing, LSP, -2)
    legs_crossed = torch.cat([away[:6], facing[6:]])
    renamed = geometry.limbs_by_position(torch.stack([facing, away, legs_crossed]), LSP)
    assert torch.equal(renamed, facing.expand(3, 14, 2))
