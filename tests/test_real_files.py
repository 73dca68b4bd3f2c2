"""Files as people really have them: turned, huge, moved, damaged, or left by a killed process."""

import json
import os
import pickle
import shutil
import subprocess
import sys
import tarfile
import unicodedata
import zipfile
from pathlib import Path

import av
import numpy as np
import pillow_heif
import pytest
import torch
from PIL import Image

from course_lib import datasets
from course_lib.datasets import dexter, h36m
from course_lib.datasets.annotation import read_json, read_numbers
from course_lib.datasets.download import ARCHIVES, Archive, download
from course_lib.datasets.own import read_labels
from course_lib.datasets.pickled import read_dictionary, read_npz_dictionary
from course_lib.errors import CourseError
from course_lib.experiments.records import recorded
from course_lib.files import has_files
from course_lib.images import read_image, upright_size
from course_lib.inference import media, paths, predict
from course_lib.models.chain_search import ensemble
from course_lib.training import Schedule, fit
from course_lib.videos import read_video
from tests import layouts
from tests.helpers import close, tiny_chain, tiny_model
from tests.test_own_labels import ROW, WIDE, XY, coco, paint, write

YOLO_LINE = "0 .5 .5 .5 .5 .5 .75 .25 .25 .75 .25"


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "heic"])
def test_a_sideways_picture_has_the_size_that_it_is_read_at(tmp_path, suffix):
    pillow_heif.register_heif_opener()
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (64, 32)).save(path := tmp_path / f"a.{suffix}", exif=exif.tobytes())
    assert upright_size(path) == (32, 64) and read_image(path).shape == (3, 64, 32)


@pytest.mark.filterwarnings("error")
def test_a_picture_past_the_limit_is_refused_from_its_header_alone(tmp_path):
    (path := tmp_path / "a.ppm").write_bytes(b"P6 12000 9000 255\n")
    assert upright_size(path) == (12000, 9000)
    for header in (b"P6 12000 10001 255\n", b"P6 16320 12240 255\n"):
        path.write_bytes(header)
        with pytest.raises(CourseError, match=r"a\.ppm has over 120 megapixels"):
            read_image(path)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, -90])
