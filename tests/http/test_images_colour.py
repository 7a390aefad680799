"""What an image keeps besides its samples: transparency and colour profiles. Also WebP."""

import struct

import numpy as np
import pytest
from PIL import Image

from support import pictures, wire

RANDOM = np.random.default_rng(2)
RGBA = RANDOM.integers(0, 256, (21, 34, 4), "uint8")
RGB = np.ascontiguousarray(RGBA[..., :3])
SAME = {"padding": "same"}
BLUR = {"filter": "gaussian:5", **SAME}


def send(server, route, image, **arguments):
    reply = server.send(f"/v1/{route}?{wire.to_query({'format': 'png'} | arguments)}", image)
    assert reply.status == 200, reply.body
    return pictures.load(reply.body)


def shown(server, route, pixels, **arguments):
    return np.asarray(send(server, route, pictures.to_png(pixels), **arguments)).astype(int)


def logo(hidden):
    """An orange square on a transparent ground, whose pixels hold the colour `hidden`."""
    pixels = np.full((15, 15, 4), (*hidden, 0), "uint8")
    pixels[5:10, 5:10] = (255, 128, 0, 255)
    return pixels


@pytest.mark.parametrize("hidden", [(0, 0, 0), (255, 255, 255)])
@pytest.mark.parametrize(
    ("route", "call", "cells"),
    [
        ("conv2d", BLUR, 81),
        ("conv2d", {**BLUR, "dtype": "float64"}, 81),
        ("conv2d", {"filter": [[0.25, 0.5, 0.25]], "dialect": "pytorch", "padding": [0, 1]}, 35),
        ("conv2d", {"filter": {"shape": [3, 3, 3, 3], "fill": 1 / 27}}, None),
        ("conv_transpose2d", {"filter": [[0.5, 1, 0.5]], "strides": [1, 2]}, 55),
        ("avg_pool2d", {"ksize": 3, "strides": 1}, 49),
        ("max_pool2d", {"ksize": 3, "strides": 1}, 49),
        ("dilation2d", {"filter": "cross:3", **SAME}, 45),
        ("dilation2d", {"filter": "cross:3", "dtype": "uint8", **SAME}, 45),
        ("erosion2d", {"filter": "square:3", **SAME}, 9),
        ("models/closing", {}, 25),
        ("pipeline", {"steps": [{"op": "erosion2d", "filter": "square"}, {"op": "conv2d", **BLUR}]}, 49),
    ],
)  # fmt: skip
def test_a_shape_takes_its_alpha_along_and_gets_no_rim(server, hidden, route, call, cells):
    got = shown(server, route, logo(hidden), **call)
    visible = got[got[..., 3] > 0]
    assert len(visible) == (cells or 49)
    assert (visible[:, :3] == ((255, 128, 0) if cells else 128)).all()


@pytest.mark.parametrize("channels", [2, 4])
def test_a_blur_is_premultiplied(server, channels):
    pixels = RGBA[..., :channels]
    windows = np.lib.stride_tricks.sliding_window_view(pixels.astype(float), (3, 3), (0, 1))
    colours, alpha = windows[:, :, :-1], windows[:, :, -1:]
    mean = (colours * alpha).sum((3, 4)) / alpha.sum((3, 4))
    expected = np.dstack([mean, alpha.mean((3, 4))])
    assert np.abs(shown(server, "conv2d", pixels, filter="box") - expected).max() < 0.501


def test_a_transparent_pixel_changes_only_what_is_near_it(server):
    opaque = np.dstack([RGB, np.full(RGB.shape[:2], 255, "uint8")])
    holed = opaque.copy()
    holed[10, 10, 3] = 0
    changes = np.abs(
        shown(server, "conv2d", holed, **BLUR) - shown(server, "conv2d", opaque, **BLUR)
    )
    assert changes[10, 10, 3] > 20
    changes[8:13, 8:13] = 0
    assert changes.max() <= 1 and not changes[..., 3].any()


