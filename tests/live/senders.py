"""Things that send video as a theatre's equipment does, on this machine alone."""

import re
import socket
import struct
import threading
import time
from contextlib import contextmanager, suppress
from itertools import count

import av


def pieces(path):
    """A transport stream's bytes, one piece for each frame."""
    with av.open(path) as file:
        offsets = [packet.pos for packet in file.demux(video=0) if packet.size]
    content = path.read_bytes()
    return [content[start:end] for start, end in zip([0, *offsets[1:]], [*offsets[1:], None], strict=True)]


def paced(chunks, write, rate):
    start = time.monotonic()
    for number, chunk in enumerate(chunks):
        time.sleep(max(0, start + number / rate - time.monotonic()))
        write(chunk)


def in_background(work):
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    return thread


@contextmanager
def server(*sessions):
    """Gives `127.0.0.1:port`. Each session is a function that serves one connection. Then the port is closed."""

    def serve():
        with suppress(OSError), listener:
            for session in sessions:
                with listener.accept()[0] as connection:
                    session(connection)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(60)
        host = f"127.0.0.1:{listener.getsockname()[1]}"
        in_background(serve)
        yield host


def http(headers, chunks=(), rate=1000, status="200 OK"):
    def session(connection):
        connection.recv(4096)
        connection.sendall(f"HTTP/1.1 {status}\r\n{headers}\r\nConnection: close\r\n\r\n".encode())
        paced(chunks, connection.sendall, rate)

    return session


def rtsp(path, rate):
    """A camera that sends a bare H.264 file's units over its RTSP connection, one in each RTP packet (RFC 6184)."""
    description = "v=0\r\no=- 0 0 IN IP4 127.0.0.1\r\nt=0 0\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\n"
    answers = {
        b"DESCRIBE": f"Content-Type: application/sdp\r\nContent-Length: {len(description)}\r\n\r\n{description}",
        b"SETUP": "Session: 1\r\nTransport: RTP/AVP/TCP;unicast;interleaved=0-1\r\n\r\n",
    }

    def packets():
        frame = 0
        for number, unit in enumerate(re.split(b"\0{2,3}\1", path.read_bytes())[1:]):
            is_picture = unit[0] & 31 in (1, 5)
            header = struct.pack(">BBHII", 128, 96 + 128 * is_picture, number, 3600 * (frame + 1), 7)
            yield struct.pack(">cBH", b"$", 0, 12 + len(unit)) + header + unit
            frame += is_picture

    def session(connection):
        for number in count(1):
            method = connection.recv(4096).split()[0]
            connection.sendall((f"RTSP/1.0 200 OK\r\nCSeq: {number}\r\n" + answers.get(method, "\r\n")).encode())
            if method == b"PLAY":
                return paced(packets(), connection.sendall, rate)

    return session