def test_a_video_is_turned_and_mirrored_as_a_player_shows_it(tmp_path, degrees, mirrored):
    shown = np.zeros((32, 64, 3), np.uint8)
    shown[:16, :16] = 255
    stored = np.rot90(shown[:, ::-1] if mirrored else shown, -degrees // 90).copy()
    with av.open(str(tmp_path / "a.mov"), "w") as container:
        stream = container.add_stream("libx264", 30, width=stored.shape[1], height=len(stored))
        stream.set_display_rotation(degrees, hflip=mirrored)
        container.mux(stream.encode(av.VideoFrame.from_ndarray(stored, "rgb24")) + stream.encode())
    (frame,) = read_video(tmp_path / "a.mov")
    close(frame.permute(1, 2, 0), shown, 40)


def test_large_pictures_go_in_smaller_batches(tmp_path, monkeypatch):
    for n in range(5):
        paint(tmp_path / f"{n}.png")
    sizes, subjects = [], media._Job.subjects
    monkeypatch.setattr(media, "BATCH_BYTES", 96 * 64 * 3)
    monkeypatch.setattr(media._Job, "subjects", lambda j, x: sizes.append(len(x)) or subjects(j, x))
    assert len(predict(tmp_path, model=tiny_model(), box=(9, 9, 40, 40)).records) == 5
    assert sizes == [2, 2, 1]


def test_naming_drawings_of_namesakes_takes_one_try_each(tmp_path, monkeypatch):
    files, tries, resolve = [tmp_path / f"{n}/a.jpg" for n in range(50)], [], Path.resolve
    monkeypatch.setattr(Path, "resolve", lambda path: tries.append(path) or resolve(path))
    names = [path.name for path in paths.drawing_paths(files, tmp_path).values()]
    assert names == ["a_pose.jpg", *(f"a-{n}_pose.jpg" for n in range(2, 51))]
    assert len(tries) <= 2 * len(files)


@pytest.mark.parametrize(("on_disk", "written"), [("NFC", "NFD"), ("NFD", "NFC")])
def test_moved_namesakes_are_found_however_accents_are_stored(tmp_path, on_disk, written):
    pictures = [tmp_path / unicodedata.normalize(on_disk, f"{day}/é.png") for day in ("à", "b")]
    for picture in pictures:
        paint(picture)
    rows = "".join(ROW.replace("0.png", rf"C:\old\{day}\é.png") for day in ("à", "b"))
    labels = read_labels(write(tmp_path / "a.csv", WIDE + unicodedata.normalize(written, rows)))
    assert {one.path for one in labels.subjects} == set(pictures)


def test_a_joints_case_and_a_split_given_once_hold_for_every_row(tmp_path):
    for n in range(2):
        paint(tmp_path / f"{n}.png")
    rows = "0.png,Nose,9,9,val\n0.png,ear,30,9,\n0.png,paw,9,30,\n1.png,NOSE,9,9,\n1.png,ear,30,9,"
    labels = read_labels(write(tmp_path / "a.csv", f"image,joint,x,y,split\n{rows}"))
    assert labels.skeleton.joints == ("Nose", "ear", "paw")
    assert [labels.splits[one.path] for one in labels.subjects] == ["val", "train"]


def test_yolo_takes_an_iphones_picture_and_labels_in_capitals(tmp_path):
    write(tmp_path / "labels/a.TXT", YOLO_LINE)
    (tmp_path / "images").mkdir()
    pillow_heif.from_pillow(Image.new("RGB", (96, 64))).save(tmp_path / "images/a.HEIC")
    (subject,) = read_labels(write(tmp_path / "data.yaml", "kpt_shape: [3, 2]")).subjects
    close(subject.xy[0], [47.5, 47.5])


def test_coco_may_write_whole_numbers_with_a_point(tmp_path):
    paint(tmp_path / "0.png")
    labels = read_labels(write(tmp_path / "a.json", coco().replace("[1, 2]", "[1.0, 2.0]")))
    close(labels.subjects[0].xy, XY)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", WIDE, "no rows under its header"),
        ("a.csv", WIDE + ROW.replace("0.png", ""), "line 2: a picture's name is missing"),
        ("a.csv", "image,joint,x,y\n0.png,,1,2", "line 2: a joint's name is missing"),
        ("a.csv", f"split,{WIDE}train,{ROW}test,{ROW}", "line 3: 0.png is in both train and test"),
        ("a.json", coco().replace("48.5", '"n/a"'), "annotation 1 needs"),
        ("a.json", coco(annotations=[]), "labels no subject"),
        ("a.yaml", "", "needs lines such as"),
        ("a.yaml", "kpt_shape: [3, 2]\ntrain: imgs", "`train` names imgs"),
    ],
)
def test_a_slip_in_ones_own_labels_is_named(tmp_path, name, text, message):
    paint(tmp_path / "images/0.png")
    write(tmp_path / "labels/0.txt", YOLO_LINE)
    with pytest.raises(CourseError, match=f"{name}.*{message}"):
        read_labels(write(tmp_path / name, text))


def test_a_label_file_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("course_lib.datasets.own.MOST_MEGABYTES", 1)
    with pytest.raises(CourseError, match=r"a\.json is over 1 MB"):
        read_labels(write(tmp_path / "a.json", " " * 1_000_001))


@pytest.mark.parametrize(
    ("read", "text", "message"),
    [
        (read_json, "[1,\n2,,]", "labels: .*line 2"),
        (read_json, "[NaN]", "labels: it has NaN"),
        (read_numbers, "\ufeff1, 2\r\n\r\n3 x", "line 3 of .*labels: .*'x'"),
    ],
)
def test_a_slip_in_a_datasets_labels_is_named(tmp_path, read, text, message):
    with pytest.raises(CourseError, match=message):
        read(Path(write(tmp_path / "labels", text)))


def test_dexters_empty_lines_are_not_frames(tmp_path):
    line = "1,2,3;" * 5
    assert len(list(dexter._tips(Path(write(tmp_path / "a.txt", f"{line}\n \n{line}"))))) == 2


