"""Whole-process time and memory of `mien identify`, in turns with its peers."""

import os
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

import lbph_loop
import numpy as np
from common import FACE_RECOGNITION, MIEN, in_turns, photos_by_person, print_table, timed
from inputs import PHONE, as_from_a_camera, crowd, photos, saved_again, without_faces

import mien
from mien.models.files import in_use

LOOP = [sys.executable, Path(__file__).with_name("opencv_loop.py"), *(m.fetch() for m in in_use())]


def face_recognition_seconds(paths, folder):
    """Its own command on all cores, once. One known photo spares it encoding the gallery anew."""
    with tempfile.TemporaryDirectory(dir=folder) as temporary:
        for kind, some in ("known", photos("muct/*/*a-*.jpg", 1)), ("unknown", paths):
            Path(temporary, kind).mkdir()
            for number, path in enumerate(some):
                Path(temporary, kind, f"{number}.jpg").symlink_to(path.resolve())
        command = Path(FACE_RECOGNITION).with_name("face_recognition")
        cores = -1 if len(paths) > 1 else 1
        return timed(command, "--cpus", cores, "known", "unknown", cwd=temporary).seconds


def main(folder):
    enrolled = dict(list(photos_by_person("muct/*/*a-*.jpg").items())[:20])
    for method in ("neural", "classic", "robust"):
        with mien.Gallery(folder / method, method=method) as gallery:
            for name, paths in enrolled.items():
                gallery.enroll(name, paths)
    known, lbph = folder / "known.npy", folder / "lbph.yml"
    np.save(known, np.eye(60, 128, dtype=np.float32))
    lbph_loop.save_model([path for paths in enrolled.values() for path in paths], lbph)

    def identify(paths, method="neural"):
        return [MIEN, "identify", "-g", folder / method, "--json", *paths]

    def cells(ours, *theirs):
        return f"{ours:.2f} s", *(f"{time:.2f} s, {time / ours:.1f}x" for time in theirs)

    def neural(title):
        paths = sets[title]
        times = in_turns(identify(paths), [*LOOP, known, *paths])
        if FACE_RECOGNITION:
            times.append(face_recognition_seconds(paths, folder))
        return title, len(paths), *cells(*times)

    def classic(title, count):
        paths = sets[title][:count]
        peer = [sys.executable, lbph_loop.__file__, lbph, *paths]
        commands = identify(paths, "classic"), peer, identify(paths, "robust")
        return title, count, *cells(*in_turns(*commands))

    many = as_from_a_camera(crowd(photos("lfw/*/*_0001.jpg", 300), PHONE), folder / "crowd.jpg")
    sets = {
        "MUCT, 0.3 MP": photos("muct/*/*.jpg", 450),
        "IMM, 0.5 MP": saved_again(photos("imm_frontal/*.jpg", 450), (800, 600), folder),
        "IMM, enlarged to 12 MP": saved_again(photos("imm_frontal/*.jpg", 10), PHONE, folder),
        "WIDER crowds, 0.2 MP": photos("wider_val/images/*.jpg", 200),
        "300 LFW photos as one of 12 MP": [many],
        "No face, 0.5 MP": without_faces(450, (800, 600), folder),
        "No face, 3 MP": without_faces(60, (2000, 1500), folder),
        "No face, 12 MP": without_faces(20, PHONE, folder),
        "One photo": photos("muct/*/*.jpg", 1),
    }
    print("Embedder:", in_use()[1].card.name, "| cores:", os.cpu_count())
    peers = ["OpenCV loop", *["face_recognition"] * bool(FACE_RECOGNITION)]
    print_table(("Photos", "Count", "`neural`", *peers), map(neural, sets))
    with patch.dict(os.environ, ONEDNN_MAX_CPU_ISA="AVX512_CORE_VNNI"):
        print_table(("Without bfloat16", "Count", "`neural`", *peers), [neural("IMM, 0.5 MP")])
    runs = ("MUCT, 0.3 MP", 450), ("IMM, enlarged to 12 MP", 3), ("One photo", 1)
    header = "Photos", "Count", "`classic`", "Haar and LBPH", "`robust`"
    print_table(header, (classic(*run) for run in runs))

    def peak(count):
        return count, f"{timed(*identify(photos('muct/*/*.jpg', count))).megabytes} MB"

    print_table(("Photos", "Peak memory"), map(peak, (400, 4000)))
    print(f"\n`mien --help` takes {in_turns([MIEN, '--help'])[0]:.2f} s.")


with tempfile.TemporaryDirectory() as name:
    main(Path(name))