@pytest.mark.parametrize(
    ("route", "call"),
    [
        ("conv2d", {"filter": "sharpen", **SAME}),
        ("conv2d", {**BLUR, "alpha": "keep"}),
        ("dilation2d", {"filter": [[0, 9, 0]], **SAME}),
        ("models/gradient", {}),
        ("pipeline", {"steps": [{"op": "conv2d", **BLUR}, {"op": "conv2d", "filter": "sobel_x", **SAME}]}),
    ],
)  # fmt: skip
def test_other_filters_leave_alpha_in_place(server, route, call):
    got = shown(server, route, RGBA, **call)
    assert np.array_equal(got[..., 3], RGBA[..., 3])
    assert np.array_equal(got[..., :3], shown(server, route, RGB, **call))


def test_numbers_are_never_premultiplied(server):
    path = "/v1/conv2d?filter=box&format=npy"
    with_alpha, without = (server.send(path, pictures.to_png(p)).body for p in (RGBA, RGB))
    assert with_alpha == without


def test_a_turned_picture_of_sixteen_bits_moves_its_alpha_too(server):
    wide = logo((9, 9, 9))[:, 3:].astype("uint16") * 257
    exif = Image.Exif()
    exif[pictures.ORIENTATION] = 6
    file = pictures.to_png(wide, more=pictures.chunk(b"eXIf", exif.tobytes()[6:]))
    got = np.asarray(send(server, "conv2d", file, **BLUR, format="webp", quality=100)).astype(int)
    expected = shown(server, "conv2d", np.rot90(logo((9, 9, 9))[:, 3:], -1), **BLUR)
    assert np.abs(got - expected).max() <= 1


@pytest.mark.parametrize("out", ["png", "jpeg", "webp"])
@pytest.mark.parametrize("kind", ["PNG", "JPEG", "WEBP"])
def test_the_colour_profile_is_kept(server, kind, out):
    profile = pictures.PROFILE + RANDOM.bytes(150_000)  # three parts in a JPEG
    file = pictures.save(RGB, kind, icc_profile=profile)
    assert send(server, "conv2d", file, filter=[[1]], format=out).info["icc_profile"] == profile


def test_a_profile_for_other_pixels_is_left_out(server):
    inks = pictures.PROFILE.replace(b"RGB ", b"CMYK")
    cmyk = pictures.save(Image.fromarray(RGB).convert("CMYK"), "JPEG", icc_profile=inks)
    assert "icc_profile" not in send(server, "conv2d", cmyk, filter=[[1]]).info
    file = pictures.save(RGB, "PNG", icc_profile=pictures.PROFILE)
    gray = send(server, "conv2d", file, filter={"shape": [1, 1, 3, 1], "fill": 0.3})
    assert gray.mode == "L" and "icc_profile" not in gray.info


def test_a_png_keeps_its_gamma_and_chromaticities(server):
    points = [31270, 32900, 64000, 33000, 21000, 71000, 15000, 6000]
    chunks = pictures.chunk(b"gAMA", struct.pack(">I", 55556))
    chunks += pictures.chunk(b"cHRM", struct.pack(">8I", *points))
    info = send(server, "conv2d", pictures.to_png(RGB, more=chunks), filter=[[1]]).info
    assert info["gamma"] == 0.55556 and np.allclose(info["chromaticity"], np.divide(points, 1e5))


@pytest.mark.parametrize("lossless", [False, True])
@pytest.mark.parametrize("channels", [3, 4])
def test_every_kind_of_webp_is_read(server, channels, lossless):
    pixels = RANDOM.integers(0, 256, (200, 300, channels), "uint8")  # several pieces long
    file = pictures.save(pixels, "WEBP", lossless=lossless, method=0)
    assert np.array_equal(send(server, "max_pool2d", file, ksize=1), pictures.load(file))


def test_webp_is_lossless_at_quality_100_and_else_smaller(server):
    smooth = np.asarray(Image.fromarray(RGBA[:3, :4] | 128).resize((120, 90), Image.BILINEAR))
    for pixels in (RGBA, RGB):
        got = shown(server, "max_pool2d", pixels, ksize=1, format="webp", quality=100)
        assert np.array_equal(got, pixels)
    errors = {
        quality: np.abs(
            shown(server, "max_pool2d", smooth, ksize=1, format="webp", quality=quality) - smooth
        )
        for quality in (5, 95)
    }
    assert errors[95].mean() < min(2, errors[5].mean()) and not errors[5][..., 3].any()
