"""The models that are no scikit-learn estimators are saved as plain arrays too."""

import numpy as np
import pytest
from conftest import PEOPLE
from numpy.testing import assert_allclose

from mien import UsageError, aam, edges, light
from mien.estimator import rebuild, state
from mien.pipeline.landmarks import portrait


@pytest.fixture(scope="module")
def faces():
    model = aam.AAM.load()
    return [portrait(photo, model) for photo in sorted(PEOPLE.glob("*/1.png"))[:5]]


@pytest.fixture
def saved(tmp_path):
    def through_a_file(model):
        np.savez(tmp_path / "model.npz", **state(model))
        with np.load(tmp_path / "model.npz", allow_pickle=False) as arrays:
            return dict(arrays)

    return through_a_file


@pytest.mark.parametrize("normaliser", [None, light.HistogramFitting()])
def test_a_combined_model_searches_as_before(faces, saved, normaliser):
    model = aam.CombinedModel.learn(faces[:4], scale=12, light=normaliser)
    loaded = rebuild(aam.CombinedModel, saved(model), normaliser)
    assert_allclose(loaded.parameters(faces[4]), model.parameters(faces[4]), atol=1e-6)
    assert_allclose(loaded.search(faces[4])[0].points, model.search(faces[4])[0].points, atol=1e-3)


def test_a_common_shape_needs_its_normaliser_and_its_own_values(faces, saved):
    crops, points = [face.pixels[..., 0] for face in faces], [face.points for face in faces]
    model = aam.CommonShape.learn(light.HistogramFitting(), crops, points)
    loaded = rebuild(aam.CommonShape, saved(model), light.HistogramFitting())
    assert_allclose(loaded.transform(crops, points), model.transform(crops, points))
    with pytest.raises(UsageError, match="saved with a normaliser"):
        rebuild(aam.CommonShape, saved(model))
    with pytest.raises(UsageError, match="another model"):
        rebuild(edges.EyeSearch, saved(model))


def test_an_eye_search_keeps_every_value(faces, saved):
    eyes = faces[0].model.eye_points
    search = edges.tune_to_eyes([faces[0].pixels[..., 0]], [faces[0].points[eyes]])
    loaded = rebuild(edges.EyeSearch, saved(search))
    for name, value in vars(search).items():
        assert np.array_equal(getattr(loaded, name), value)
    assert isinstance(loaded.lam, float)
