"""Larger inputs than the research sets hold, made from them."""

import itertools
import json
import math

import av
import cv2
import numpy as np
from common import DATA
from PIL import Image

FPS = 30
PHONE = 4000, 3000


def photos(pattern, count):
    return list(itertools.islice(itertools.cycle(sorted(DATA.glob(pattern))), count))


def as_from_a_camera(image, path):
    """With a camera's quality and grain, which make decoding much slower."""
    shape = image.height, image.width, 3
    grain = np.random.default_rng(0).standard_normal(shape, np.float32) * 3
    pixels = (np.asarray(image) + grain).clip(0, 255).astype(np.uint8)
    Image.fromarray(pixels).save(path, quality=92)
    return path


def saved_again(paths, size, folder):
    copies = {
        path: as_from_a_camera(Image.open(path).resize(size), folder / f"{size[0]}-{path.name}")
        for path in set(paths)
    }
    return [copies[path] for path in paths]


def without_faces(count, size, folder):
    """The part of each WIDER photo that lies below all its labelled faces, if that is much."""
    paths = []
    for name, entry in json.loads((DATA / "wider_val/boxes.json").read_text()).items():
        image = Image.open(DATA / "wider_val/images" / name).convert("RGB")
        top = np.reshape(entry["boxes"], (-1, 4))[:, 3].max(initial=0) + 10
        if top < 0.6 * image.height and len(paths) < count:
            part = image.crop((0, top, *image.size)).resize(size)
            paths.append(as_from_a_camera(part, folder / f"empty-{size[0]}-{name}"))
    return list(itertools.islice(itertools.cycle(paths), count))


def dark_and_sideways(paths, folder):
    folder.mkdir()
    for path in paths:
        dark = Image.open(path).rotate(90).point(lambda level: level // 5)
        as_from_a_camera(dark, folder / path.name)
    return folder


def crowd(paths, size):
    """The photos side by side in a grid."""
    columns = math.ceil(math.sqrt(len(paths) * size[0] / size[1]))
    side = min(size[0] // columns, size[1] // math.ceil(len(paths) / columns))
    image = Image.new("RGB", size, "grey")
    for place, path in enumerate(paths):
        row, column = divmod(place, columns)
        image.paste(Image.open(path).resize((side, side)), (column * side, row * side))
    return image


def swaying(image, size, count, grain=2):
    """Frames of a picture that fills their height, as if from a camera held in the hand."""
    pixels = np.asarray(image.convert("RGB"))
    middle = np.array(pixels.shape[1::-1]) / 2
    noise = np.random.default_rng(0).normal(0, grain, (size[1] + 64, size[0], 3)).astype(np.int8)
    for i in range(count):
        scale = size[1] / len(pixels) * (1 + 0.05 * np.sin(i / 23))
        matrix = cv2.getRotationMatrix2D(middle, 4 * np.sin(i / 17), scale)
        matrix[:, 2] += np.array(size) * (0.5 + 0.05 * np.sin(i / np.array([13, 29]))) - middle
        frame = cv2.warpAffine(pixels, matrix, size, borderMode=cv2.BORDER_REPLICATE)
        yield cv2.add(frame, noise[i * 37 % 64 :][: size[1]], dtype=cv2.CV_8U)


def clip(images, size, frames_each, path, rate=FPS, **settings):
    """H.264 that cuts from one swaying picture to the next."""
    with av.open(path, "w") as file:
        stream = file.add_stream("libx264", rate, {"preset": "veryfast"} | settings)
        stream.codec_context.width, stream.codec_context.height = size
        for image in images:
            for frame in swaying(image, size, frames_each):
                file.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
        file.mux(stream.encode())
    return path


def linked(people, folder):
    """A folder of people's folders."""
    for name, paths in people.items():
        (folder / name).mkdir(parents=True)
        for path in paths:
            (folder / name / path.name).symlink_to(path.resolve())
    return folder
