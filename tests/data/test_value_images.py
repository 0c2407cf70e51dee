import io
import random
import sys

import IPython.display
import numpy as np
import PIL.Image
import PIL.PngImagePlugin
import pytest
from matplotlib.figure import Figure

from xaiws_jupyter.errors import InputError
from xaiws_jupyter.prompt.values import Image, image_from_bytes, limits, render


def encoded(kind, size=(40, 30), **options):
    buffer = io.BytesIO()
    PIL.Image.new("RGB", size, "red").save(buffer, kind, **options)
    return buffer.getvalue()


def opened(image):
    return PIL.Image.open(io.BytesIO(image.data))


def images_of(value):
    return [part for part in render(value).parts if isinstance(part, Image)]


def plot(**options):
    figure = Figure(figsize=(3, 2), **options)
    for axes in figure.subplots(1, 2):
        axes.plot([1, 20])
        axes.set_ylabel("y")
    return figure


def test_png_and_jpeg_pass_unchanged_without_pillow(monkeypatch):
    png, jpeg, gif = encoded("png"), encoded("jpeg", progressive=True), encoded("gif")
    tiny = encoded("png", (4, 4))
    monkeypatch.setitem(sys.modules, "PIL.Image", None)
    assert image_from_bytes(png) == Image(png, "image/png")
    assert image_from_bytes(jpeg) == Image(jpeg, "image/jpeg")
    for data in (gif, tiny):
        with pytest.raises(InputError, match="Install Pillow"):
            image_from_bytes(data)


def test_png_metadata_is_dropped():
    info = PIL.PngImagePlugin.PngInfo()
    info.add_text("Software", "version 1")
    assert image_from_bytes(encoded("png", pnginfo=info, dpi=(9, 9))).data == encoded("png")


@pytest.mark.parametrize("kind", ["png", "jpeg", "gif", "webp", "bmp", "tiff"])
@pytest.mark.parametrize("size", [(1, 1), (200, 2), (20, 20)])
def test_any_small_image_is_padded_to_what_xai_accepts(kind, size):
    [image] = images_of(encoded(kind, size))
    picture = opened(image)
    assert image.mime == picture.get_format_mimetype()
    assert image.mime in ("image/png", "image/jpeg")
    assert min(picture.size) >= 8
    assert picture.width * picture.height >= 512


def test_a_heavy_image_is_scaled_down_and_both_sides_are_told(tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (900, 2200, 3), "uint8")
    PIL.Image.fromarray(noise).save(tmp_path / "noise.png", compress_level=0)
    (name, image, marker), note = render(tmp_path / "noise.png")
    assert (name, note) == ("File noise.png:", "was scaled down")
    assert "scaled down" in marker
    assert len(image.data) <= limits.SHRINK_ABOVE_BYTES


@pytest.mark.parametrize("kind", ["png", "jpeg", "gif", "tiff"])
def test_damaged_data_is_refused_or_still_a_whole_image(kind):
    whole, dice = encoded(kind), random.Random(0)
    with pytest.raises(InputError):
        image_from_bytes(whole[: len(whole) // 2])
    for _ in range(100):
        data = bytearray(whole)
        data[dice.randrange(len(data))] = dice.randrange(256)
        try:
            assert image_from_bytes(bytes(data)).mime in ("image/png", "image/jpeg")
        except InputError as error:
            assert "image" in str(error)


@pytest.mark.parametrize("mode", ["1", "L", "P", "LA", "RGBA", "CMYK", "HSV", "I", "I;16", "F"])
def test_a_pillow_image_of_any_mode_is_sent(mode):
    [image] = images_of(PIL.Image.new(mode, (30, 30)))
    assert opened(image).size == (30, 30)


def test_deep_greys_keep_their_contrast_and_transparency_becomes_white():
    [ramp] = images_of(PIL.Image.fromarray(np.arange(1000, 1900, dtype="uint16").reshape(30, 30)))
    [clear] = images_of(PIL.Image.new("RGBA", (30, 30)))
    assert opened(ramp).getpixel((0, 0)) == (0, 0, 0)
    assert opened(ramp).getpixel((29, 29))[0] > 250
    assert opened(clear).getpixel((0, 0)) == (255, 255, 255)


def test_a_figure_and_its_parts_are_one_image():
    figure = plot()
    axes = np.array(figure.axes)
    expected = render(figure)
    assert b"atplotlib" not in expected.parts[0].data
    for part in (axes[0], axes, axes[0].get_lines(), (figure, axes)):
        assert render(part) == expected


@pytest.mark.parametrize("layout", ["constrained", "tight"])
def test_sending_a_figure_twice_gives_the_same_bytes(layout):
    figure = plot(layout=layout)
    assert render(figure) == render(figure) == render(figure)


def test_a_list_of_pictures_is_sent_in_order(tmp_path):
    (tmp_path / "a.jpg").write_bytes(encoded("jpeg"))
    (tmp_path / "notes.txt").write_text("private")
    pictures = [plot(), tmp_path / "a.jpg", IPython.display.Image(encoded("png"))]
    assert [image.mime[6:] for image in images_of(pictures)] == ["png", "jpeg", "png"]
    assert "private" not in str(render([*pictures, tmp_path / "notes.txt"]))
    with pytest.raises(InputError, match="more than 50 images"):
        render([PIL.Image.new("L", (30, 30)) for _ in range(51)])


def test_an_object_that_declines_to_draw_is_sent_as_text():
    class Formula:
        def _repr_png_(self):
            return None

        def __repr__(self):
            return "x**2"

    assert render(Formula()).parts == ("x**2",)
    assert "".join(render([Formula()] * 60).parts).count("x**2") == 60


def test_an_empty_figure_is_refused_rather_than_sent_blank():
    with pytest.raises(InputError, match="The figure is empty"):
        render(Figure())


def photograph(kind="jpeg"):
    """Wide as it is stored, and tall as it is meant to be seen."""
    exif = PIL.Image.Exif()
    exif[0x0112], exif[0x010F] = 6, "SecretCam"
    exif.get_ifd(0x8825)[2] = (51.0, 30.0, 7.0)
    return encoded(kind, (60, 30), exif=exif, xmp=b"<x>SecretPlace</x>", comment="SecretNote")


def see_through():
    buffer = io.BytesIO()
    PIL.Image.new("RGBA", (30, 60)).save(buffer, "png")
    return buffer.getvalue()


@pytest.mark.parametrize(
    "data", [photograph(), photograph("png"), photograph("webp"), see_through()], ids=len
)
def test_a_picture_arrives_alike_from_a_path_bytes_or_pillow_upright_and_bare(tmp_path, data):
    (path := tmp_path / "picture").write_bytes(data)

    [image], *others = map(images_of, (path, data, PIL.Image.open(path)))

    assert others == [[image], [image]]
    assert opened(image).size == (30, 60) and not opened(image).getexif()
    assert b"Secret" not in image.data


def test_without_pillow_metadata_is_still_dropped_and_a_turned_photo_is_refused(monkeypatch):
    plain, turned = encoded("jpeg"), photograph()
    noted = encoded("jpeg", comment="SecretNote") + b"SecretTrailer"
    monkeypatch.setitem(sys.modules, "PIL.Image", None)

    assert image_from_bytes(noted).data == plain
    with pytest.raises(InputError, match=r"on its side.*Install Pillow"):
        image_from_bytes(turned)


def test_a_scikit_learn_display_is_its_figure():
    from sklearn.metrics import ConfusionMatrixDisplay

    figure = Figure(figsize=(2, 2))
    assert render(ConfusionMatrixDisplay(np.eye(2)).plot(ax=figure.subplots())) == render(figure)
