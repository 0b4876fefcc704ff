"""The JSON endpoints. Photos arrive as uploaded bytes, never as a path or a URL."""

from dataclasses import replace
from typing import Annotated, Any

from fastapi import APIRouter, Body, Form, Query, Response, UploadFile
from fastapi.responses import JSONResponse
from pydantic import Field

import mien
from mien.archive import Archive, Group
from mien.gallery.gallery import Gallery
from mien.types import FALSE_ALARMS, Enrolment, Person, Report, Verdict

Id = Annotated[int, Field(ge=1, lt=2**63)]
Ids = Annotated[list[Id], Body(embed=True, min_length=1)]
Text = Annotated[str, Body(embed=True)]
FalseAlarms = Annotated[float, Query(description="The largest share of strangers to name.")]


def faces_router(gallery: Gallery) -> APIRouter:
    router = APIRouter()

    @router.post("/identify")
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
        return mien.verify(
            *photos, method=gallery.method, cropped=cropped, false_alarms=false_alarms
        )

    @router.post("/enroll")
    def enroll(
        name: Annotated[str, Form()], files: list[UploadFile], cropped: bool = False
    ) -> list[Enrolment]:
        """Add photos of one person. If every photo is skipped, the status is 422."""
        outcomes = gallery.enroll(name, [file.file.read() for file in files], cropped=cropped)
        outcomes = [replace(o, file=f.filename or "") for o, f in zip(outcomes, files, strict=True)]
        if all(outcome.status == "skipped" for outcome in outcomes):
            raise mien.FaceError("; ".join(f"{o.file}: {o.reason}" for o in outcomes))
        return outcomes

    return router


def people_router(gallery: Gallery) -> APIRouter:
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

    @router.post("/forget", status_code=204)
    def forget(name: Text) -> None:
        """Erase a person and all that was learnt from them."""
        gallery.forget(name)

    return router


def groups_router(archive: Archive) -> APIRouter:
    router = APIRouter(prefix="/groups")

    @router.get("")
    def groups() -> list[Group]:
        """List the groups that `mien group` made, largest first."""
        return archive.groups()

    @router.get("/picture", response_class=Response)
    def picture(face: Id) -> Response:
        """A scanned face, as a JPEG."""
        return Response(archive.picture(face), media_type="image/jpeg")

    @router.post("/name", status_code=204)
    def name(group: Annotated[Id, Body()], name: Text) -> None:
        """Say who a group is, which enrols it."""
        archive.name(group, name)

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
