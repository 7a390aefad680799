import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps

from support import pictures, plain, wire
from support.server import Server

RANDOM = np.random.default_rng(1)
RGBA = RANDOM.integers(0, 256, (21, 34, 4), "uint8")
WIDE = RANDOM.integers(0, 65536, (21, 34, 4), "uint16")
RGB = np.ascontiguousarray(RGBA[..., :3])
PNG, JPEG = pictures.save(RGBA, "PNG"), pictures.save(RGB, "JPEG")
ANIMATION = pictures.save(RGB, "WEBP", save_all=True, append_images=[Image.fromarray(~RGB)])
LAPLACIAN = np.array([[0, 1, 0], [1, -4, 1], [0, 1, 0]])


def send(server, route, image, **arguments):
    return server.send(f"/v1/{route}?{wire.to_query(arguments)}", image)


def decoded(server, image, **arguments):
    """As (H, W, C), alpha included."""
    output = send(
        server, "max_pool2d", image, ksize=1, alpha="filter", format="npy", **arguments
    ).output
    assert output.dtype == "float32"
    return output[0]


def shown(reply):
    assert reply.status == 200, reply.body
    if reply.headers["Content-Type"] == "image/x-rgba":
        return np.frombuffer(reply.body, "uint8").reshape(
            int(reply.headers["Samepad-Height"]), int(reply.headers["Samepad-Width"]), 4
        )
    return np.atleast_3d(pictures.load(reply.body))


def filtered(pixels, kind, w):
    """With SAME padding, as float32 in (H, W, C)."""
    x, channels = np.moveaxis(pixels, -1, 0)[None].astype("float32"), pixels.shape[-1]
    op = plain.Op(
        kind, w.shape, [1, 1], [1, 1], [plain.same_pads(9, k, 1) for k in w.shape], channels
    )
    op.fill = 0 if kind == "conv" else "ignored"
    w = np.tile(w.astype("float32"), (channels, 1, 1, 1) if kind == "conv" else (channels, 1, 1))
    return np.moveaxis(plain.run(op, x, w)[0], 0, -1)


@pytest.mark.parametrize("interlaced", [False, True])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize("pixels", [RGBA, WIDE], ids=["8", "16"])
def test_every_kind_of_png_in_and_out(server, pixels, channels, interlaced):
    pixels = pixels[..., :channels]
    file = pictures.to_png(pixels, interlaced)
    assert np.array_equal(decoded(server, file), pixels)
    assert np.array_equal(
        decoded(server, send(server, "max_pool2d", file, ksize=1, format="png").body), pixels
    )


