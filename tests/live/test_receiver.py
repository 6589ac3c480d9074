"""Each kind of source, a slow model, and a lost signal."""

import io
import os
import socket
import time
from itertools import islice

import pytest
from PIL import Image

from alf_surg.core.errors import AlfSurgError
from alf_surg.live import receiver
from alf_surg.live.receiver import receive
from tests.live.senders import http, in_background, paced, pieces, rtsp, server
from tests.video.clips import number_of, numbered, write_clip

EVERY_SECOND = [(0, 0), (1, 25), (2, 50), (3, 75)]
QUICK = {"g": "10", "tune": "zerolatency"}


@pytest.fixture(scope="module")
def stream(tmp_path_factory):
    return pieces(write_clip(tmp_path_factory.mktemp("stream") / "op.ts", 100, late=9000, options=QUICK))


def seen(source, fps=1, wait=0):
    return [(frame[0], number_of(frame[1])) for frame in receive(str(source), fps, wait) if frame]


def test_an_address(stream):
    with server(lambda connection: paced(stream, connection.sendall, 1000)) as host:
        assert seen(f"tcp://{host}") == EVERY_SECOND


def test_a_network_camera(tmp_path):
    with server(rtsp(write_clip(tmp_path / "op.h264", 100, options=QUICK), 1000)) as host:
        assert seen(f"rtsp://{host}/camera") == EVERY_SECOND


def test_a_proxy_never_sees_the_stream_or_its_address(stream, monkeypatch):
    with server(http("Server: proxy", status="403 Forbidden")) as proxy, server(http("Server: x", stream)) as host:
        monkeypatch.setenv("http_proxy", f"http://{proxy}")
        monkeypatch.delenv("no_proxy", raising=False)
        assert seen(f"http://{host}/op") == EVERY_SECOND


def test_datagrams_joined_part_way(stream):
    with socket.socket(type=socket.SOCK_DGRAM) as sender, socket.socket(type=socket.SOCK_DGRAM) as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = reserved.getsockname()
        reserved.close()
        sending = in_background(lambda: paced(stream[3:], lambda piece: sender.sendto(piece, address), 100))
        frames = islice(receive(f"udp://127.0.0.1:{address[1]}?localaddr=127.0.0.1", 1), 2)
        (_, first), (_, second) = ((seconds, number_of(picture)) for seconds, picture in frames)
        sending.join()
    assert (first % 10, second - first) == (0, 25)


def test_a_camera_that_sends_jpegs_goes_by_the_clock():
    def part(number):
        Image.fromarray(numbered(number)).save(jpeg := io.BytesIO(), "JPEG")
        return b"--cut\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n" % (jpeg.tell(), jpeg.getvalue())

    with server(http("Content-Type: multipart/x-mixed-replace;boundary=cut", map(part, range(12)), 8)) as host:
        seconds, number = seen(f"http://{host}/camera", fps=4)[-1]
    assert seconds == pytest.approx(number / 8, abs=0.5)


