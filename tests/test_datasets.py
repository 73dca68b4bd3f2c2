import pickle
from dataclasses import replace

import pytest
import torch

from course_lib import datasets, geometry, metrics
from course_lib.datasets import annotation, mpii
from course_lib.datasets.reframed import cut_at_waist
from course_lib.errors import CourseError
from course_lib.heatmaps import encode
from course_lib.samples import Sample
from course_lib.skeletons import COCO, LSP
from tests import layouts
from tests.helpers import close


def load(name, home, split="train", **options):
    getattr(layouts, name)(home / name, **options)
    return datasets.load(name, split)


@pytest.mark.parametrize(
    ("name", "count", "unlabelled", "hidden"),
    [
        ("lsp", 2, [], [3]),
        ("lspet", 1, [3], []),
        ("parse", 1, [], []),
        ("mpii", 1, [5], [3, 4]),
        ("flic", 1, [10], []),
        ("coco", 1, [5], [3]),
        ("buffy", 2, [], []),
    ],
)
def test_each_layout_gives_samples_whose_labels_land_on_their_dots(
    home, name, count, unlabelled, hidden
):
    data = load(name, home)
    sample = data[0]
    assert len(data) == count and isinstance(sample, Sample) and sample.image.dtype == torch.uint8
    assert (~sample.labelled).nonzero().flatten().tolist() == unlabelled
    assert (sample.labelled & ~sample.visible).nonzero().flatten().tolist() == hidden
    expected = torch.tensor(layouts.BUFFY_POSE if name == "buffy" else layouts.pose(len(sample.xy)))
    close(
        geometry.transform(sample.xy, sample.to_source)[sample.labelled], expected[sample.labelled]
    )
    x, y = sample.xy[sample.labelled].round().long().T
    assert (sample.image[:, y, x] == 255).all() and sample.xy.isfinite().all()


def test_pictures_of_nobody_have_empty_targets_and_separate_splits(home):
    for i in range(4):
        layouts.picture(home / f"no-people/{i}.JPG", layouts.pose(1))
    train, val, test = (datasets.load("no-people", split) for split in ("train", "val", "test"))
    assert (set(train.names), val.names, test.names) == ({"0.JPG", "2.JPG"}, ["1.JPG"], ["3.JPG"])
    assert len(train) > 10 and train.labels["labelled"].all()
    assert not encode(train.labels["xy"], train.labels["labelled"], (100, 60)).any()


def test_flic_names_sides_as_the_viewer_sees_them(home):
    as_written = load("flic", home)[0].xy
    layouts.flic(home / "flic", columns=[3, 4, 5, 0, 1, 2, 9, 6, 13, 12])  # facing away
    assert torch.equal(datasets.load("flic")[0].xy, as_written)


def test_matlab_counts_from_one(home):
    first = load("lsp", home)[0].xy[0]
    assert first.tolist() == [0, 0] and annotation.to_matlab(first).tolist() == [1, 1]


def test_lsp_gives_the_whole_picture_and_keeps_its_splits_apart(home):
    layouts.lsp(home / "lsp", count=1003)
    train, val, test = (datasets.load("lsp", split) for split in ("train", "val", "test"))
    assert (len(train), len(val), test.names) == (900, 100, [f"im100{i}.jpg" for i in (1, 2, 3)])
    assert not set(train.names) & set(val.names)
    close(test[0].box, geometry.image_box((100, 60)))


def test_mpii_scale_counts_200_pixels_and_the_margin_is_applied_once(home):
    close(mpii.person_box(torch.tensor([9.0, 9]), 2, margin=1, drop=0), [9, 9, 400, 400])
    close(mpii.person_box(torch.tensor([9.0, 9]), 2), [9, 39, 500, 500])
    data = load("mpii", home)
    data[0].box.mul_(2)
    close(data[0].box, [40, 26, 100, 100])
    close(metrics.head_size(data[0].head_box), 30)
    assert datasets.load("mpii", "val").labels["labelled"].sum() == 1


