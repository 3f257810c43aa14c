"""A loopback server that answers with exactly the bytes and pauses that a test gives it."""

import contextlib
import json
import socket
import socketserver
import threading
from dataclasses import dataclass

HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
END = b"0\r\n\r\n"
DONE = b"data: [DONE]\n\n"
CLOSE = object()


def event(**fields):
    return b"data: " + json.dumps(fields, ensure_ascii=False).encode() + b"\n\n"


def delta(content=None, finish=None, total=None, **more):
    counts = {} if total is None else {"usage": {"prompt_tokens": 7, "completion_tokens": total}}
    return event(choices=[{"delta": {"content": content, **more}, "finish_reason": finish}], **counts)


def usage(total, **more):
    return event(choices=[], usage={"prompt_tokens": 7, "completion_tokens": total, **more})


def chunk(data):
    return b"%x\r\n%b\r\n" % (len(data), data)


def stream(*steps):
    return [HEAD, *(chunk(step) if isinstance(step, bytes) else step for step in steps), END]


def plain(status, body):
    return [b"HTTP/1.1 %d X\r\nContent-Length: %d\r\n\r\n%b" % (status, len(body), body)]


ANSWER = (delta("Hel"), delta("lo", "length"), usage(2), DONE)


@dataclass
class Seen:
    path: str
    headers: dict
    body: dict


class Scripted(socketserver.ThreadingTCPServer):
    """`script` is a list of steps (bytes, seconds to wait, CLOSE), or a function from a request to steps."""

    daemon_threads = True
    request_queue_size = 256

    def __init__(self, script, tls=None, host="127.0.0.1"):
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        super().__init__((host, 0), None)
        self.script, self.tls = script, tls
        self.seen, self.opened, self.closed = [], [], []
        self.stopping = threading.Event()
        name = f"[{host}]" if ":" in host else host
        self.url = f"{'https' if tls else 'http'}://{name}:{self.server_address[1]}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.stopping.set()
        self.shutdown()
        self.server_close()

    def finish_request(self, sock, address):
        self.opened.append(address)
        with contextlib.suppress(OSError):
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if self.tls:
                sock = self.tls.wrap_socket(sock, server_side=True)
            with sock, sock.makefile("rb") as reader:
                while (line := reader.readline()) and self._answer(sock, self._read(line, reader)):
                    pass
        self.closed.append(address)

    def _read(self, line, reader):
        lines = iter(lambda: reader.readline().decode().strip(), "")
        headers = {name.lower(): value for name, value in (text.split(": ", 1) for text in lines)}
        body = reader.read(int(headers.get("content-length", 0)))
        seen = Seen(line.split()[1].decode(), headers, json.loads(body or "{}"))
        self.seen.append(seen)
        return seen

    def _answer(self, sock, seen):
        for step in self.script(seen) if callable(self.script) else self.script:
            if isinstance(step, bytes):
                sock.sendall(step)
            elif step is CLOSE or self.stopping.wait(step):
                return False
        return True
