"""Video data: studio clips, moving crops, Penn Action, and batches of clips."""

from dataclasses import replace

import pytest
import torch
from scipy.io import loadmat, savemat

from course_lib import datasets, geometry, metrics, moving
from course_lib.datasets import clips
from course_lib.datasets.captured import SUBJECTS
from course_lib.errors import CourseError
from course_lib.inference.evaluation import score
from course_lib.samples import Sample
from course_lib.skeletons import LSP, PENN_ACTION
from course_lib.studio import Shoot, film
from course_lib.training.augment import ClipAugmentation, augment
from course_lib.training.batches import clip_rows, tile_batches
from tests import layouts
from tests.helpers import blobs, centroids, close

PLAIN = Shoot((48, 48), occluders=0, second_person=0, blur=0)


def test_no_subject_is_in_two_splits_and_the_test_ones_are_the_lifters():
    everybody = [name for cast in clips.CAST.values() for name in cast]
    assert len(set(everybody)) == len(everybody)
    assert set(clips.CAST["test"]) < set(SUBJECTS["test"])


def test_a_video_dataset_divides_into_its_clips(people):
    data = datasets.load("studio-clips", "train", 3)
    assert [clip.labels["frame"].tolist() for clip in clips.clips_in(data)] == [[*range(8)]] * 3
    assert [len(clip) for clip in clips.clips_in(data[5:18])] == [3, 8, 2]
    assert clip_rows(data, 7)[:, 0].tolist() == [0, 1, 8, 9, 16, 17]
    with pytest.raises(CourseError, match="still pictures"):
        clips.clips_in(people)


def test_speed_skips_frames_and_a_slow_shutter_blurs():
    def depths(frames):
        return torch.stack([(f.xyz - f.xyz[6]).norm(dim=-1) for f in frames])

    slow, fast = list(film(7, 1, PLAIN)), list(film(4, 1, replace(PLAIN, speed=2)))
    close(depths(fast), depths(slow[::2]), 0.1)
    blurred = list(film(4, 1, replace(PLAIN, speed=2, shutter=1)))
    close(depths(blurred), depths(fast), 0.1)
    edges = [sum(f.image.float().diff().square().sum() for f in c) for c in (blurred, fast)]
    assert edges[0] < 0.98 * edges[1]


def test_a_passing_occluder_hides_joints_for_a_while():
    def hidden(**knobs):
        shots = [film(12, seed, replace(PLAIN, **knobs)) for seed in range(4)]
        return torch.stack([torch.stack([~f.visible for f in clip]) for clip in shots])

    extra = (hidden(occluders=1, passing=1) & ~hidden()).sum(-1)
    assert (extra.amax(1) > 0).all() and (extra.amin(1) == 0).all()


def test_a_moving_crops_labels_stay_on_the_picture():
    xy = torch.tensor([[70.0, 40], [50, 60], [62, 30]])
    arm = LSP.without(*LSP.joints[3:])
    image, everything = (255 * blobs(xy, (130, 90))).byte(), torch.ones(3, dtype=torch.bool)
    still = Sample("dots", arm, image, xy, everything, everything, geometry.image_box((130, 90)))
    frames = list(clips.set_moving([still] * 5))
    assert [int(f.frame) for f in frames] == [*range(12)] * 5
    assert 0.02 < 1 - torch.stack([f.visible for f in frames]).float().mean() < 0.4
    for frame in frames:
        close(geometry.transform(frame.xy, frame.to_source), xy, 0.01)
        colours = geometry.sample_at(frame.image[None], frame.xy.round()[None])[0]  # [3, K]
        on_its_dot = (colours - 255 * torch.eye(3)).abs().amax(0) < 30
        assert (on_its_dot == frame.visible).sum() >= 2  # one may be on the patch's very edge
    assert (frames[0].xy - frames[5].xy).abs().max() > 1


def test_the_patch_is_painted_where_it_hides():
    draws, points = torch.rand(20, moving.PATCH_DRAWS), geometry.pixel_grid((16, 16)).flatten(0, 1)
    painted = moving.paint_patch(torch.zeros(20, 6, 3, 16, 16), draws).any(2).flatten(2)
    assert torch.equal(painted, moving.under_patch(draws, (points - 7.5) / 16, 6))
    assert 0.02 < painted.float().mean() < 0.15 and (painted[:, 0] != painted[:, 3]).any()


