"""Server-sent events from bytes that may be split anywhere."""

from orchestrator.load.limits import MAX_ERROR_BYTES, MAX_EVENT_BYTES, ResponseError

BOM = b"\xef\xbb\xbf"


class EventSplitter:
    """Works on bytes, so that a character cut in two or a U+2028 in a string means nothing to it."""

    __slots__ = ("_after_cr", "_between_events", "_data", "_line", "stray")

    def __init__(self) -> None:
        self._line = bytearray()
        self._data = bytearray()
        self._after_cr = False
        self._between_events = True
        self.stray = bytearray()  # lines that belong to no event: the body, if it is not a stream

    def feed(self, data: bytes) -> list[bytes]:
        """The data of each event that these bytes complete."""
        # Nearly every read is exactly one event of one line.
        if (
            self._between_events
            and data[:7] == b"data: {"
            and data.find(10) == len(data) - 2
            and data[-1] == 10
            and 13 not in data
        ):
            return [data[6:-2]]
        return self._split(data) if data else []

    def close(self) -> list[bytes]:
        """A last event that lacks its blank line."""
        return self._split(b"\n\n\n")

    def _split(self, data: bytes) -> list[bytes]:
        if self._after_cr:
            data = data.removeprefix(b"\n")
        self._after_cr = data.endswith(b"\r")
        lines = data.splitlines()
        unfinished = lines.pop() if lines and not data.endswith((b"\n", b"\r")) else b""
        if lines and self._line:
            lines[0] = bytes(self._line) + lines[0]
            self._line.clear()
        self._line += unfinished
        events = []
        for line in lines:
            if line:
                self._read_field(line.removeprefix(BOM))
            elif self._data:
                if event := bytes(self._data).strip():
                    events.append(event)
                self._data.clear()
        if len(self._line) + len(self._data) > MAX_EVENT_BYTES:
            raise ResponseError(f"cut off: a line or event of over {MAX_EVENT_BYTES >> 20} MiB")
        self._between_events = not (self._line or self._data or self._after_cr)
        return events

    def _read_field(self, line: bytes) -> None:
        if line.startswith(b"data:"):
            self._data += line[5:] + b"\n"
        elif not line.startswith((b":", b"event:", b"id:", b"retry:")):
            self.stray += (line + b"\n")[: MAX_ERROR_BYTES - len(self.stray)]