@pytest.mark.parametrize("bits", [1, 2, 4])
def test_narrow_gray_spans_the_whole_scale(server, bits):
    gray = RGBA[..., :1] >> (8 - bits)
    assert np.array_equal(
        decoded(server, pictures.to_png(gray, True, bits=bits)), gray * (255 // (2**bits - 1))
    )


@pytest.mark.parametrize("options", [{}, {"transparency": 3}, {"bits": 4}])
def test_palettes(server, options):
    file = pictures.save(Image.fromarray(RGB).quantize(16), "PNG", **options)
    assert np.array_equal(
        decoded(server, file),
        pictures.load(file).convert("RGBA" if "transparency" in options else "RGB"),
    )


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("pixels", [RGBA, WIDE], ids=["8", "16"])
def test_a_transparent_colour_becomes_alpha(server, pixels, channels):
    colours = pixels[..., :channels]
    key = pictures.chunk(b"tRNS", struct.pack(f">{channels}H", *colours[2, 3]))
    alpha = (colours != colours[2, 3]).any(-1, keepdims=True) * np.iinfo(pixels.dtype).max
    assert np.array_equal(
        decoded(server, pictures.to_png(colours, more=key)), np.dstack([colours, alpha])
    )


@pytest.mark.parametrize(
    ("mode", "progressive"), [("RGB", False), ("RGB", True), ("L", False), ("CMYK", False)]
)
def test_kinds_of_jpeg(server, mode, progressive):
    file = pictures.save(Image.fromarray(RGB).convert(mode), "JPEG", progressive=progressive)
    expected = np.atleast_3d(pictures.load(file).convert("L" if mode == "L" else "RGB"))
    assert np.abs(decoded(server, file + b"a phone's trailer") - expected).max() <= (mode == "CMYK")


def test_inks_are_inverted_only_with_an_adobe_marker(server):
    marked = pictures.save(Image.new("CMYK", (8, 8), (10, 100, 200, 55)), "JPEG", quality=100)
    start = marked.index(b"\xff\xee")
    unmarked = (
        marked[:start] + marked[start + 2 + int.from_bytes(marked[start + 2 : start + 4], "big") :]
    )
    # Both are what tf.io.decode_jpeg gives.
    assert decoded(server, marked)[0, 0].tolist() == [192, 121, 43]
    assert decoded(server, unmarked)[0, 0].tolist() == [2, 21, 43]


def test_any_amount_of_metadata_is_passed_over(server):
    notes = pictures.chunk(b"tEXt", b"Comment\0hello") * 1200
    notes += pictures.chunk(b"zTXt", b"Raw\0\0" + zlib.compress(bytes(20 << 20)))
    assert np.array_equal(decoded(server, pictures.to_png(RGBA, more=notes)), RGBA)
    markers = b"\xff\xe1\0\x03x" * 300_000 + (b"\xff\xe2\xff\xff" + bytes(65533)) * 3
    assert np.array_equal(decoded(server, JPEG[:2] + markers + JPEG[2:]), decoded(server, JPEG))


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
def test_photos_are_turned_upright(server, kind, orientation):
    file = pictures.save(RGB if kind == "JPEG" else RGBA, kind, orientation)
    upright = np.asarray(ImageOps.exif_transpose(pictures.load(file)))
    assert np.array_equal(np.moveaxis(decoded(server, file, data_format="NCHW"), 0, -1), upright)
    assert np.array_equal(shown(send(server, "max_pool2d", file, ksize=1, format="png")), upright)


@pytest.mark.parametrize("format_", ["png", "rgba"])
@pytest.mark.parametrize(
    "call",
    [
        {"padding": "same"},
        {"padding": "same", "dtype": "float64"},
        {"dialect": "pytorch", "padding": 1},
        {"dialect": "onnx", "auto_pad": "SAME_UPPER"},
        {"dialect": "mindspore", "pad_mode": "same"},
    ],
)
def test_results_saturate_and_alpha_is_left_alone(server, call, format_):
    expected = np.dstack([filtered(RGB, "conv", LAPLACIAN).clip(0, 255), RGBA[..., 3]])
    step = {k: v for k, v in call.items() if k not in ("dialect", "dtype")}
    outer = {k: v for k, v in call.items() if k not in step}
    for image, size in [(PNG, {}), (RGBA.tobytes(), {"width": 34, "height": 21})]:
        alone = send(server, "conv2d", image, filter="laplacian", format=format_, **call, **size)
        chained = send(
            server,
            "pipeline",
            image,
            steps=[{"op": "conv2d", "filter": "laplacian", **step}],
            format=format_,
            **outer,
            **size,
        )
        assert np.array_equal(shown(alone), expected) and np.array_equal(shown(chained), expected)


def test_alpha_on_request_and_at_another_size(server):
    def pooled(**arguments):
        return shown(send(server, "max_pool2d", PNG, ksize=3, format="png", **arguments))

    maxima = RGBA[:, :33].reshape(7, 3, 11, 3, 4).max((1, 3))
    assert np.array_equal(pooled(alpha="filter"), maxima)
    assert np.array_equal(pooled(alpha="drop"), maxima[..., :3])
    assert np.array_equal(pooled(alpha="keep")[..., 3], RGBA[1::3, 1:33:3, 3])


def test_normalize_stretches_to_the_visible_range(server):
    reply = server.post(
        "conv2d",
        input=[[-10, 0, 41, "Infinity", "-Infinity"]],
        filter=[[1]],
        format="png",
        normalize=True,
    )
    assert shown(reply).ravel().tolist() == [0, 50, 255, 255, 0]


def test_sixteen_bits_into_eight(server):
    got = shown(send(server, "max_pool2d", pictures.to_png(WIDE), ksize=1, format="rgba"))
    assert np.array_equal(got, np.round(WIDE / 257))


def test_jpeg_out_is_what_the_library_makes_of_the_pixels(server):
    reply = send(server, "max_pool2d", PNG, ksize=1, format="jpeg", quality=70)
    assert np.array_equal(shown(reply), pictures.load(pictures.save(RGB, "JPEG", quality=70)))


def test_a_model_takes_a_form_with_a_photo(server):
    body, headers = wire.to_multipart({"input": PNG, "format": b"png"})
    flat = np.zeros((3, 3))
    expected = filtered(RGB, "dilation", flat) - filtered(RGB, "erosion", flat)
    assert np.array_equal(
        shown(server.send("/v1/models/gradient", body, headers))[..., :3], expected
    )


def test_named_weights(server):
    def weights(name):
        return server.post("conv_transpose2d", input=[[1]], filter=name).output

    row = np.exp(-(np.arange(-2, 3) ** 2) / (2 * 1.5**2))
    assert np.allclose(weights("gaussian:5:1.5"), np.outer(row, row) / row.sum() ** 2)
    assert np.allclose(weights("Box:2x4"), np.full((2, 4), 1 / 8))
    assert np.array_equal(weights("sobel_x"), np.outer([1, 2, 1], [-1, 0, 1]))
    assert np.array_equal(weights("sobel_y"), weights("sobel_x").T)
    assert np.array_equal(
        weights("sharpen") + weights("laplacian"), [[0, 0, 0], [0, 1, 0], [0, 0, 0]]
    )


@pytest.mark.parametrize("kind", ["dilation", "erosion"])
@pytest.mark.parametrize("name", ["square:4", "disk:9", "cross:5", "disk:41"])
def test_structuring_elements_in_every_way(server, kind, name):
    size = int(name.split(":")[1])
    y, x = np.indices((size, size)) - size // 2
    inside = {"s": np.ones_like(x), "d": x * x + y * y <= (size // 2) ** 2, "c": x * y == 0}[
        name[0]
    ]
    expected = filtered(RGB, kind, np.where(inside, 0, -np.inf))
    call = {"filter": name, "padding": "SAME", "alpha": "drop"}
    assert np.array_equal(shown(send(server, f"{kind}2d", PNG, **call, format="png")), expected)
    for dtype in ("float32", "uint8", "int16"):
        assert np.array_equal(
            send(server, f"{kind}2d", PNG, **call, dtype=dtype).output[0], expected
        )


@pytest.mark.parametrize(
    ("image", "arguments", "status", "words"),
    [
        (PNG[:-200], {}, 400, "damaged PNG: it ends early"),
        (PNG[:200] + b"?" + PNG[201:], {}, 400, "damaged PNG"),
        (JPEG[:-200], {}, 400, "Premature end"),
        (JPEG[:100], {}, 400, "damaged or unsupported JPEG"),
        (PNG.split(b"\0")[0].replace(b"\r", b"").replace(b"\n", b""), {}, 400, "damaged PNG"),
        (b"RIFF\0\0\0\0WEBPVP8 ", {}, 400, "damaged WebP"),
        (pictures.save(RGBA, "WEBP")[:-200], {}, 400, "damaged WebP: it ends early"),
        (ANIMATION, {}, 400, "animated WebP"),
        (b"GIF89a\0\0\0\0", {}, 400, "PNG, JPEG or WebP"),
        (pictures.save(np.zeros((3, 16386), "uint8"), "PNG"), {"format": "webp"}, 406, "16383"),
        (pictures.save(RGB, "JPEG", icc_profile=bytes(2 << 20)), {"format": "png"}, 413, "profile"),
        (RGB.tobytes(), {"width": 34, "height": 21}, 400, "take 2856 bytes"),
        (RGBA.tobytes(), {"width": 34}, 422, "both width and height"),
        (PNG, {"filter": "disk"}, 422, "gaussian[:SIZE"),
        (PNG, {"filter": "box:0"}, 422, "gaussian[:SIZE"),
        (PNG, {"filter": "sobel_x:5"}, 422, "gaussian[:SIZE"),
        (PNG, {"normalize": True}, 422, "unless the format is png"),
        (PNG, {"format": "jpeg", "quality": 0}, 422, "1..100"),
        (
            PNG,
            {"format": "png", "filter": {"shape": [1, 1, 3, 5], "fill": 1}},
            406,
            "1 to 4 channels",
        ),
    ],
    ids=range(19),
)
def test_refusals(server, image, arguments, status, words):
    reply = send(server, "conv2d", image, **{"filter": "box"} | arguments)
    assert reply.status == status and words in reply.json["error"]


def test_a_huge_image_is_refused_by_its_header():
    frame = JPEG.index(b"\xff\xc0") + 5
    with Server() as server:
        for file in (
            pictures.to_png(RGBA, claimed=(60000, 60000)),
            JPEG[:frame] + b"\xea\x60" * 2 + JPEG[frame + 4 :],
        ):
            assert "--max-tensor" in send(server, "conv2d", file, filter="box").json["error"]
            assert send(server, "conv2d/padding", file, filter="box").json["output"]["shape"] == [
                1,
                59998,
                59998,
                3,
            ]


@pytest.mark.parametrize("progressive", [False, True])
def test_a_jpeg_may_lack_its_end_marker_but_nothing_else(server, progressive):
    pixels = np.random.default_rng(0).integers(0, 256, (24, 24, 3), "uint8")
    whole = pictures.save(pixels, "JPEG", progressive=progressive)
    path = "/v1/max_pool2d?ksize=1&format=npy"
    for lacking in (1, 2):
        assert server.send(path, whole[:-lacking]).body == server.send(path, whole).body
    markers = [at for at in range(3, len(whole) - 2) if whole[at] == 0xFF and whole[at + 1]]
    for end in [*markers, *range(3, len(whole) - 3, 13)]:
        assert server.send(path, whole[:end]).status == 400, end


def test_jpg_is_a_spelling_of_jpeg(server):
    reply = server.post("max_pool2d", input=[[1]], ksize=1, format="JPG")
    assert reply.headers["Content-Type"] == "image/jpeg"