def test_a_pipe_that_is_faster_than_life_loses_nothing(stream, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    in_background(lambda: pipe.write_bytes(b"".join(stream)))
    assert seen(pipe) == EVERY_SECOND


@pytest.mark.parametrize("name", ["op.ts", "op.mkv", "op.mp4"])
def test_a_file_that_is_still_being_written(tmp_path, name):
    muxer = {"op.mkv": {"live": "1"}, "op.mp4": {"movflags": "frag_keyframe+empty_moov"}}.get(name)
    content = write_clip(tmp_path / name, 100, options=QUICK, muxer=muxer).read_bytes()
    chunks = [content[:40], *(content[start : start + 2000] for start in range(40, len(content), 2000))]
    with (tmp_path / name).open("wb", buffering=0) as file:
        file.write(chunks[0])
        in_background(lambda: paced(chunks[1:], file.write, 3 * len(chunks)))
        assert seen(tmp_path / name, wait=0.5) == EVERY_SECOND


@pytest.mark.parametrize(("name", "muxer"), [("op.mp4", {"movflags": "faststart"}), ("op.ts", None)])
def test_a_finished_recording_is_read_once_from_a_disk_or_a_server(tmp_path, name, muxer):
    path = write_clip(tmp_path / name, muxer=muxer)
    download = http(f"Content-Length: {path.stat().st_size}", [path.read_bytes()])
    with server(download, download) as host:
        assert seen(path, wait=None) == seen(f"http://{host}/{name}", wait=3) == EVERY_SECOND


def test_a_sender_that_starts_later_is_awaited_if_told_to(stream):
    def send():
        time.sleep(0.3)
        listener.listen()
        with listener, listener.accept()[0] as connection:
            paced(stream, connection.sendall, 1000)

    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{listener.getsockname()[1]}"
        with pytest.raises(AlfSurgError, match="Connection refused"):
            seen(address, wait=None)
        in_background(send)
        assert seen(address, wait=1.2) == EVERY_SECOND


def test_a_senders_clock_that_leaps_ahead_adds_no_time(tmp_path):
    leaping = pieces(write_clip(tmp_path / "op.ts", [*range(50), *range(45000, 45050)], options=QUICK))
    with server(lambda connection: paced(leaping, connection.sendall, 1000)) as host:
        assert [seconds for seconds, _ in seen(f"tcp://{host}")] == [0, 1, 2, 3]


def test_a_slow_model_gets_the_latest_pictures(stream):
    with server(lambda connection: connection.sendall(b"".join(stream[:25]))) as host:
        times = [frame[0] for frame in receive(f"tcp://{host}", 25, wait=0) if time.sleep(0.2) or frame]
    assert len(times) < 20
    assert times[-1] == 0.96


def test_a_slow_decoder_skips_to_key_frames(stream, monkeypatch):
    show = receiver.Screen.show
    monkeypatch.setattr(receiver.Screen, "show", lambda *arguments: time.sleep(0.1) or show(*arguments))
    monkeypatch.setattr(receiver, "MAX_LAG", 0.1)
    with server(lambda connection: connection.sendall(b"".join(stream[:50]))) as host:
        frames = seen(f"tcp://{host}", fps=25)
    assert len(frames) < 40
    assert all(number == round(25 * seconds) for seconds, number in frames)


def test_a_lost_signal_is_outlived_and_its_time_is_counted(stream, monkeypatch):
    monkeypatch.setattr(receiver, "SILENCE", 0.1)

    def send(connection):
        connection.sendall(b"".join(stream[:25]))

    with server(send, lambda _: None, send) as host:
        frames = list(receive(f"tcp://{host}", 5, wait=1.4))
    times = [frame[0] for frame in frames if frame]
    assert (times[:5], frames[5]) == ([0, 0.2, 0.4, 0.6, 0.8], None)
    assert times[5] >= 1.8
    assert times[-1] - times[5] == pytest.approx(0.9, abs=0.11)


@pytest.mark.parametrize("kind", ["playlist", "redirect", "file"])
def test_only_the_typed_address_is_fetched(tmp_path, kind):
    with socket.create_server(("127.0.0.1", 0)) as other:
        other.setblocking(False)
        address = f"http://127.0.0.1:{other.getsockname()[1]}/op.ts"
        (tmp_path / "list.ts").write_text(playlist := f"#EXTM3U\n#EXT-X-TARGETDURATION:4\n#EXTINF:4,\n{address}\n")
        listing = http("Content-Type: application/vnd.apple.mpegurl", [playlist.encode()])
        with server(http(f"Location: {address}", status="302 Found") if kind == "redirect" else listing) as host:
            source = tmp_path / "list.ts" if kind == "file" else f"http://me:secret@{host}/list.m3u8?key=secret"
            with pytest.raises(AlfSurgError, match="could not be read as a video stream") as refusal:
                seen(source, wait=0.3)
        assert "secret" not in str(refusal.value)
        with pytest.raises(BlockingIOError):
            other.accept()


@pytest.mark.parametrize(
    ("source", "cause"),
    [("file:///op.ts", "must start with one of"), (os.devnull, "could not be read"), ("gone.ts", "no such file")],
)
def test_what_is_no_source_is_named(source, cause):
    with pytest.raises(AlfSurgError, match=cause):
        seen(source)
