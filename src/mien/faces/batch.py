"""Running work on many photos, so that one bad file never ends the batch."""

import logging
from collections.abc import Callable, Iterator, Sequence

from mien._core.threads import ordered_map
from mien.errors import MienError, NotAPhotoError, PhotoError
from mien.media.files import Input
from mien.media.photo import Source
from mien.types import Location, Progress, Report

log = logging.getLogger("mien")


def each_photo[Result](
    work: Callable[[Input], Result],
    items: Sequence[Input],
    progress: Progress | None = None,
    threads: int | None = None,
) -> Iterator[tuple[Input, Result | PhotoError]]:
    """Each photo with its result or its error, in order. Other files are only counted."""

    def attempt(item: Input) -> Result | PhotoError:
        try:
            return work(item)
        except PhotoError as error:
            return type(error)(str(error))  # A traceback would keep the pixels alive.
        except MienError:
            raise
        except Exception as error:
            log.debug("Failed on %s", item.label, exc_info=True)
            return PhotoError(f"could not be processed: {error!r}")

    passed_over = 0
    for done, (item, result) in enumerate(
        zip(items, ordered_map(attempt, items, threads), strict=True), 1
    ):
        if progress:
            progress(done, len(items))
        if isinstance(result, NotAPhotoError) and not item.expected:
            passed_over += 1
        else:
            yield item, result
    note_passed_over(passed_over)


def note_passed_over(count: int) -> None:
    """Tell the user of the other files in a folder, if there are any."""
    if count:
        files = "1 file that is not a photo" if count == 1 else f"{count} files that are not photos"
        log.info("Passed over %s.", files)


def reports[Found: Location](
    work: Callable[[Source], Sequence[Found]],
    items: Sequence[Input],
    progress: Progress | None,
    threads: int | None = None,
) -> Iterator[Report[Found]]:
    """A report for each photo among the inputs."""
    return (
        Report(item.label, error=str(found))
        if isinstance(found, PhotoError)
        else Report(item.label, tuple(found))
        for item, found in each_photo(lambda i: work(i.source), items, progress, threads)
    )
