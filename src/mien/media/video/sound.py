"""Carrying a video's sound over into its copy."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import av
from av.container import InputContainer, OutputContainer
from av.filter import Graph

from mien.media.video.decoding import Decoder, demuxed

_SAMPLE_RATE = 48_000


class Sound:
    """Encodes the original's sound as AAC, in step with the frames."""

    def __init__(self, original: InputContainer, copy: OutputContainer) -> None:
        self._source = next(stream for stream in original.streams.audio if stream.codec_context)
        layout = "mono" if self._source.codec_context.channels == 1 else "stereo"
        self._copy, self._stream = copy, copy.add_stream("aac", _SAMPLE_RATE, layout=layout)
        self._samples = self._resampled(original, Decoder(original, "").origin)
        self._time = 0.0

    def copy_until(self, time: float) -> None:
        """Write the sound up to this many seconds."""
        while self._time < time and (samples := next(self._samples, None)):
            self._time = samples.time or 0
            self._copy.mux(self._stream.encode(samples))

    def finish(self, time: float) -> None:
        """Write the rest, up to this many seconds."""
        self.copy_until(time)
        self._copy.mux(self._stream.encode(None))

    def _resampled(self, original: InputContainer, origin: float) -> Iterator[av.AudioFrame]:
        """Gaps and overlaps in the sound's own times are evened out, so that it stays in step."""
        graph = None
        for packet in demuxed(original):
            if packet.stream is not self._source:
                continue
            with suppress(av.FFmpegError):  # It ends each pull, and passes over damage too.
                for samples in self._source.decode(packet):
                    graph = graph or self._graph(samples, origin)
                    graph.push(samples)
                while graph:
                    yield graph.pull()

    def _graph(self, first: av.AudioFrame, origin: float) -> Any:
        graph = Graph()
        source = graph.add_abuffer(
            sample_rate=first.sample_rate,
            format=first.format,
            layout=first.layout,
            time_base=first.time_base,
        )
        graph.link_nodes(
            source,
            graph.add("asetpts", f"PTS-({origin})/TB"),
            graph.add("aresample", f"{_SAMPLE_RATE}:async=1:first_pts=0"),
            graph.add("abuffersink"),
        ).configure()
        return graph
