import io
import os
import random

import pytest
from PIL import Image

from detcheck.datasets import images, store

SIZE = (160, 96)  # of 1.png


def encoded(kind, size=SIZE, orientation=None, mode="RGB", **options):
    image = Image.frombytes("RGB", size, random.Random(0).randbytes(3 * size[0] * size[1])).convert(mode)
    if orientation:
        options["exif"] = Image.Exif()
        options["exif"][0x0112] = orientation
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


@pytest.mark.parametrize(
    ("expected", "content"),
    [
        ("", encoded("JPEG", mode="L")),
        ("", encoded("JPEG") + b"data that a phone appends"),
        ("", encoded("PNG", mode="RGBA")),
        ("", encoded("BMP")),
        ("", encoded("WEBP")),
        ("", encoded("TIFF")),
        ("", encoded("JPEG", SIZE[::-1], orientation=6)),
        ("", encoded("PNG", SIZE[::-1], orientation=8)),
        ("error image-size-mismatch", encoded("JPEG", orientation=6)),
        ("error image-size-mismatch", encoded("JPEG", (80, 48))),
        ("warning image-size-mismatch", encoded("JPEG", (320, 192))),
        ("warning unreadable-image", encoded("JPEG")[:-900]),
        ("error unreadable-image", encoded("JPEG", progressive=True)[:-900]),
        ("error unreadable-image", encoded("PNG")[:-900]),
        ("error unreadable-image", encoded("BMP")[:-900]),
        ("error unreadable-image", encoded("GIF")),
        ("error unreadable-image", b""),
        ("error unreadable-image", b"<html>Not found</html>"),
    ],
    ids=lambda value: value if isinstance(value, str) else len(value),
)
def test_an_image_is_judged_by_its_content(project, expected, content):
    project.write(project.data / "images/1.png", content)
    project.expect(expected)


def test_a_misstated_size_is_harmless_when_the_boxes_fit_the_file(project):
    project.edit_coco("train", lambda coco: coco["images"][0].update(width=96, height=160))
    project.expect("note image-size-mismatch")


def test_only_decoding_finds_damage_in_the_middle(project):
    whole = encoded("PNG")
    project.write(project.data / "images/1.png", whole[:2000] + whole[9000:])
    project.expect("")
    project.expect("error unreadable-image", images="decode")


def test_images_off_says_what_it_assumed(project):
    (project.data / "images/1.png").unlink()
    project.expect("warning missing-image")
    assert [item.check for item in project.expect("", images="off").skipped] == ["image files"]


def test_what_time_leaves_unread_is_listed(project, monkeypatch):
    monkeypatch.setattr(store, "HEADER_SECONDS", -1)
    assert "4 images" in project.expect("").skipped[0].reason
    assert not project.expect("", images="all").skipped


def test_the_cache_is_used_and_never_hides_a_change(project, monkeypatch, tmp_path):
    monkeypatch.setattr(images, "_WORTH_CACHING", -1)
    path = project.data / "images/1.png"
    project.expect("", cache=False)
    assert not (tmp_path / "cache").exists()
    project.expect("")
    with monkeypatch.context() as patch:
        patch.setattr("imagesize.get_info", None)
        project.expect("")

    before = path.stat()
    project.write(path, b"x" * (before.st_size + 1))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    project.expect("error unreadable-image")
    for entry in (tmp_path / "cache").rglob("*.headers"):
        entry.write_bytes(b"\x93 damaged")
    project.expect("error unreadable-image")


def test_cached_images_do_not_use_up_the_time_of_unread_ones(project, monkeypatch):
    monkeypatch.setattr(images, "_WORTH_CACHING", -1)
    project.expect("", mode="train")
    monkeypatch.setattr(store, "RECHECK_SECONDS", -1)
    project.write(project.data / "images/6.png", b"")
    assert "whether 4 images" in project.expect("error unreadable-image").skipped[0].reason
