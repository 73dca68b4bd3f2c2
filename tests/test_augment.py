import pytest
import torch

from course_lib import geometry
from course_lib.skeletons import LSP, Skeleton
from course_lib.training import Augmentation
from course_lib.training.augment import augment
from course_lib.training.batches import Streamed, Tiles, shuffled_rows, tile_batches
from tests.helpers import blobs, centroids, close

THREE = Skeleton("three", ("left_hand", "right_hand", "nose"), ())
CPU = torch.device("cpu")


def crops(how, count=32):
    xy = torch.tensor([[40.0, 30], [56, 38], [47, 25]])
    tiles = (255 * blobs(xy, (96, 64))).round().byte().expand(count, -1, -1, -1)
    labelled, box = torch.tensor([True, False, True]), torch.tensor([48.0, 32, 80, 64])
    rows = (value.expand(count, *value.shape) for value in (xy, labelled, box))
    return augment(tiles, *rows, THREE, 96, how)


def test_labels_and_masks_follow_the_picture_through_crops_and_mirrors():
    images, xy, labelled = crops(Augmentation(shift=0.05, rotated=1, tint=0))
    mirrored = labelled[:, 1]
    assert 8 < mirrored.sum() < 24 and torch.equal(labelled[:, 0], ~mirrored)
    seen = centroids(images)
    close(torch.where(mirrored[:, None, None], geometry.swap_sides(seen, THREE, -2), seen), xy, 0.1)
    (ax, ay), (bx, by) = ((seen[:, k] - seen[:, 2]).T for k in (0, 1))
    assert torch.equal(ax * by > ay * bx, mirrored)  # the picture really is mirrored


@pytest.mark.parametrize("knob", ["zoom", "shift", "rotated", "tint", "lighting", "covered"])
def test_each_knob_makes_samples_differ(knob):
    still = {"zoom": 0, "rotated": 0, "mirrored": 0, "tint": 0}
    assert crops(Augmentation(**still), 8)[0].std(0).max() < 1e-6
    images = crops(Augmentation(**still | {knob: 0.5}), 8)[0]
    assert images.std(0).max() > 0.05 and images.min() >= 0 and images.max() <= 1


def test_close_ups_keep_the_shoulders_and_lose_the_ankles(people):
    batch = Tiles([people.with_skeleton(LSP)], 64)[range(24)]
    how = Augmentation(zoom=0, rotated=0, close_ups=1)
    tiles, *labels = batch.values()
    _, xy, _ = augment(tiles.permute(0, 3, 1, 2), *labels, LSP, 32, how)
    inside = ((xy > 0) & (xy < 31)).all(-1).float().mean(0)
    assert inside[LSP.index("left_shoulder")] == 1 and inside[LSP.index("left_ankle")] < 0.3
    _, xy, _ = augment(tiles.permute(0, 3, 1, 2), labels[0] - 1e4, *labels[1:], LSP, 32, how)
    assert xy.abs().min() > 1000  # the crop does not chase joints that are outside the picture


def test_epochs_are_shuffled_afresh_and_batches_are_always_full():
    first, second = shuffled_rows(9, 6, 3, seed=0).view(2, 9).tolist()
    assert sorted(first) == sorted(second) == list(range(9)) and first != second


def test_streamed_batches_equal_resident_ones_and_repeats_count(people):
    mixture = [(people[:3].with_skeleton(LSP), 2), (people[10:12].with_skeleton(LSP), 1)]
    resident, streamed = (tile_batches(mixture, 32, CPU, stream) for stream in (False, True))
    assert resident.pool.flatten().tolist() == [0, 1, 2, 0, 1, 2, 3, 4]
    rows = shuffled_rows(8, 4, 2, seed=0)
    for a, b in zip(resident.fetch(rows, CPU), streamed.fetch(rows, CPU), strict=True):
        assert all(torch.equal(a[key], b[key]) for key in a)
    close(resident.tiles[[3]]["xy"][0], geometry.rescale(mixture[1][0][0].xy, 37 / 128))


def test_a_set_larger_than_memory_streams(people, monkeypatch):
    assert not isinstance(tile_batches([(people, 1)], 32, CPU), Streamed)
    monkeypatch.setattr("psutil.virtual_memory", lambda: type("Memory", (), {"available": 1000}))
    assert isinstance(tile_batches([(people, 1)], 32, CPU), Streamed)
