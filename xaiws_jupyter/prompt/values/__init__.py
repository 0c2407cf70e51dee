"""Turns Python values into text and images for the model.

What is rendered is digested into replay keys, so it must not depend on the process, the machine or
a library's display options.
"""

from .dispatch import is_image, render
from .images import image_from_bytes
from .registry import register_renderer
from .rendered import Image, Rendered, clip, well_formed

__all__ = [
    "Image",
    "Rendered",
    "clip",
    "image_from_bytes",
    "is_image",
    "register_renderer",
    "render",
    "well_formed",
]
