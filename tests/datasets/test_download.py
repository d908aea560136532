"""Downloads, against a server on loopback that misbehaves on request."""

import hashlib
import io
import tarfile
import threading
import zipfile
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2
import numpy as np
import pytest

from gmmtex.datasets import archives, download
from gmmtex.datasets.catalogue import CATALOGUE, Mirror
from gmmtex.errors import InputError, Unavailable
from tests.samples import DATA, needs_data
from tests.textures import CLASSES, results_in, texture


def images(folders):
    return {
        f"{folder}/{seed}.png": cv2.imencode(".png", texture(CLASSES[n % 3], 10 * n + seed))[1].tobytes()
        for n, folder in enumerate(folders)
        for seed in range(3)
    }


def zipped(files):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


def tarred(files, kind=tarfile.REGTYPE, mode="w"):
    with tarfile.open(fileobj=(content := io.BytesIO()), mode=mode) as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size, member.type, member.linkname = len(data), kind, ".."
            archive.addfile(member, io.BytesIO(data))
    return content.getvalue()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        server.requests.append(self.path[1:])
        fault, content = server.faults.pop(0) if server.faults else None, server.files[self.path[1:]]
        if fault == "hang":
            server.stopping.wait(5)
            return
        content = b"<html>Sign in</html>" if fault == "page" else content
        self.send_response(404 if fault == "missing" else 200)
        self.send_header("Content-Length", str(10**11 if fault == "endless" else len(content)))
        self.end_headers()
        self.wfile.write(content[: len(content) * 9 // 10] if fault == "cut" else content)
        if fault == "endless":
            self.wfile.write(bytes(1 << 16))

    def log_message(self, *_):
        pass


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.setenv("GMMTEX_DATA", str(tmp_path / "data"))
    return tmp_path / "data"


@pytest.fixture
def server(data, monkeypatch):
    """Every address in the catalogue now leads here."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.requests, server.faults, server.stopping = [], [], threading.Event()
    server.files = {
        "textures-1.zip": zipped(
            images(f"deep/er/{n}" for n in (1, 2, 3, 8)) | {"deep/er/2/Thumbs.db": b"x"}
        ),
        "textures-2.zip": zipped(images(["9", "12"])),
        "kth_tips_grey_200x200.tar": tarred(images(["KTH_TIPS/cotton", "KTH_TIPS/linen"])),
        "T06-T10.zip": zipped(images(["T07_water", "T08"])),
    }
    for name, public in CATALOGUE.items():
        local = [
            replace(
                archive,
                url=f"http://127.0.0.1:{server.server_port}/{archive.name}",
                checksum="md5:" + hashlib.md5(server.files.get(archive.name, b"")).hexdigest(),
            )
            for archive in public.archives
        ]
        monkeypatch.setitem(CATALOGUE, name, replace(public, archives=tuple(local), mirror=None))
    monkeypatch.setenv("GMMTEX_OFFLINE", "0")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(download, "PATIENCE_SECONDS", 1)
    monkeypatch.setattr(download, "RETRIES", 0)
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    yield server
    server.stopping.set()
    server.shutdown()
    server.server_close()


def test_run_downloads_umd_and_classifies_it(server, cli, tmp_path, data):
    small = "--set", "features.patch=12", "--set", "features.step=2", "--set", "splits.repeats=2"
    assert "has 40 images per class" in cli("run", "umd", *small, "--out", "run").err
    assert results_in(tmp_path / "run")["data"]["classes"] == ["12", "2", "3", "8", "9"]
    assert sorted(path.name for path in (data / "umd/2").iterdir()) == ["0.png", "1.png", "2.png"]
    cli("download", "configs/umd.yaml")
    assert server.requests == ["textures-1.zip", "textures-2.zip"]


def test_only_the_archives_needed_are_fetched(server):
    assert (download.provide("uiuc", ["T07_water", "T08_granite"]) / "T08_granite/0.png").exists()
    download.provide("umd", ["2", "3"])
    assert server.requests == ["T06-T10.zip", "textures-1.zip"]


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("cut", "cut short"),
        ("page", "wrong checksum"),
        ("missing", "error 404"),
        ("hang", "stopped answering"),
        ("endless", "more than 8 GB"),
    ],
)
def test_a_failed_download_is_explained_and_a_rerun_recovers(server, data, fault, message):
    server.faults = [fault]
    with pytest.raises(Unavailable, match=f"{message}.*--from FILE"):
        download.provide("kth-tips", ["cotton", "linen"])
    assert not list((data / "kth-tips").iterdir())
    assert (download.provide("kth-tips", ["cotton", "linen"]) / "linen/2.png").exists()


def test_a_cut_transfer_is_retried(server, monkeypatch):
    monkeypatch.setattr(download, "RETRIES", 1)
    server.faults = ["cut"]
    download.provide("kth-tips", ["cotton", "linen"])
    assert len(server.requests) == 2


@pytest.fixture
def mirrored(server, tmp_path, monkeypatch):
    files = images(["T07_waterTra", "T08_graniteTra"])
    server.files |= files
    lines = [f"{hashlib.sha256(content).hexdigest()}  {path}\n" for path, content in files.items()]
    (digests := tmp_path / "digests").write_text("".join(lines))
    mirror = Mirror(f"http://127.0.0.1:{server.server_port}", digests)
    monkeypatch.setitem(CATALOGUE, "uiuc", replace(CATALOGUE["uiuc"], mirror=mirror))
    return server


@pytest.mark.parametrize("fault", ["missing", "page"])
def test_the_second_source_takes_over(mirrored, fault):
    mirrored.faults = [fault]
    root = download.provide("uiuc", ["T07_water"])
    assert sorted(mirrored.requests) == ["T06-T10.zip", *(f"T07_waterTra/{n}.png" for n in range(3))]
    assert (root / "T07_water/2.png").read_bytes() == mirrored.files["T07_waterTra/2.png"]


def test_a_class_with_one_changed_image_is_left_out_whole(mirrored, data):
    mirrored.faults, mirrored.files["T08_graniteTra/1.png"] = ["missing"], b"changed"
    with pytest.raises(Unavailable, match=r"T08_granite.*error 404.*second source, 1\.png.*wrong checksum"):
        download.provide("uiuc", ["T07_water", "T08_granite"])
    assert [path.name for path in (data / "uiuc").iterdir()] == ["T07_water"]


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=needs_data(name)) for name in ("kth-tips", "uiuc")]
)
def test_the_second_source_lists_the_images_of_our_figures(name):
    public = CATALOGUE[name]
    for label in public.classes:
        listed = {image.name: image.checksum for image in public.mirror.images_of(label)}
        assert len(listed) == public.images_per_class
        for path in (DATA / name / label).glob("*"):
            assert listed[path.name] == f"sha256:{hashlib.sha256(path.read_bytes()).hexdigest()}"


def test_offline_nothing_is_requested(server, cli, monkeypatch):
    monkeypatch.setenv("GMMTEX_OFFLINE", "1")
    assert "gmmtex download kth-tips --from FILE" in cli("run", "kth", status=1).err
    assert not server.requests


def test_an_archive_fetched_by_hand_leaves_existing_classes_alone(data, cli, tmp_path):
    (data / "uiuc/T02_bark2").mkdir(parents=True)
    (data / "uiuc/T02_bark2/mine.png").touch()
    (tmp_path / "all.zip").write_bytes(zipped({"/": b""} | images(["set/T01", "set/T02"])))
    assert "no checksum known" in cli("download", "uiuc", "--from", "all.zip").err
    assert [len(list(folder.iterdir())) for folder in sorted((data / "uiuc").iterdir())] == [3, 1]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (zipped(images(["2", "../../2"])), "points out"),
        (zipped(images(["2", "..\\2"])), "points out"),
        (tarred(images(["2", "/2"])), "points out"),
        (tarred({"2": b""}, tarfile.SYMTYPE), "points out"),
        (tarred(images(["2"]))[:7000], "cut short"),
        (tarred({"2/a.png": bytes(512), "2/b.png": bytes(512)})[:1024], "cut short"),
        (tarred({"2/a.png": bytes(512), "2/b.png": bytes(512)})[:1100], "cut short"),
        (zipped(images(["2"]))[:7000], "cut short"),
        (zipped(images(["other"])), "no class folder"),
        (zipped({"2/a.png": bytes(200_000)}), "unpacks to more than"),
    ],
    ids=range(10),
)
def test_a_bad_archive_leaves_nothing(data, tmp_path, monkeypatch, content, message):
    monkeypatch.setattr(archives, "ARCHIVE_BYTES", 100_000)
    (file := tmp_path / "archive").write_bytes(content)
    with pytest.raises(InputError, match=message):
        download.install("umd", file)
    assert set(tmp_path.rglob("*")) == {file, data, data / "umd"}


@pytest.mark.parametrize("compression", ["gz", "bz2", "xz"])
def test_damage_deep_in_a_compressed_archive_is_named(data, tmp_path, compression):
    digits = np.random.default_rng(0).integers(9, size=(12, 100_000), dtype=np.uint8)
    files = {f"2/{number}.png": row.tobytes() for number, row in enumerate(digits)}
    content = tarred(files, mode=f"w:{compression}")
    (file := tmp_path / "archive").write_bytes(content[:-9000] + bytes(50) + content[-8950:])
    with pytest.raises(InputError, match="damaged"):
        download.install("umd", file)
