"""The JSON endpoints. Photos arrive as uploaded bytes, never as a path or a URL."""

import json
from collections.abc import Iterable
from dataclasses import replace
from typing import Annotated, Any

from fastapi import APIRouter, Body, Form, Query, Response, UploadFile
from fastapi.responses import JSONResponse
from pydantic import Field

import mien
from mien.archive import Archive, Group
from mien.archive.review import Review
from mien.gallery.gallery import Gallery
from mien.gallery.records import Erasure, FaceRecord, Finding
from mien.types import FALSE_ALARMS, Enrolment, Person, Report, Verdict
from mien.web.schemas import Embedded, Identified

Id = Annotated[int, Field(ge=1, lt=2**63)]
Ids = Annotated[list[Id], Body(embed=True, min_length=1)]
Text = Annotated[str, Body(embed=True)]
Limit = Annotated[int | None, Query(ge=0, lt=2**63, description="The most to list.")]
Offset = Annotated[int, Query(ge=0, lt=2**63, description="How many to pass over first.")]
FalseAlarms = Annotated[float, Query(description="The largest share of strangers to name.")]


def photos_router(gallery: Gallery) -> APIRouter:
    """The endpoints that take photos."""
    router = APIRouter()

    @router.post("/identify", response_model=Identified)
    def identify(
        file: UploadFile, cropped: bool = False, false_alarms: FalseAlarms = FALSE_ALARMS
    ) -> Any:
        """Name the faces in a photo. The answer is a line of `mien identify --json`."""
        faces = gallery.identify(file.file.read(), cropped=cropped, false_alarms=false_alarms)
        return JSONResponse(Report(file.filename or "", tuple(faces)).to_json())

    @router.post("/verify")
    def verify(
        first: UploadFile,
        second: UploadFile,
        cropped: bool = False,
        false_alarms: FalseAlarms = FALSE_ALARMS,
    ) -> Verdict:
        """Say whether two photos show the same person."""
        photos = first.file.read(), second.file.read()
        method = gallery.ready_method()
        return mien.verify(*photos, method=method, cropped=cropped, false_alarms=false_alarms)

    @router.post("/embed", response_model=Embedded)
    def embed(file: UploadFile, cropped: bool = False) -> Any:
        """Embed the faces in a photo. The answer is a line of `mien embed --json`."""
        faces = mien.embed(file.file.read(), cropped=cropped)
        return JSONResponse(Report(file.filename or "", tuple(faces)).to_json())

    @router.get("/threshold")
    def threshold(people: int = 1, false_alarms: FalseAlarms = FALSE_ALARMS) -> float:
        """The score that keeps the stranger rate in a database of so many embeddings."""
        return mien.threshold(people, false_alarms)

    @router.post("/enroll")
    def enroll(
        name: Annotated[str, Form()],
        files: list[UploadFile],
        face: Annotated[int | None, Form(description="Counted from 1 at the left.")] = None,
        force: Annotated[bool, Form(description="Even if plainly someone else.")] = False,
        cropped: bool = False,
    ) -> list[Enrolment]:
        """Add photos of one person. If every photo is skipped, the status is 422."""
        photos = [file.file.read() for file in files]
        outcomes = gallery.enroll(name, photos, face=face, force=force, cropped=cropped)
        outcomes = [replace(o, file=f.filename or "") for o, f in zip(outcomes, files, strict=True)]
        if all(outcome.status == "skipped" for outcome in outcomes):
            raise mien.FaceError("; ".join(f"{o.file}: {o.reason}" for o in outcomes))
        return outcomes

    return router


