"""The video chain, and following a person with it."""

import pytest
import torch
from torch.utils._pytree import tree_leaves

from course_lib import geometry, studio
from course_lib.errors import CourseError
from course_lib.inference import Predictor, evaluate
from course_lib.inference.tracking import steadied
from course_lib.models.chained import Hints
from course_lib.models.chained_video import Stream, track
from course_lib.training import Augmentation, Schedule, fit
from tests.helpers import close, tiny_video_chain


def changed_frames(one, other):
    return (one[0] != other[0]).flatten(2).any(2)[0].tolist()


@pytest.mark.parametrize("horizon", [1, 3])
def test_a_pose_is_heard_for_exactly_the_horizon(horizon):
    model, clip = tiny_video_chain(horizon=horizon, recurrent=False), torch.rand(1, 7, 3, 32, 32)
    told, use = torch.full((1, 7, 14, 2), 8.0), torch.ones(1, 7, 14) > 0
    moved = told.index_fill(1, torch.tensor(2), 24)
    changed = changed_frames(
        model(clip, None, Hints(told, use)), model(clip, None, Hints(moved, use))
    )
    assert changed == [2 < t <= 2 + horizon for t in range(7)]


@pytest.mark.parametrize(
    ("design", "later"),
    [({"horizon": 0, "recurrent": False}, False), ({"horizon": 0}, True), ({}, True)],
    ids=["per frame", "RNN", "chain"],
)
def test_a_frame_never_changes_an_earlier_one(design, later):
    model, clip = tiny_video_chain(**design), torch.rand(1, 4, 3, 32, 32)
    other = clip.index_fill(1, torch.tensor(2), 0.0)
    assert changed_frames(model(clip), model(other)) == [False, False, True, later]


def test_over_time_and_joints_a_pin_moves_later_joints_and_then_every_joint():
    model = tiny_video_chain(over_joints=True, channels=16, decoder=8)
    clip, rows = torch.rand(1, 2, 3, 32, 32), model.config.rows
    use = torch.zeros(1, 2, 14, dtype=torch.bool)
    use[0, 0, rows[5]] = True
    here, there = (
        model(clip, None, Hints(torch.full((1, 2, 14, 2), v), use))[0] for v in (6.0, 25.0)
    )
    changed = (here != there).flatten(3).any(3)[0]
    assert changed[0, rows].tolist() == [t > 5 for t in range(14)] and changed[1].all()


@pytest.mark.parametrize("flip", [False, True])
def test_streaming_in_any_pieces_equals_the_whole_clip(flip):
    model, clip = tiny_video_chain(), torch.rand(9, 3, 32, 32)
    stream = Stream(model)
    pieces = [stream.locate(piece, flip) for piece in clip.split([1, 3, 5])]
    xy, scores, _ = track(model, clip[None], flip=flip)
    close(torch.cat([piece[1] for piece in pieces]), scores[0], 1e-5)
    assert (torch.cat([piece[0] for piece in pieces]) - xy[0]).abs().median() < 1e-3
    assert not torch.allclose(model.locate(clip, flip)[1][1:], scores[0, 1:], atol=1e-6)


def test_the_memory_neither_grows_nor_blows_up():
    model, frames = tiny_video_chain(), torch.rand(50, 3, 32, 32)
    model.chain.recur.past.weight.data.fill_(0.5)  # which would multiply the state by 16 a frame
    stream, sizes = Stream(model), set()
    for _ in range(4):
        xy, _ = stream.locate(frames)
        kept = tree_leaves(stream.memory)
        sizes.add(sum(tensor.untyped_storage().nbytes() for tensor in kept))
        assert xy.isfinite().all() and all(t.isfinite().all() and t.grad_fn is None for t in kept)
    assert len(sizes) == 1


def test_a_memory_is_not_used_for_other_clips():
    stream, frames = Stream(tiny_video_chain()), torch.rand(1, 3, 32, 32)
    stream.locate(frames, flip=False)
    with pytest.raises(CourseError, match="another `flip`"):
        stream.locate(frames, flip=True)


def test_a_frozen_encoder_stays_exactly_as_it_is(people):
    model = tiny_video_chain(encoder="mobilenet")
    model.encoder.freeze(everything=True)
    before = {key: value.clone() for key, value in model.state_dict().items()}
    fit(model, people, Schedule(2, 2), progress=False)
    changed = {k.split(".")[0] for k, v in model.state_dict().items() if not v.equal(before[k])}
    assert changed == {"chain"}


def test_it_needs_clips_to_train_on(people):
    with pytest.raises(CourseError, match="ClipAugmentation"):
        fit(tiny_video_chain(), people, Schedule(1, 2), Augmentation())


def test_evaluation_starts_each_clip_afresh(monkeypatch):
    starts, locate = [], Stream.locate
    monkeypatch.setattr(
        Stream, "locate", lambda s, x, flip: starts.append(s.memory is None) or locate(s, x, flip)
    )
    report = evaluate(tiny_video_chain(), "studio-clips", limit=2)
    assert starts == [True, False] * 2 and "32 synthetic" in report.title


def test_the_crop_is_steadied_unless_the_person_jumps():
    box, along = torch.tensor([50.0, 50, 100, 100]), torch.tensor([1.0, 0, 0, 0])
    moves = [float(steadied(box, box + step * along)[0]) - 50 for step in (1, 30)]
    close(moves, [0.09, 30])
    assert steadied(box, box + 45 * along) is None and steadied(None, box) is None


def test_following_keeps_a_memory_until_the_person_is_lost(monkeypatch):
    frames = [sample.image for sample in studio.film(12, 3, studio.Shoot(occluders=0))]
    frames[9] = 0 * frames[9]
    fresh, locate = [], Stream.locate
    monkeypatch.setattr(
        Stream, "locate", lambda s, x, flip: fresh.append(s.memory is None) or locate(s, x, flip)
    )
    predictor = Predictor(tiny_video_chain())
    poses = [pose for _, pose in predictor.follow(iter(frames))]
    assert [pose.found for pose in poses] == [t != 9 for t in range(12)]
    assert fresh[0] and not any(fresh[1:9]) and fresh[10:] == [True, False]
    fresh.clear()
    list(predictor.follow(frames, geometry.image_box((128, 128))))
    assert fresh == [True] + [False] * 11
