"""A few new faces among many cost no refit, and are named all the same."""

import numpy as np
import pytest
from conftest import PEOPLE, VISITORS

import mien
from mien.archive import Archive
from mien.gallery import learning

NEWCOMER = sorted(VISITORS.glob("stranger-s34*"))


@pytest.fixture(autouse=True)
def the_examples_count_as_many(monkeypatch):
    monkeypatch.setattr(learning, "_ALWAYS_REFIT_BELOW", 40)
    monkeypatch.setattr(learning, "_MOST_STALE_SHARE", 0.2)


def stored_fit(gallery):
    return gallery.store.query("SELECT arrays FROM fit")


def scores(gallery, photo):
    return dict(gallery.identify(photo)[0].candidates)


def test_a_newcomer_is_named_without_a_refit_by_every_reader(enrolled, method):
    path = enrolled(method)
    with mien.Gallery(path) as gallery, mien.Gallery(path) as reader:
        before = stored_fit(gallery)
        assert reader.identify(NEWCOMER[1])[0].name is None
        gallery.enroll("New", NEWCOMER[0])
        assert stored_fit(gallery) == before
        assert reader.identify(NEWCOMER[1])[0].name == "New"
        assert reader.identify(VISITORS / "s12-5.png")[0].name == "s12"
        assert reader.index().calibration.people == 11


def test_where_only_templates_are_learnt_the_scores_are_those_of_a_refit(enrolled, models):
    with mien.Gallery(enrolled("neural")) as gallery:
        gallery.enroll("New", NEWCOMER[0])
        gallery.enroll("s12", VISITORS / "s12-5.png")
        assert gallery.store.people.face_counts() == (42, 6)
        photos = NEWCOMER[1], VISITORS / "s12-5.png"
        added = [scores(gallery, photo) for photo in photos]
        learning.refit(gallery.store, gallery.stored_method().matcher)
        assert added == [scores(gallery, photo) for photo in photos]


def test_a_merge_needs_no_refit_and_the_old_name_is_gone(enrolled):
    with mien.Gallery(enrolled()) as gallery:
        before = stored_fit(gallery)
        gallery.merge("s27", "s12")
        assert stored_fit(gallery) == before
        assert sorted(gallery.index().names) == [person.name for person in gallery.people()]
        assert next(iter(scores(gallery, PEOPLE / "s27/1.png"))) == "s12"


def test_a_newcomer_takes_neither_a_merged_persons_id_nor_their_face(enrolled, monkeypatch):
    monkeypatch.setattr(learning, "_MOST_STALE_SHARE", 0.5)
    with mien.Gallery(enrolled()) as gallery:
        number = gallery.store.people.get("s27")
        gallery.merge("s27", "s12")
        gallery.enroll("New", NEWCOMER[0])
        assert gallery.store.people.get("New") > number
        assert next(iter(scores(gallery, PEOPLE / "s27/1.png"))) == "s12"
        assert gallery.identify(NEWCOMER[1])[0].name == "New"


def test_a_rejected_face_leaves_the_template_without_a_refit(enrolled, models):
    with mien.Gallery(enrolled("neural")) as gallery:
        archive, before = Archive(gallery), stored_fit(gallery)
        kept, rejected = (report.faces[0] for report in archive.scan(NEWCOMER))
        archive.name(kept.group, "New")
        from_both = scores(gallery, NEWCOMER[0])["New"]
        archive.reject([rejected.id])
        assert scores(gallery, NEWCOMER[0])["New"] > from_both
        assert stored_fit(gallery) == before
        archive.reject([kept.id])
        assert "New" not in gallery.index().names


def test_enough_new_faces_bring_a_refit(enrolled):
    with mien.Gallery(enrolled()) as gallery:
        stale = []
        for name in ("s05", "s06", "s10"):
            gallery.enroll(name, VISITORS / f"{name}-5.png")
            stale.append(gallery.store.people.face_counts()[1])
        assert stale == [5, 0, 5]


def test_forgetting_always_refits(enrolled):
    with mien.Gallery(enrolled()) as gallery:
        gallery.enroll("New", NEWCOMER)
        axes = gallery.index().fitted["axes"]
        gallery.forget("s06")
        assert gallery.store.people.face_counts() == (38, 0)
        assert not np.array_equal(gallery.index().fitted["axes"], axes)


def test_a_recipe_always_refits(enrolled):
    with mien.Gallery(enrolled("eigenfaces")) as gallery:
        gallery.enroll("New", NEWCOMER[0])
        assert gallery.store.people.face_counts() == (41, 0)
        assert "New" in gallery.index().names
