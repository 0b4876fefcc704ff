"""Ways in which cameras and life spoil an LFW photo. Each takes RGB pixels and a generator."""

import io

import cv2
import numpy as np
from PIL import Image, ImageDraw

EYE_LINE, EYE_COLUMNS = 114, (104, 146)
MASK = np.array([(82, 128), (125, 122), (168, 128), (164, 165), (143, 190), (107, 190), (86, 165)])


def compressed(pixels, quality):
    Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG", quality=quality)
    return np.asarray(Image.open(file))


def with_noise(values, deviation, rng):
    return rng.normal(values, deviation).clip(0, 255).astype(np.uint8)


def small(pixels, rng):
    side = int(rng.integers(60, 86))
    return compressed(cv2.resize(pixels, (side, side), interpolation=cv2.INTER_AREA), 60)


def dark(pixels, rng):
    return with_noise(pixels * rng.uniform(0.1, 0.16), 3, rng)


def moving(pixels, rng):
    length, angle = rng.uniform(8, 12), rng.uniform(0, np.pi)
    steps = np.linspace(-length / 2, length / 2, 25)
    kernel = np.zeros((15, 15), np.float32)
    kernel[tuple((7 + np.outer((np.sin(angle), np.cos(angle)), steps)).round().astype(int))] = 1
    return cv2.filter2D(pixels, -1, kernel / kernel.sum())


def masked(pixels, rng):
    colour = ("#aac8e1", "#ebebeb", "#1e1e1e")[rng.integers(3)]
    outline = (MASK + rng.integers(-2, 3, 2)).ravel().tolist()
    ImageDraw.Draw(image := Image.fromarray(pixels)).polygon(outline, colour)
    return np.asarray(image)


def sunglasses(pixels, rng):
    pen, shade = ImageDraw.Draw(image := Image.fromarray(pixels)), (int(rng.integers(10, 45)),) * 3
    pen.line((80, EYE_LINE - 4, 170, EYE_LINE - 4), shade, 4)
    for x in EYE_COLUMNS:
        half = int(rng.integers(11, 14))
        pen.ellipse((x - 18, EYE_LINE - half, x + 18, EYE_LINE + half), shade)
    return np.asarray(image)


def masked_with_sunglasses(pixels, rng):
    return sunglasses(masked(pixels, rng), rng)


def leaning(pixels, rng):
    degrees = rng.uniform(30, 60) * rng.choice((-1, 1))
    return np.asarray(Image.fromarray(pixels).rotate(degrees, Image.BILINEAR))


def rotated(pixels, rng):
    return np.rot90(pixels, rng.integers(1, 4))


def blurred(pixels, rng):
    return cv2.GaussianBlur(pixels, (0, 0), rng.uniform(2, 4))


def noisy(pixels, rng):
    return with_noise(pixels, rng.uniform(20, 35), rng)


def spoilt(path, condition, rng):
    """The bytes of a JPEG."""
    pixels = condition(np.asarray(Image.open(path).convert("RGB")), rng)
    Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG", quality=90)
    return file.getvalue()
