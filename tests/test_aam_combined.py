"""The joint model of shape and texture, and recognition from the shape-free texture."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from conftest import ROOT
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from mien import aam, light
from mien.aam.shapes import aligned_to, as_complex
from mien.classify import NearestNeighbour
from mien.errors import UsageError
from mien.pipeline.landmarks import portrait
from mien.subspace import Eigenfaces, Fisherfaces

PEOPLE = sorted((ROOT / "examples/people").glob("*/"))[:6]
FILES = [file for person in PEOPLE for file in sorted(person.glob("*.png"))[:4]]


@pytest.fixture(scope="module")
def faces():
    model = aam.AAM.load()
    return [portrait(file, model) for file in FILES]


@pytest.fixture(scope="module")
def model(faces):
    return aam.CombinedModel.learn(faces)


def test_the_bases_are_orthonormal_and_shape_weighs_as_much_as_texture(model):
    for space in (model.shapes, model.textures, model.joint):
        assert_allclose(space.axes @ space.axes.T, np.eye(len(space.axes)), atol=1e-8)
    shape, texture = (np.square(s.deviations).sum() for s in (model.shapes, model.textures))
    assert model.weight**2 * shape == pytest.approx(texture)


def test_the_training_parameters_are_uncorrelated_standard_deviations(model, faces):
    parameters = np.array([model.parameters(face) for face in faces])
    assert_allclose(parameters.mean(axis=0), 0, atol=1e-6)
    assert_allclose(np.cov(parameters.T, bias=True), np.eye(parameters.shape[1]), atol=1e-6)


def test_a_full_model_is_one_pca_of_the_raw_values_and_reproduces_its_faces(faces):
    few = faces[::4]
    full = aam.CombinedModel.learn(few, energy=1, scale=16)
    mean = few[0].model.mean
    shapes = aligned_to(mean, as_complex([face.points for face in few]))
    textures = np.array([full.texture(face) for face in few])
    weight = np.sqrt(textures.var(axis=0).sum() / shapes.var(axis=0).sum())
    rows = np.hstack([weight * shapes.real, weight * shapes.imag, textures])
    singular = np.linalg.svd(rows - rows.mean(axis=0), compute_uv=False)
    assert_allclose(full.joint.deviations, singular[:-1] / np.sqrt(len(few)), rtol=1e-6)
    drawn, painted = full._instances(np.array([full.parameters(face) for face in few]))
    assert_allclose(drawn, shapes, atol=1e-6)
    assert_allclose(painted, textures, atol=1e-6)


def test_parameters_ignore_place_and_roll(model, faces):
    face = faces[0]
    x, y = face.points.T
    points = np.column_stack([y, face.pixels.shape[1] - 1 - x])
    rolled = replace(face, pixels=np.ascontiguousarray(np.rot90(face.pixels)), points=points)
    assert_allclose(model.parameters(rolled), model.parameters(face), atol=0.05)


@pytest.mark.parametrize("seed", range(8))
def test_a_synthesised_face_is_recovered_from_two_pixels_away(model, faces, seed):
    random = np.random.default_rng(seed)
    picture, points = model.synthesise(random.uniform(-1, 1, len(model.joint.axes)))
    pixels = np.dstack([(128 + 30 * picture).clip(0, 255).astype(np.uint8)] * 3)
    angle = random.uniform(0, 2 * np.pi)
    start = points + 2 * np.array([np.cos(angle), np.sin(angle)])
    found, costs = model.search(replace(faces[0], pixels=pixels, points=start))
    errors = np.linalg.norm(found.points - points, axis=1)
    # The drawn face has no surroundings, so its jaw is held less firmly than its features.
    assert np.median(errors) < 0.7 and errors.mean() < 1
    assert all(after < before for before, after in pairwise(costs))


def test_a_correction_that_changes_nothing_gives_the_plain_model(faces):
    plain, same = (
        aam.CombinedModel.learn(faces[::4], scale=12, light=correction)
        for correction in (None, FunctionTransformer())
    )
    assert_allclose(same.update, plain.update)


@pytest.mark.parametrize("subspace", [Eigenfaces(), Fisherfaces()], ids=repr)
def test_the_corrected_texture_is_recognised_in_side_light(model, faces, subspace):
    def shaded(face):
        gain = np.linspace(0.1, 1, face.pixels.shape[1])[:, None] ** 2
        return replace(face, pixels=(face.pixels * gain).astype(np.uint8))

    known = [face for number, face in enumerate(faces) if number % 4]
    corrected = aam.CombinedModel.learn(known, scale=16, light=light.HistogramFitting(grid=(4, 4)))

    def accuracy(reader):
        pipeline = make_pipeline(subspace, NearestNeighbour())
        pipeline.fit([reader.texture(face) for face in known], np.repeat(range(6), 3))
        return pipeline.score([reader.texture(shaded(face)) for face in faces[::4]], range(6))

    assert accuracy(corrected) >= 5 / 6 > accuracy(model)


def test_unusable_input_is_refused(model, faces):
    for call in (
        lambda: aam.CombinedModel.learn(faces[:2]),
        lambda: aam.CombinedModel.learn(faces[:1] * 3),
        lambda: aam.CombinedModel.learn(faces, energy=0),
        lambda: aam.CombinedModel.learn(faces, scale=500),
        lambda: model.synthesise([0]),
        lambda: model.search(replace(faces[0], points=faces[0].points[1:])),
    ):
        with pytest.raises(UsageError):
            call()
