"""Whatever a user does in whatever order, a step changes only what it says.

The model knows each face by its photo's content and its place, and holds only the user's word.
"""

import itertools
import os
import shutil
import tempfile
from pathlib import Path

from fake_method import FAKE, photo, tags
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

import mien
from mien.archive import Archive, write_sidecars

CONTENTS = [
    *(((person,), shot) for person in (1, 2, 3) for shot in (1, 2, 3)),
    ((1, 2), 4),
    ((3, 1), 5),
]
NAMES = st.sampled_from(["Ada", "Bob", "Eve", "Ana"])
PICK = st.integers(0, 99)


def picked(items, number):
    return sorted(items)[number % len(items)]


def has_scanned(machine):
    return any(face.file for face in machine.faces.values())


class Library(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.root = Path(tempfile.mkdtemp()).resolve()
        self.gallery = mien.Gallery(self.root / "people.mien", method=FAKE)
        self.archive, self.clock = Archive(self.gallery), itertools.count(1)
        self.files, self.faces = {}, {}
        self.key_of = {}  # A face's id -> its content and place.
        self.said = {}  # A key -> the name that the user gave it, or None. Kept while it is away.
        self.enrolled, self.rejected, self.forgotten = set(), set(), set()
        self.loose = set()  # Keys of faces that are like no other so far.
        self.unsure = set()  # Keys that were erased or restored while no scan could see them.

    def teardown(self):
        self.gallery.close()
        shutil.rmtree(self.root)

    @initialize(count=st.integers(4, len(CONTENTS)))
    def photograph(self, count):
        for folder in "ab":
            (self.root / folder).mkdir()
            (self.root / folder / "notes.txt").touch()
        for number, (people, shot) in enumerate(CONTENTS):
            photo(*people, shot=shot).save(self.root / f"{number}.png")
            if number < count:
                self.put(self.root / "ab"[number % 2] / f"{number}.png", number)
        for folder in "ab":
            self.scan(folder)

    def put(self, path, content):
        shutil.copyfile(self.root / f"{content}.png", path)
        os.utime(path, (next(self.clock),) * 2)
        self.files[path] = content

    def check(self, may_change=(), may_go=()):
        """Compare the gallery with the model, but for the faces that the step spoke of."""
        before, self.faces = self.faces, {face.id: face for face in self.gallery.faces()}
        for face in self.faces.values():
            key, name = self.key_of[face.id], face.name if face.confirmed else None
            assert key not in self.forgotten
            if face.id not in may_change and key in self.said:
                # Only a face in no settled group can come to share a group's name.
                joined = self.said[key] is None and face.group and key in self.loose
                assert name == self.said[key] or joined, (face, self.said[key])
            assert (key, face.name) not in self.rejected, face
            self.said[key] = name
            (self.loose.discard if face.group else self.loose.add)(key)
        keys = {self.key_of[id] for id in self.faces}
        assert len(keys) == len(self.faces)
        assert before.keys() - self.faces.keys() <= set(may_go)
        assert self.enrolled <= {self.key_of[f.id] for f in self.faces.values() if f.enrolled}
        people = {person.name for person in self.gallery.people()}
        assert people == {face.name for face in self.faces.values() if face.enrolled}
        # What was said of a person who is gone, or of a photo that is away, goes with the name.
        self.rejected = {(key, name) for key, name in self.rejected if name in people}
        self.said = {k: n for k, n in self.said.items() if k in keys or n is None or n in people}

    def members(self, group):
        return [face.id for face in self.faces.values() if face.group == group]

    def away(self):
        """A step on a whole group or person also reaches faces whose photos are away."""
        present = {self.key_of[id] for id in self.faces}
        self.said = {key: name for key, name in self.said.items() if key in present}
        self.rejected = {(key, name) for key, name in self.rejected if key in present}

    def vouch(self, ids, name):
        self.rejected -= {(self.key_of[id], name) for id in ids}

    @rule(folder=st.sampled_from("ab"))
    def scan(self, folder):
        reports = self.archive.scan(self.root / folder)
        for report in reports:
            content = self.files[Path(report.file)]
            keys = [(content, face.box[0]) for face in report.faces]
            assert all(
                self.key_of.setdefault(f.id, k) == k
                for f, k in zip(report.faces, keys, strict=True)
            )
            expected = {(content, 32 + 64 * place) for place in range(len(CONTENTS[content][0]))}
            assert expected - self.forgotten - self.unsure <= set(keys) <= expected
        here = {self.files[path] for path in self.files if path.parent.name == folder}
        self.check(may_go=[id for id in self.faces if self.key_of[id][0] not in here])
        for report in write_sidecars(reports)[0]:
            sidecar = Path(report.file + ".xmp")
            tags = sidecar.read_text() if sidecar.exists() else ""
            assert {n for n in ("Ada", "Bob", "Eve", "Ana") if n in tags} == {
                face.name for face in report.faces if face.name
            }

    @rule(which=PICK, name=NAMES)
    def tag_and_untag(self, which, name):
        """Another program's tag may name a face that has no name, and changes nothing else."""
        path = picked(self.files, which)
        self.scan(path.parent.name)
        keys = {(self.files[path], 32)}
        free = [f.id for f in self.faces.values() if self.key_of[f.id] in keys and not f.confirmed]
        others = [None] * (len(CONTENTS[self.files[path]][0]) - 1)
        path.with_suffix(".xmp").write_text(tags(name, *others))
        self.archive.scan(path)
        self.check(may_change=free)
        path.with_suffix(".xmp").unlink()
        self.archive.scan(path)
        self.check(may_change=free)

    @rule(first=PICK, second=PICK)
    def swap_files(self, first, second):
        a, b = picked(self.files, first), picked(self.files, second)
        contents = self.files[a], self.files[b]
        self.put(a, contents[1])
        self.put(b, contents[0])
        if a.parent != b.parent:  # Until both are scanned, it could as well be two edits.
            self.archive.scan([self.root / "a", self.root / "b"])
            self.note_ids()
            self.check(may_go=self.faces)

    def note_ids(self):
        for report in self.archive.find(None):
            for face in report.faces:
                self.key_of.setdefault(face.id, (self.files[Path(report.file)], face.box[0]))

    @rule(which=PICK, folder=st.sampled_from("ab"), keep=st.booleans())
    def move_or_copy_file(self, which, folder, keep):
        path = picked(self.files, which)
        self.put(self.root / folder / f"new{next(self.clock)}.png", self.files[path])
        if not keep:
            path.unlink()
            del self.files[path]

    @rule(content=st.integers(0, len(CONTENTS) - 1), name=NAMES, force=st.booleans())
    def enrol(self, content, name, force):
        (outcome,) = self.gallery.enroll(name, self.root / f"{content}.png", face=1, force=force)
        if outcome.face:
            key = self.key_of.setdefault(outcome.face, (content, 32))
            assert key == (content, 32)
            self.forgotten.discard(key)
            self.unsure.add(key)  # A scan shows it again only once its file changes.
            self.enrolled.add(key)
            self.vouch([outcome.face], name)
            self.said[key] = name
        self.check()

    @precondition(lambda self: self.archive.groups())
    @rule(which=PICK, name=st.none() | NAMES)
    def name_group(self, which, name):
        group = picked([group.id for group in self.archive.groups()], which)
        own = [id for id in self.members(group) if self.key_of[id] not in self.enrolled]
        old = {person.name for person in self.gallery.people()}
        try:
            self.archive.name(group, name)
        except mien.GalleryError:
            assert not own
            self.check()
            return
        self.away()
        for gone in old - {person.name for person in self.gallery.people()} if name else ():
            self.respell(gone, name)
        self.vouch(self.members(group), name)
        self.said |= {self.key_of[id]: name for id in own}
        self.check()

    def respell(self, old, new):
        self.said = {key: new if name == old else name for key, name in self.said.items()}
        pairs = {(key, new if name == old else name) for key, name in self.rejected}
        self.rejected = {(key, name) for key, name in pairs if self.said.get(key, name) != name}

    @precondition(has_scanned)
    @rule(which=PICK)
    def reject(self, which):
        face = self.faces[picked([id for id, face in self.faces.items() if face.file], which)]
        self.archive.reject([face.id])
        key = self.key_of[face.id]
        self.enrolled.discard(key)
        self.said[key] = None
        self.rejected |= {(key, face.name)} if face.name else set()
        self.check()

    @precondition(lambda self: len(self.archive.groups()) > 1)
    @rule(first=PICK, second=PICK)
    def merge_groups(self, first, second):
        groups = {group.id: group for group in self.archive.groups()}
        ids = [picked(groups, first), picked(groups, second)]
        names = {groups[id].name for id in ids if groups[id].confirmed}
        try:
            self.archive.merge(ids)
        except mien.MienError:
            assert ids[0] == ids[1] or len(names) == 2
        else:
            self.away()
            for name in names:
                faces = [id for group in ids for id in self.members(group)]
                own = [id for id in faces if self.key_of[id] not in self.enrolled]
                self.vouch(own, name)
                self.said |= {self.key_of[id]: name for id in own}
        self.check()

    @precondition(lambda self: self.faces)
    @rule(which=PICK, name=NAMES)
    def move_face(self, which, name):
        self.gallery.move_faces([id := picked(self.faces, which)], name)
        self.enrolled.add(self.key_of[id])
        self.vouch([id], name)
        self.said[self.key_of[id]] = name
        self.check()

    @precondition(lambda self: self.faces)
    @rule(which=PICK)
    def remove_face(self, which):
        self.gallery.remove_faces([id := picked(self.faces, which)])
        self.erase([id], for_good=bool(self.faces[id].file))
        self.check(may_go=[id])

    def erase(self, ids, for_good=True):
        for key in map(self.key_of.get, ids):
            self.enrolled.discard(key)
            self.said.pop(key, None)
            self.rejected = {pair for pair in self.rejected if pair[0] != key}
            (self.forgotten if for_good else self.unsure).add(key)

    @precondition(lambda self: self.gallery.people())
    @rule(which=PICK, new=NAMES)
    def rename_or_merge(self, which, new):
        people = [person.name for person in self.gallery.people()]
        old = picked(people, which)
        (self.gallery.merge if new in people and new != old else self.gallery.rename)(old, new)
        self.respell(old, new)
        self.check()

    @precondition(lambda self: self.gallery.people())
    @rule(which=PICK)
    def forget(self, which):
        name = picked([person.name for person in self.gallery.people()], which)
        theirs = [face for face in self.faces.values() if face.name == name]
        promised = self.gallery.erasure(name)
        self.gallery.forget(name)
        gone = self.faces.keys() - {face.id for face in self.gallery.faces()}
        spared = {face.id for face in theirs if face.confirmed} - gone
        # Only of a name that mixes several people do the others' scanned faces stay, unnamed.
        assert not spared or sum(face.enrolled for face in theirs) > 3
        self.enrolled -= {self.key_of[id] for id in spared}
        self.said |= {self.key_of[id]: None for id in spared}
        assert len(gone) == promised.enrolled + promised.scanned
        assert name.encode() not in (self.root / "people.mien").read_bytes()
        self.unsure.update(set(self.key_of.values()) - set(map(self.key_of.get, self.faces)))
        self.erase(gone)
        # A name that mixes several people takes the unnamed faces of one of them too.
        shown = {self.shown(face.id) for face in theirs if face.enrolled}
        unnamed = [id for id, face in self.faces.items() if not face.name and len(shown) > 1]
        self.check(
            may_go=[face.id for face in theirs] + [i for i in unnamed if self.shown(i) in shown]
        )

    def shown(self, id):
        content, left = self.key_of[id]
        return CONTENTS[content][0][left // 64]

    @rule(reopen=st.booleans())
    def rebuild_or_reopen(self, reopen):
        before = self.faces
        if reopen:
            self.gallery.close()
            self.gallery = mien.Gallery(self.root / "people.mien", method=FAKE)
            self.archive = Archive(self.gallery)
        else:
            self.gallery.rebuild()
        self.check()
        assert self.faces == before

    @invariant()
    def groups_hold_what_their_faces_say(self):
        for group in self.archive.groups():
            assert group.faces == self.members(group.id)


TestLibrary = Library.TestCase
TestLibrary.settings = settings(
    max_examples=int(os.environ.get("MIEN_SEQUENCES", 60)),
    stateful_step_count=25,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=list(HealthCheck),
)
