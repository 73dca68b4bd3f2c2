"""Downloads, from a server that the test runs on loopback."""

import errno
import hashlib
import shutil
import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from typer.testing import CliRunner

from course_lib import datasets
from course_lib.cli import app
from course_lib.datasets.download import ARCHIVES, Archive, download
from course_lib.errors import CourseError
from tests import layouts


def sha256(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


@pytest.fixture
def site(tmp_path, monkeypatch):
    """Serves good.zip, good.tar.gz, other.zip and page.zip. `site(names)` sets LSP's mirrors."""
    served, source = tmp_path / "served", tmp_path / "source"
    layouts.lsp(source / "repo-abc/dataset/LSP")
    layouts.lsp(tmp_path / "other", count=1)
    for name, kind, folder in [("good", "zip", source), ("good", "gztar", source)]:
        shutil.make_archive(served / name, kind, folder)
    shutil.make_archive(served / "other", "zip", tmp_path / "other")
    (served / "page.zip").write_text("<html>This domain is for sale</html>")
    server = ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=served)
    )
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")

    def mirrors(*names, **changes):
        urls = tuple(f"http://127.0.0.1:{server.server_port}/{name}" for name in names)
        labels = sha256(source / "repo-abc/dataset/LSP/joints.mat")
        archive = replace(Archive(urls, "joints.mat", landmark_sha256=labels), **changes)
        monkeypatch.setitem(ARCHIVES, "lsp", [archive])
        return urls

    yield mirrors
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize("good", ["good.zip", "good.tar.gz"])
def test_bad_mirrors_are_passed_over(site, home, good, capsys):
    site("gone.zip", "page.zip", "other.zip", good)
    assert download("lsp") == home / "lsp"
    assert len(datasets.load("lsp")) == 2 and [p.name for p in home.iterdir()] == ["lsp"]
    assert "100%" in capsys.readouterr().err


def test_every_failure_is_reported_and_nothing_is_installed(site, home):
    site("gone.zip", "other.zip")
    with pytest.raises(CourseError, match=r"(?s)gone\.zip: 404.*other\.zip: .* fails its checksum"):
        download("lsp", progress=False)
    assert not (home / "lsp").exists()


def test_the_archives_own_checksum_is_checked(site, tmp_path):
    site("good.zip", checksum="sha256:" + "0" * 64)
    with pytest.raises(CourseError, match="SHA256"):
        download("lsp", progress=False)
    site("good.zip", checksum="sha256:" + sha256(tmp_path / "served/good.zip"))
    assert (download("lsp", progress=False) / "joints.mat").exists()


def test_a_full_disk_keeps_the_download(site, home, monkeypatch):
    def disk_full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    site("good.zip")
    monkeypatch.setattr("shutil.unpack_archive", disk_full)
    with pytest.raises(OSError, match="No space"):
        download("lsp", progress=False)
    assert len(list(home.glob(".lsp-downloads/*"))) == 1


def test_an_archive_on_disk_is_unpacked_and_left_alone(site, home, tmp_path):
    site()
    (home / "lsp").mkdir(parents=True)
    (home / "lsp/.DS_Store").touch()
    download("lsp", [str(tmp_path / "served/good.zip")])
    assert len(datasets.load("lsp")) == 2 and (tmp_path / "served/good.zip").exists()


def test_an_existing_copy_is_never_replaced(site, home):
    site("good.zip")
    layouts.lsp(home / "lsp", count=1)
    with pytest.raises(CourseError, match="already there"):
        download("lsp")
    assert len(datasets.load("lsp")) == 1


def test_the_command_gets_from_a_given_address_and_then_lists_it(site):
    (good,) = site("good.zip")
    site("gone.zip")

    def lsp_line():
        return CliRunner().invoke(app, ["data", "list"]).stdout.splitlines()[2].split()[:2]

    assert lsp_line() == ["lsp", "missing"]
    assert "Everingham" in CliRunner().invoke(app, ["data", "get", "lsp", "--url", good]).stdout
    assert lsp_line() == ["lsp", "present"]
