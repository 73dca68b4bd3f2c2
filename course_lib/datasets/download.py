"""Download a dataset: try each mirror, check what arrives, and only then put it in place."""

import errno
import hashlib
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pooch

from course_lib.errors import CourseError
from course_lib.files import data_home, has_files


@dataclass(frozen=True)
class Archive:
    """A zip or tar file. Mirrors may wrap the same files in different folders."""

    mirrors: tuple[str, ...]
    landmark: str  # the folder that holds this file or folder is the one we keep
    checksum: str | None = None  # of the archive, as "md5:..." or "sha256:..."
    landmark_sha256: str | None = None  # for mirrors whose archives are not the same bytes


_BAD_COPY = (OSError, ValueError, EOFError, tarfile.TarError, zipfile.BadZipFile, zlib.error)
_LSP_MIRROR = (
    "https://github.com/ruananswer/Articulated_Pose_Estimation_1/archive/"
    "1166a17316f38bf31c5ca0ee4c7a26cc7c4c97f2.zip"
)
_MPII = "https://datasets.d2.mpi-inf.mpg.de/andriluka14cvpr/mpii_human_pose_v1"
_COCO = "http://images.cocodataset.org"
ARCHIVES = {
    "lsp": [
        Archive(
            (_LSP_MIRROR, "http://sam.johnson.io/research/lsp_dataset.zip"),
            "joints.mat",
            landmark_sha256="ddcfcbe904106bfbf26561c8d11720ca62a11c7a861548064b3bae84cb396b2a",
        )
    ],
    "lspet": [
        Archive(
            (
                "https://github.com/axelcarlier/lsp/archive/"
                "8fabf3183516b1be5f9d44bd1c516609637e983e.zip",
                "http://sam.johnson.io/research/lspet_dataset.zip",
            ),
            "joints.mat",
            landmark_sha256="cc66465117888d9f43aac78c15c4548e37df5022640a193f2002fd084cba13ef",
        )
    ],
    "parse": [
        Archive(
            (_LSP_MIRROR,),
            "labels.mat",
            landmark_sha256="81ee345fe70fee1a0ce1ce0e7bdaaba9ae2024e6e981a7c182fc6e1e8b1f4bfe",
        )
    ],
    "mpii": [
        Archive((f"{_MPII}_u12_2.zip",), "mpii_human_pose_v1_u12_1.mat"),
        Archive((f"{_MPII}.tar.gz",), "images"),
    ],
    "flic": [Archive(("http://vision.grasp.upenn.edu/video/FLIC.zip",), "examples.mat")],
    "penn-action": [Archive(("https://www.cis.upenn.edu/~kostas/Penn_Action.tar.gz",), "labels")],
    "coco": [
        Archive(
            (f"{_COCO}/annotations/annotations_trainval2017.zip",),
            "annotations",
            "md5:f4bbac642086de4f52a3fdda2de5fa2c",
        ),
        Archive((f"{_COCO}/zips/val2017.zip",), "val2017", "md5:442b8da7639aecaf257c1dceb8ba8c80"),
        Archive(
            (f"{_COCO}/zips/train2017.zip",), "train2017", "md5:cced6f7f71b7629ddf16f17bbcfab6b2"
        ),
    ],
    "buffy": [Archive((), "images")],
    "hand-keypoints": [
        Archive(
            ("https://github.com/ultralytics/assets/releases/download/v0.0.0/hand-keypoints.zip",),
            "labels",
        )
    ],
    "ge2019": [
        Archive(
            ("https://github.com/3d-hand-shape/hand-graph-cnn/archive/2f59da3e7d.zip",),
            "real_world_testset",
        )
    ],
    "cmu-hands": [Archive((), "hand_labels")],
    "rhd": [Archive((), "evaluation")],
    "freihand": [Archive((), "training_xyz.json")],
    **{name: [Archive((), "data")] for name in ("ganerated", "dexter-object", "egodexter")},
}


def _unpack(file: Path, archive: Archive, scratch: Path) -> Path:
    """Unpack into `scratch`, and give the folder that holds the landmark."""
    if zipfile.is_zipfile(file):
        shutil.unpack_archive(file, scratch, "zip")
    else:
        shutil.unpack_archive(file, scratch, "tar", filter="data")  # nothing lands outside it
    found = sorted(scratch.rglob(archive.landmark), key=lambda path: len(path.parts))
    for path in found:
        wanted = archive.landmark_sha256
        if wanted is None or hashlib.sha256(path.read_bytes()).hexdigest() == wanted:
            return path.parent
    raise ValueError(f"{archive.landmark} " + ("fails its checksum" if found else "is not in it"))


def _fetch(archive: Archive, downloads: Path, scratch: Path, progress: bool) -> Path:
    failures = []
    for url in archive.mirrors:
        file = Path(url).expanduser()  # an archive that the user already has, or else:
        kept = downloads / hashlib.sha256(url.encode()).hexdigest()[:16]
        downloader = pooch.HTTPDownloader(progressbar=progress, chunk_size=2**20, timeout=60)
        try:
            if "://" in url:
                file = Path(
                    pooch.retrieve(
                        url, archive.checksum, kept.name, downloads, downloader=downloader
                    )
                )
            return _unpack(file, archive, Path(tempfile.mkdtemp(dir=scratch)))
        except _BAD_COPY as error:
            if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EACCES):
                raise  # the fault is on this machine, so keep what has arrived
            kept.unlink(missing_ok=True)
            failures.append(f"\n  {url}: {error}")
    tried = "".join(failures) or " the course knows no address for it."
    raise CourseError(
        f"No mirror gave a good copy of {archive.landmark}:{tried}\n"
        "Give another address or a file with --url, or unpack a copy as data/README.md shows."
    )


def _install(whole: Path, folder: Path) -> None:
    """Put a dataset in place by one rename, so that a kill leaves either all of it or none."""
    if folder.exists():
        shutil.copytree(folder, whole, symlinks=True, dirs_exist_ok=True)  # its hidden files
        shutil.rmtree(folder)
    whole.rename(folder)


def download(name: str, urls: Sequence[str] = (), progress: bool = True) -> Path:
    """Put a dataset in the data folder. Each of `urls` replaces the mirrors of one archive.

    Archives that arrived whole are kept until all have, so trying again does not fetch them twice.
    """
    if name not in ARCHIVES:
        raise CourseError(f"There is no download for {name!r}. data/README.md says what it is.")
    archives, folder = ARCHIVES[name], data_home() / name
    if has_files(folder):
        raise CourseError(f"{folder} is already there. Move it away to download it again.")
    if urls and len(urls) != len(archives):
        parts = ", ".join(archive.landmark for archive in archives)
        raise CourseError(f"{name} needs {len(archives)} addresses, for these in order: {parts}.")
    if urls:
        archives = [replace(a, mirrors=(url,)) for a, url in zip(archives, urls, strict=True)]
    target = folder.resolve()  # which may be on another disk, and a rename cannot cross disks
    downloads = target.with_name(f".{name}-downloads")
    downloads.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=downloads) as scratch:
        whole = Path(scratch) / name
        whole.mkdir()
        for archive in archives:
            for entry in _fetch(archive, downloads, Path(scratch), progress).glob("[!.]*"):
                entry.replace(whole / entry.name)
        _install(whole, target)
    shutil.rmtree(downloads)
    return folder
