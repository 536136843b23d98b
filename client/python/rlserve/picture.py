"""The server's pictures, as pixels."""

import functools

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from rlserve.tensors import Array
from rlserve.v1.picture_pb2 import Picture

_THEME = {"paper": "#ffffff", "faint": "#e6e9ee", "ink": "#1c2026"}
# Pillow's shapes have jagged edges, so they are drawn larger and then averaged down.
_SCALE = 2


def rasterize(picture: Picture) -> Array:
    """A uint8 array of shape (height, width, 3)."""
    image = Image.new("RGB", (picture.width * _SCALE, picture.height * _SCALE), _THEME["paper"])
    canvas = ImageDraw.Draw(image)
    for shape in picture.shapes:
        _draw(canvas, shape)
    return np.array(image.reduce(_SCALE))


def _draw(canvas: ImageDraw.ImageDraw, shape: Picture.Shape) -> None:
    color, size = _THEME.get(shape.color, shape.color), shape.size * _SCALE
    numbers = [number * _SCALE for number in shape.points]
    points = list(zip(numbers[::2], numbers[1::2], strict=True))
    if shape.kind == shape.KIND_RECTANGLE:
        left, top, right, bottom = map(round, numbers)
        if left < right and top < bottom:  # Pillow includes the far edges.
            radius = min(size, (right - left - 1) // 2 - 1, (bottom - top - 1) // 2 - 1)
            box = left, top, right - 1, bottom - 1
            canvas.rounded_rectangle(box, max(round(radius), 0), color)
    elif shape.kind == shape.KIND_CIRCLE:
        _disc(canvas, points[0], size, color)
    elif shape.kind == shape.KIND_LINE:
        canvas.line(points, color, max(round(size), 1))
        for point in points:
            _disc(canvas, point, size / 2, color)
    elif shape.kind == shape.KIND_POLYGON:
        canvas.polygon(points, color)
    elif shape.kind == shape.KIND_TEXT:
        canvas.text(points[0], shape.text, color, _font(round(size)), anchor="mm")


def _disc(
    canvas: ImageDraw.ImageDraw, center: tuple[float, float], radius: float, color: str
) -> None:
    (x, y), reach = center, max(radius - 0.5, 0)
    canvas.ellipse([round(edge) for edge in (x - reach, y - reach, x + reach, y + reach)], color)


@functools.lru_cache(maxsize=64)
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)