def test_a_large_person_is_shrunk_together_with_their_labels(home):
    sample = load("coco", home, zoom=10)[0]
    zoom = 1 / sample.to_source[0, 0]
    assert zoom < 0.4 and sample.image.shape[-1] < 400
    close(geometry.transform(sample.xy, sample.to_source)[6:], 10 * layouts.pose(17)[6:], 0.01)
    close(sample.area / zoom**2, 200_000, 1000)


def test_the_cache_is_used_until_the_source_changes(home, monkeypatch):
    first = load("lsp", home)
    with monkeypatch.context() as patch:
        patch.setattr(annotation, "read_image", None)
        assert datasets.load("lsp").path == first.path
    layouts.picture(home / "lsp/images/im0002.jpg", layouts.pose(1))
    assert datasets.load("lsp")[1].image.sum() == 3 * 255
    with pytest.raises(CourseError, match="Load it again"):
        first[0]
    layouts.lsp(home / "lsp", count=3)
    assert len(datasets.load("lsp")) == 3


def test_subsets_and_conversions_keep_people_whole(people):
    subset = pickle.loads(pickle.dumps(people[4:][[3, 0]].with_skeleton(COCO)))
    assert torch.equal(subset[0].image, people[7].image) and subset[-1].name == people[4].name
    close(subset[0].xyz, people[7].with_skeleton(COCO).xyz)
    assert subset[0].labelled.sum() == 12
    with pytest.raises(IndexError):
        subset[2]


def test_a_missing_dataset_says_how_to_get_it():
    with pytest.raises(datasets.MissingDataset, match="pose-course data get lsp"):
        datasets.load("lsp")
    with pytest.raises(CourseError, match="Choose from: studio, lsp"):
        datasets.load("leeds")
    with pytest.raises(CourseError, match="no split 'test'"):
        datasets.load("lspet", "test")


@pytest.mark.parametrize("victim", ["images/im0002.jpg", "joints.mat"])
def test_a_damaged_file_is_named_and_leaves_no_cache(home, victim, monkeypatch):
    monkeypatch.setenv("COURSE_CACHE", str(home / "cache"))
    layouts.lsp(home / "lsp")
    (home / "lsp" / victim).write_bytes(b"not what it says")
    with pytest.raises(CourseError, match=victim.split("/")[-1]):
        datasets.load("lsp")
    assert not list(home.glob("cache/*"))


def test_a_stray_missing_picture_is_skipped_but_many_are_an_error(tmp_path):
    there, gone = (annotation.Annotation(p, None, None, None) for p in (tmp_path, tmp_path / "x"))
    with pytest.warns(UserWarning, match="'x'"):
        assert len(annotation.with_pictures([gone] + [there] * 3000)) == 3000
    with pytest.raises(CourseError, match="missing"):
        annotation.with_pictures([gone] + [there] * 100)


def test_a_limit_decodes_no_more_than_it_needs(home):
    layouts.lsp(home / "lsp")
    (home / "lsp/images/im0002.jpg").write_text("would fail if it were read")
    assert len(datasets.load("lsp", limit=1)) == 1


def test_the_extension_in_lsps_folder_is_refused(home):
    layouts.lspet(home / "lsp")
    with pytest.raises(CourseError, match="another dataset"):
        datasets.load("lsp")


def test_cutting_at_the_waist_keeps_the_upright_and_forgets_their_legs(people):
    whole = {sample.name: sample for sample in people.with_skeleton(LSP)}
    halves = list(cut_at_waist(whole.values()))
    assert len(halves) > 12
    for half in halves:
        height, hips = half.image.shape[1], LSP.indices(["left_hip", "right_hip"])
        assert torch.equal(half.image, whole[half.name].image[:, :height])
        assert (half.xy[half.labelled, 1] < height).all() and half.labelled[hips].all()
    assert sum(half.labelled[LSP.index("left_ankle")] for half in halves) < len(halves) / 4
    lying = replace(halves[0], xy=halves[0].xy.flip(-1))
    assert not list(cut_at_waist([lying]))