@pytest.mark.parametrize("swaying", [0, 1])
def test_the_frames_of_a_clip_share_one_augmentation(swaying):
    arms = LSP.without(*(j for j in LSP.joints if j not in ("left_wrist", "right_wrist", "neck")))
    xy = torch.tensor([[26.0, 30], [38, 34], [32, 25]]).expand(40, 3, 2)
    tiles = (255 * blobs(xy[0], (64, 64), 1.5)).byte().expand(40, -1, -1, -1)
    how = ClipAugmentation(zoom=0.1, frames=4, swaying=swaying, passing=0)
    box = geometry.image_box((64, 64)).expand(40, 4)
    images, moved, _ = augment(tiles, xy, torch.ones(40, 3) > 0, box, arms, 48, how)
    close(centroids(images)[:, 2], moved[:, 2], 0.1)
    steps = moved.view(10, 4, 3, 2).diff(dim=1).abs().flatten(1).amax(1)
    assert (steps > 0.01).all() == bool(swaying) and steps.max() < 3 * swaying + 1e-3
    assert moved[::4].std(0).max() > 2


@pytest.mark.parametrize("stream", [False, True])
def test_batches_hold_whole_clips_and_repeated_stills(people, stream):
    videos, cpu = datasets.load("studio-clips", "train", 2), torch.device("cpu")
    batches = tile_batches([(people[:3], 1), (videos, 2)], 32, cpu, stream, frames=8)
    assert len(batches) == 3 + 2 * 2
    (batch,) = batches.fetch(torch.tensor([[1, 4]]), cpu)
    zoom = batch["tiles"].shape[1] / 128
    close(batch["xy"][:8], geometry.rescale(people[1].xy, zoom).expand(8, -1, -1))
    close(batch["xy"][8:], geometry.rescale(videos.labels["xy"][8:], zoom))


def test_penn_action(home):
    layouts.penn_action(home / "penn-action", ((1, 1), (2, -1), (3, 1), (10, 1)))
    sizes = [len(datasets.load("penn-action", split)) for split in ("train", "val", "test")]
    assert sizes == [8, 4, 4] and len(datasets.load("penn-action", "train", 1)) == 4
    data = datasets.load("penn-action", "test")
    for t, sample in enumerate(data):
        assert sample.frame == t and sample.labelled.tolist() == [True] * 12 + [False]
        shoulder = sample.xy[PENN_ACTION.index("right_shoulder")]
        close(geometry.transform(shoulder[None], sample.to_source), [[23 + 2 * t, 13]])
        close(centroids(sample.image[0] > 128), shoulder, 0.1)
    assert len(data.labels["box"].unique(dim=0)) == 1
    close(data.labels["person_box"][:, 2:], [[33, 40]] * 4)
    for error, expected in ((7.9, 100), (8.1, 0)):  # a fifth of the box's longer side is 8
        scores = score(data.labels["xy"] + torch.tensor([error, 0]), PENN_ACTION, data)
        assert next(iter(scores.items())) == ("PCK@0.2 of the person's box (13 joints)", expected)


def test_a_broken_copy_of_penn_action_is_explained(home):
    layouts.penn_action(folder := home / "penn-action")
    (folder / "frames/0002/000003.jpg").unlink()
    with pytest.raises(CourseError, match=r"missing, such as .*000003"):
        datasets.load("penn-action", "test")
    path = folder / "labels/0001.mat"
    good = {key: value for key, value in loadmat(path).items() if key[0] != "_"}
    for change, message in [
        ({"train": 7}, "1 or -1"),
        ({"bbox": good["bbox"][:1]}, "a box for each frame"),
        ({"x": good["x"] * torch.nan}, "not a number"),
    ]:
        savemat(path, good | change)
        with pytest.raises(CourseError, match=rf"0001\.mat.*{message}"):
            datasets.load("penn-action", "train")
    path.write_text("not a label file")
    with pytest.raises(CourseError, match=r"0001\.mat"):
        datasets.load("penn-action", "train")


def test_jitter_is_not_error():
    truth, labelled, torso = 99 * torch.rand(6, 2, 2), torch.ones(6, 2) > 0, torch.full((6,), 20.0)
    frame, shake = torch.arange(6) % 3, torch.tensor([0.0, 1, 0, 50, 51, 50]).view(6, 1, 1)
    close(metrics.jitter(truth + 9, truth, labelled, torso, frame), 0)
    close(metrics.jitter(truth + shake * torch.tensor([3, 4]), truth, labelled, torso, frame), 25)
