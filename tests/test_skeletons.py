import itertools

import pytest
import torch

from course_lib.errors import CourseError
from course_lib.skeletons import BUFFY, COCO, FLIC, LSP, MPII, Skeleton, convert

ALL = [LSP, MPII, COCO, FLIC, BUFFY]


def test_rows_are_those_of_the_official_files():
    assert LSP.mirror_order == [5, 4, 3, 2, 1, 0, 11, 10, 9, 8, 7, 6, 12, 13]
    assert LSP.indices(["right_ankle", "right_wrist", "left_shoulder", "head_top"]) == [0, 6, 9, 13]
    assert MPII.indices(["pelvis", "thorax", "right_wrist", "left_wrist"]) == [6, 7, 10, 15]
    assert COCO.indices(["nose", "left_eye", "left_shoulder", "right_ankle"]) == [0, 1, 5, 16]


@pytest.mark.parametrize(("source", "target"), list(itertools.permutations(ALL, 2)))
def test_conversion_goes_by_name_and_round_trips_on_shared_joints(source, target):
    xy, mask = torch.rand(3, len(source), 2), torch.ones(3, len(source), dtype=torch.bool)
    there, known = convert(xy, source, target), convert(mask, source, target, dim=-1)
    assert known[0].tolist() == [joint in source.joints for joint in target.joints]
    shared = [joint for joint in source.joints if joint in target.joints]
    rows = source.indices(shared)
    assert torch.equal(there[:, target.indices(shared)], xy[:, rows])
    assert torch.equal(convert(there, target, source)[:, rows], xy[:, rows])


def test_mistakes_are_refused_by_name():
    with pytest.raises(CourseError, match="'coco' has 17 joints"):
        convert(torch.zeros(14, 2), COCO, MPII)
    with pytest.raises(CourseError, match="share no joint"):
        convert(torch.zeros(14, 2), LSP, Skeleton("dog", ("tail",), ()))
    with pytest.raises(CourseError, match="twice"):
        Skeleton("x", ("a", "a"), ())
    with pytest.raises(CourseError, match="no joint 'b'"):
        Skeleton("x", ("a",), (("a", "b"),))
