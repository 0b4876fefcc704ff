"""CompreFace's endpoints. Its words are kept: a subject is a person, and an example a face."""

import math
from typing import Annotated
from uuid import UUID

from fastapi import APIRouter, Body, Query, Response
from fastapi.responses import JSONResponse

from mien.gallery.gallery import Gallery
from mien.web.compreface.answers import Json, Options, compared, detected, recognised, source_face
from mien.web.compreface.collection import Collection, Example
from mien.web.compreface.errors import Code, CodedError
from mien.web.uploads import Uploaded

Asked = Annotated[Options, Query()]
Name = Annotated[str, Body(embed=True, alias="subject")]


def photos_router(gallery: Gallery, collection: Collection) -> APIRouter:
    """The endpoints that report the faces of a photo."""
    router = APIRouter()

    @router.post("/recognition/recognize")
    def recognize(upload: Uploaded, options: Asked) -> Response:
        index = gallery.index()
        faces = recognised(index, upload.photo("file"), options)
        return JSONResponse({"result": faces} | options.versions(index.method))

    @router.post("/detection/detect")
    def detect(upload: Uploaded, options: Asked) -> Json:
        method = gallery.ready_method()
        faces = detected(method, upload.photo("file"), options)
        return {"result": faces} | options.versions(method)

    @router.post("/verification/verify")
    def verify(upload: Uploaded, options: Asked) -> Json:
        method = gallery.ready_method()
        source, embedding, quality = source_face(method, upload.photo("source_image"), options)
        faces = compared(method, embedding, quality, upload.photo("target_image"), options)
        result = {"source_image_face": source, "face_matches": faces}
        return {"result": [result | options.versions(method)]}

    @router.post("/recognition/faces/{image_id}/verify")
    def verify_example(image_id: UUID, upload: Uploaded, options: Asked) -> Json:
        method, example = gallery.ready_method(), collection.example(image_id)
        faces = compared(method, *collection.embedding(example), upload.photo("file"), options)
        result = [face | {"subject": example.subject} for face in faces]
        return {"result": result} | options.versions(method)

    return router


def subjects_router(collection: Collection) -> APIRouter:
    """A name in a path may hold slashes."""
    router = APIRouter(prefix="/recognition/subjects")

    @router.get("")
    @router.get("/")
    def subjects() -> Json:
        return {"subjects": collection.subjects()}

    @router.post("", status_code=201)
    def add(name: Name) -> Json:
        return {"subject": collection.add(name)}

    @router.put("/{old_name:path}")
    def rename(old_name: str, name: Name) -> Json:
        collection.rename(old_name, name)
        return {"updated": name != old_name}

    @router.delete("/{name:path}")
    def delete(name: str) -> Json:
        collection.forget(name)
        return {"subject": name}

    @router.delete("")
    def delete_all() -> Json:
        return {"deleted": collection.forget_all()}

    return router


def examples_router(gallery: Gallery, collection: Collection) -> APIRouter:
    """The endpoints for enrolled faces."""
    router = APIRouter()

    @router.post("/recognition/faces", status_code=201)
    def add(upload: Uploaded, options: Asked) -> Example:
        if (subject := options.subject or upload.text("subject")) is None:
            raise CodedError(Code.NO_PARAMETER, "Name the subject in the query, as ?subject=.")
        photo = upload.photo("file")
        faces = detected(gallery.ready_method(), photo, options)
        return collection.enrol(subject, photo, has_several_faces=len(faces) > 1)

    @router.get("/recognition/faces")
    def examples(
        subject: str | None = None,
        page: Annotated[int, Query(ge=0)] = 0,
        size: Annotated[int, Query(ge=1, lt=2**31)] = 20,
    ) -> Json:
        found = collection.examples(subject or None)
        return {
            "faces": found[page * size : (page + 1) * size],
            "page_number": page,
            "page_size": size,
            "total_pages": math.ceil(len(found) / size),
            "total_elements": len(found),
        }

    @router.get("/recognition/faces/{image_id}/img")
    @router.get("/static/{key:path}/images/{image_id}")
    def picture(image_id: UUID) -> Response:
        face = collection.example(image_id).image_id.int
        return Response(gallery.face_picture(face), media_type="image/jpeg")

    @router.delete("/recognition/faces/{image_id}")
    def delete(image_id: UUID) -> Example:
        example = collection.example(image_id)
        collection.remove([image_id])
        return example

    @router.post("/recognition/faces/delete")
    def delete_several(image_ids: list[UUID]) -> list[Example]:
        return collection.remove(image_ids)

    # An empty name is more likely a slip than a wish to erase everyone.
    @router.delete("/recognition/faces")
    def delete_all(subject: Annotated[str | None, Query(min_length=1)] = None) -> Json:
        return {"deleted": collection.clear(subject)}

    return router