def people_router(gallery: Gallery, review: Review) -> APIRouter:
    """Names are never part of a URL's path, where `../a` would not stay text."""
    router = APIRouter(prefix="/people")

    @router.get("")
    def people() -> list[Person]:
        """List who is enrolled."""
        return gallery.people()

    @router.get("/picture", response_class=Response)
    def picture(name: str) -> Response:
        """One enrolled face of a person, as a JPEG."""
        return Response(gallery.picture(name), media_type="image/jpeg")

    @router.post("/rename", status_code=204)
    def rename(name: Text, new_name: Text) -> None:
        """Change a person's name."""
        gallery.rename(name, new_name)

    @router.post("/merge", status_code=204)
    def merge(name: Text, into: Text) -> None:
        """Give one entry's faces to another."""
        gallery.merge(name, into)

    @router.get("/check")
    def check() -> list[Finding]:
        """Find misfiled faces, and one person under two names."""
        return gallery.check()

    @router.get("/erasure")
    def erasure(name: str) -> Erasure:
        """Say what forgetting a person would erase."""
        return gallery.erasure(name)

    @router.post("/forget", status_code=204)
    def forget(name: Text) -> None:
        """Erase a person and all that was learnt from them."""
        review.forget(name)

    return router


def faces_router(gallery: Gallery, review: Review) -> APIRouter:
    """The endpoints for single stored faces."""
    router = APIRouter(prefix="/faces")

    @router.get("", response_model=list[FaceRecord])
    def faces(name: str | None = None, limit: Limit = None, offset: Offset = 0) -> Response:
        """List the stored faces of one person, or all."""
        return _listed(map(vars, gallery.faces(name, limit=limit, offset=offset)))

    @router.get("/picture", response_class=Response)
    def picture(face: Id) -> Response:
        """A stored face, as a JPEG."""
        return Response(gallery.face_picture(face), media_type="image/jpeg")

    @router.post("/move", status_code=204)
    def move(faces: Ids, name: Text) -> None:
        """Enrol faces as another person, who may be new."""
        gallery.move_faces(faces, name)

    @router.post("/remove", status_code=204)
    def remove(faces: Ids) -> None:
        """Erase faces."""
        review.remove_faces(faces)

    return router


def archive_router(archive: Archive) -> APIRouter:
    """The endpoint that searches the scanned photos."""
    router = APIRouter()

    @router.get("/find")
    def find(name: str, limit: Limit = None, offset: Offset = 0) -> Any:
        """List the scanned photos of a person. Each is a line of `mien find --json`."""
        return _listed(photo.to_json() for photo in archive.find(name, limit=limit, offset=offset))

    return router


def groups_router(archive: Archive) -> APIRouter:
    """The endpoints for the groups of a scan."""
    router = APIRouter(prefix="/groups")

    @router.get("", response_model=list[Group])
    def groups(limit: Limit = None, offset: Offset = 0) -> Response:
        """List the groups that `mien group` made, largest first."""
        return _listed(map(vars, archive.groups(limit=limit, offset=offset)))

    @router.get("/picture", response_class=Response)
    def picture(face: Id) -> Response:
        """A scanned face, as a JPEG."""
        return Response(archive.picture(face), media_type="image/jpeg")

    @router.post("/name", status_code=204)
    def name(group: Annotated[Id, Body()], name: Text) -> None:
        """Say who a group is, which enrols it."""
        archive.name(group, name)

    @router.post("/clear", status_code=204)
    def clear(group: Annotated[Id, Body(embed=True)]) -> None:
        """Take a group's name away, whether it was given or recognised."""
        archive.clear(group)

    @router.post("/merge")
    def merge(groups: Ids) -> int:
        """Join groups of one person into the first."""
        return archive.merge(groups)

    @router.post("/split")
    def split(faces: Ids) -> int:
        """Move faces, which are one other person, to a new group."""
        return archive.split(faces)

    @router.post("/reject", status_code=204)
    def reject(faces: Ids) -> None:
        """Say of each face: not this person."""
        archive.reject(faces)

    return router


def _listed(records: Iterable[dict[str, Any]]) -> Response:
    """Encoded record by record, since one call for a long list would hold up other requests."""
    return Response(f"[{','.join(map(json.dumps, records))}]", media_type="application/json")
