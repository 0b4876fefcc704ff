"""menpofit's side of aam.py, for an interpreter that has it: aam_menpofit.py JOB RESULT.

It gets the faces' starting eyes, so its times include no detection.
"""

import json
import sys
import time
from pathlib import Path

import menpo.io
import numpy as np
from menpo.feature import igo
from menpo.shape import PointCloud
from menpo.transform import AlignmentSimilarity
from menpofit.aam import HolisticAAM, LucasKanadeAAMFitter, WibergInverseCompositional

PUPILS = [31, 36]


def read(file):
    return menpo.io.import_image(file, landmark_resolver=None).as_greyscale()


def cloud(points):
    return PointCloud(np.array(points)[:, ::-1])


def main(job, result):
    began, cpu, images = time.perf_counter(), time.process_time(), []
    for file, points in job["training"]:
        image = read(file)
        image.landmarks["face"] = cloud(points)
        images.append(image.crop_to_landmarks_proportion(0.3))
    model = HolisticAAM(images, "face", holistic_features=igo, diagonal=150, scales=(0.5, 1))
    fitter = LucasKanadeAAMFitter(model, WibergInverseCompositional, [5, 20], [30, 150])
    cpu = time.process_time() - cpu
    trained, mean, fits, fitting = time.perf_counter(), fitter.reference_shape, [], 0
    for file, eyes in job["probes"]:
        start = AlignmentSimilarity(PointCloud(mean.points[PUPILS]), cloud(eyes)).apply(mean)
        image, before = read(file), time.perf_counter()
        fit = fitter.fit_from_shape(image, start, max_iters=20)
        fitting += time.perf_counter() - before
        fits.append(fit.final_shape.points[:, ::-1].tolist())
    times = {"train": trained - began, "fit": fitting, "batch": time.perf_counter() - trained}
    result.write_text(json.dumps({"points": fits, "cpu": cpu, **times}))


if __name__ == "__main__":
    main(json.loads(Path(sys.argv[1]).read_text()), Path(sys.argv[2]))