def test_a_camera_with_a_number_missing_is_refused(tmp_path):
    write(tmp_path / "metadata.xml", f"<root><w0>[{'0 ' * 299} NaN]</w0></root>")
    with pytest.raises(CourseError, match="missing from the cameras"):
        h36m.read_cameras(tmp_path, (1,))


@pytest.mark.parametrize("protocol", [2, 5])
def test_arrays_are_read_from_old_pickles_and_new(tmp_path, protocol):
    (tmp_path / "a.pickle").write_bytes(pickle.dumps({0: np.eye(2)}, protocol))
    close(read_dictionary(tmp_path / "a.pickle")[0], torch.eye(2))


def test_an_archive_that_holds_no_dictionary_is_named(tmp_path):
    np.savez(tmp_path / "a.npz", positions_2d=None)
    with pytest.raises(CourseError, match=r"positions_2d from .*a\.npz"):
        read_npz_dictionary(tmp_path / "a.npz", "positions_2d")


def test_a_result_with_nan_is_refused(tmp_path):
    entries = json.loads(
        (Path(__file__).parent / "files/format-1-result/occlusion.json").read_bytes()
    )
    next(iter(entries["variants"].values()))["values"][0] = float("nan")
    write(tmp_path / "occlusion.json", json.dumps(entries))
    with pytest.raises(CourseError, match=r"occlusion\.json .*NaN"):
        recorded("occlusion", tmp_path)


def test_an_ensemble_says_how_to_train_it(home):
    layouts.lsp(home / "lsp")
    with pytest.raises(CourseError, match="Fit each chain"):
        fit(ensemble(tiny_chain(), tiny_chain()), datasets.load("lsp"), Schedule(1, 2))


def test_a_process_killed_while_it_writes_leaves_the_old_file(tmp_path):
    write(path := tmp_path / "checkpoint", "old")
    code = "import os, pathlib, sys\nfrom course_lib.files import replacing\n"
    code += "with replacing(pathlib.Path(sys.argv[1])) as f: f.write_text('half'); os._exit(9)"
    assert subprocess.run([sys.executable, "-c", code, path], check=False).returncode == 9
    assert path.read_text() == "old" and list(tmp_path.glob("[!.]*")) == [path]


@pytest.fixture
def archive(tmp_path, monkeypatch):
    """A zip of a small LSP, which `download` accepts."""
    layouts.lsp(tmp_path / "source")
    monkeypatch.setitem(ARCHIVES, "lsp", [Archive((), "joints.mat")])
    return shutil.make_archive(tmp_path / "lsp", "zip", tmp_path / "source")


def test_a_download_is_never_seen_in_part(archive, home, monkeypatch):
    seen, rename = set(), os.rename

    def watched(*names):
        rename(*names)
        seen.add(tuple(sorted(path.name for path in home.glob("lsp/[!.]*"))))

    write(home / "lsp/.notes", "mine")
    monkeypatch.setattr("os.rename", watched)
    download("lsp", [archive])
    assert seen - {()} == {("images", "joints.mat")} and (home / "lsp/.notes").read_text() == "mine"


def test_a_download_follows_a_link_to_another_folder(archive, home, tmp_path):
    (tmp_path / "disk").mkdir()
    home.mkdir()
    (home / "lsp").symlink_to(tmp_path / "disk")
    download("lsp", [archive])
    assert (home / "lsp").is_symlink() and (tmp_path / "disk/joints.mat").exists()


def test_an_archive_writes_nothing_outside_its_folder(archive, home, tmp_path):
    outside = "../../../escaped"  # from where it is unpacked to the data folder
    with tarfile.open(tmp_path / "a.tar", "w") as tar:
        tar.add(tmp_path / "source", "LSP")
        tar.addfile(tarfile.TarInfo(outside))
    with pytest.raises(CourseError, match="outside"):
        download("lsp", [str(tmp_path / "a.tar")])
    assert not has_files(home)
    with zipfile.ZipFile(archive, "a") as file:
        file.writestr(outside, "")
    assert has_files(download("lsp", [archive])) and not list(tmp_path.rglob("escaped"))
