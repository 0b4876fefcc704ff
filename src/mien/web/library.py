"""The endpoints behind the page's screens. Photos are asked for by the id of a face in them."""

import base64
from typing import Annotated

from fastapi import APIRouter, Body, Query, Response, UploadFile

from mien.archive.background import BackgroundScan, ScanStatus
from mien.archive.browsing import Library, ShownPhoto
from mien.archive.review import Correction, Review
from mien.gallery.storage.browsing import Counts, Page, Profile, ShownFace, ShownGroup
from mien.media.rendering import Rendering, render
from mien.web.api import Id, Ids, Text

Limit = Annotated[int, Query(ge=1, le=1000, description="The most to list.")]
After = Annotated[str, Query(description="The `next` of the page before.")]
Search = Annotated[str, Query(description="A part of a name or a file's name, or a date's start.")]
Side = Annotated[int, Query(ge=16, le=4096, description="The most pixels of the longer side.")]
Faces = Annotated[dict[Id, str | None], Body(embed=True, min_length=1)]
Names = Annotated[dict[Id, str], Body(embed=True, min_length=1)]

_SIDE = 1600


def library_router(library: Library, review: Review) -> APIRouter:
    """The endpoints that only read."""
    router = APIRouter(prefix="/library")

    @router.get("/counts")
    def counts() -> Counts:
        """Count the people, and what waits for review."""
        review.history.heed_erasures()
        return library.counts()

    @router.get("/people")
    def people() -> list[Profile]:
        """List everyone with all their faces counted, those with most first."""
        return library.people()

    @router.get("/person")
    def person(person: Id) -> Profile:
        """One of that list."""
        return library.person(person)

    @router.get("/person/faces")
    def faces_of(
        person: Id, guessed: bool = False, limit: Limit = 60, after: After = ""
    ) -> Page[ShownFace]:
        """List a person's faces, or only the guessed ones, newest first."""
        return library.faces_of(person, guessed, limit, after)

    @router.get("/person/groups")
    def groups_of(person: Id, limit: Limit = 10, after: After = "") -> Page[ShownGroup]:
        """List the groups that are named as a person, largest first."""
        return library.groups_of(person, limit, after)

    @router.get("/groups")
    def groups(
        guessed: bool = False, search: Search = "", limit: Limit = 10, after: After = ""
    ) -> Page[ShownGroup]:
        """List the unnamed groups that have a guess, or those that have none, largest first."""
        return library.groups(guessed, search, limit, after)

    @router.get("/group")
    def group(group: Id) -> ShownGroup:
        """One of those lists."""
        return library.group(group)

    @router.get("/group/faces")
    def faces_in(group: Id, limit: Limit = 60, after: After = "") -> Page[ShownFace]:
        """List the faces of a group, newest first."""
        return library.faces_in(group, limit, after)

    @router.get("/lone")
    def lone(search: Search = "", limit: Limit = 60, after: After = "") -> Page[ShownFace]:
        """List the faces that are like no other, newest first."""
        return library.lone_faces(search, limit, after)

    @router.get("/crops")
    def crops(face: Annotated[list[Id], Query(max_length=200)]) -> dict[int, str]:
        """The JPEGs of many faces in base64, which is much quicker than a request for each."""
        return {id: base64.b64encode(jpeg).decode() for id, jpeg in library.crops(face).items()}

    @router.get("/photo")
    def photo(face: Id) -> ShownPhoto:
        """The file of a face, and every face in that photo."""
        return library.photo(face)

    @router.get("/picture", response_class=Response)
    def picture(face: Id, side: Side = _SIDE) -> Response:
        """The whole photo or video frame of a face, as an upright JPEG."""
        return _jpeg(library.picture(face, side))

    @router.post("/render", response_class=Response)
    def rendered(file: UploadFile, side: Side = _SIDE) -> Response:
        """An uploaded photo of any format, as an upright JPEG."""
        return _jpeg(render(file.file.read(), side))

    return router


def review_router(review: Review) -> APIRouter:
    """Corrections that can be undone. `faces` and `names` map ids to the names last seen."""
    router = APIRouter(prefix="/review")

    @router.post("/groups/name")
    def name_groups(groups: Ids, name: Text) -> Correction:
        """Name groups, unless one has been named meanwhile."""
        return review.name_groups(groups, name)

    @router.post("/groups/judge")
    def judge_guesses(names: Names, accept: Annotated[bool, Body()]) -> Correction:
        """Accept or refuse the guessed names of groups."""
        return review.judge_guesses(names, accept)

    @router.post("/groups/clear")
    def clear_names(names: Names) -> Correction:
        """Take back the names that groups were given."""
        return review.clear_names(names)

    @router.post("/groups/merge")
    def merge_groups(groups: Ids) -> Correction:
        """Join unnamed groups into the first."""
        return review.merge_groups(groups)

    @router.post("/faces/name")
    def name_faces(faces: Faces, name: Text) -> Correction:
        """Enrol faces as a person, who may be new."""
        return review.name_faces(faces, name)

    @router.post("/faces/reject")
    def reject_faces(faces: Faces) -> Correction:
        """Say of each face: not this person."""
        return review.reject_faces(faces)

    @router.post("/faces/split")
    def split_faces(faces: Faces) -> Correction:
        """Move faces, which are one other person, to a new group."""
        return review.split_faces(faces)

    @router.post("/people/rename")
    def rename_person(name: Text, new_name: Text) -> Correction:
        """Change a person's name."""
        return review.rename_person(name, new_name)

    @router.post("/people/merge")
    def merge_people(name: Text, into: Text) -> Correction:
        """Give one entry's faces to another."""
        return review.merge_people(name, into)

    @router.post("/undo", status_code=204)
    def undo(undo: Text) -> None:
        """Take a correction back, unless a later change has touched the same things."""
        review.history.undo(undo)

    return router


def scan_router(scan: BackgroundScan) -> APIRouter:
    """The endpoints for the folders of `--photos`."""
    router = APIRouter(prefix="/scan")

    @router.get("")
    async def status() -> ScanStatus:
        """Say how the latest scan stands."""
        return scan.status

    @router.post("/start")
    async def start() -> ScanStatus:
        """Scan the server's folders, unless a scan is running."""
        scan.start()
        return scan.status

    @router.post("/stop", status_code=204)
    async def stop() -> None:
        """End the scan. The next one goes on from what it has stored."""
        scan.stop()

    return router


def _jpeg(rendering: Rendering) -> Response:
    size = {"Photo-Size": "{}x{}".format(*rendering.size)}
    return Response(rendering.jpeg, media_type="image/jpeg", headers=size)
