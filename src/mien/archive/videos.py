"""What a video gives a scan: one face for each sighting, and a date.

PyAV is imported by the functions, so that a scan of photos never loads it.
"""

from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from mien.errors import PhotoError, VideoError
from mien.faces.analysis import AnalysedFace, Moment, analyse_crop
from mien.media.dates import parsed_date
from mien.methods.contracts import Method, location


def faces(method: Method, path: str) -> list[AnalysedFace]:
    """The best face of each track that has a usable one."""
    from mien.media.video.files import read_file
    from mien.video.clips import tracks

    found = []
    try:
        size = next(read_file(path)[0]).size
        for track in tracks(method, path):
            for best in sorted(track.observations, key=lambda observation: -observation.quality):
                # Embedded from its crop, the face is what a rebuild would make of it.
                if best.crop and (face := analyse_crop(method, best.crop)):
                    moment = Moment(best.time, track.start, track.end)
                    face = replace(face, face=best.view.face, crop=best.crop, moment=moment)
                    found.append(replace(face, place=location(face.face, size)))
                    break
    except VideoError as error:
        raise PhotoError(str(error)) from error
    return found


def taken_at(path: str) -> str | None:
    """Apple's phones note their own clock. Other cameras note UTC, which is made local time."""
    from mien.media.video.files import opened

    with suppress(VideoError, ValueError, KeyError, OverflowError), opened(path) as container:
        tags = {key.lower(): value for key, value in container.metadata.items()}
        return parsed_date(tags.get("com.apple.quicktime.creationdate")) or parsed_date(
            datetime.fromisoformat(tags["creation_time"]).astimezone().isoformat()
        )
    return None
