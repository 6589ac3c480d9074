"""Whether a file stops short, by its container's own framing. Some formats state no length that would tell."""

import re
from typing import BinaryIO
from uuid import UUID

from alf_surg.video.container import VideoFile
from alf_surg.video.dicom import PixelData, is_dicom

File = BinaryIO | PixelData
_EDGE_BYTES = 4096
_ASF_FILE_PROPERTIES = UUID("8cabdca1-a947-11cf-8ee4-00c00c205365").bytes_le


def breaks_off(video: VideoFile) -> bool:
    if not (check := _CHECKS.get(video.container.format.name.partition(",")[0])):
        return False
    with PixelData(video.path) if is_dicom(video.path) else video.path.open("rb") as file:
        return check(file, video.container.size or 0)


def _ends_mid_packet(file: File, size: int) -> bool:
    """A transport stream is made of equal packets that each start with a `G`."""
    tail = _read(file, size - _EDGE_BYTES, _EDGE_BYTES)
    return not any(tail[-last::-step][:3] == b"GGG" for last, step in ((188, 188), (188, 192), (204, 204)))


def _ends_mid_pack(file: File, size: int) -> bool:
    """A program stream's packets state their lengths, so the last one must end where the file or its end code does."""
    tail = _read(file, size - 2**17, 2**17).removesuffix(b"\0\0\1\xb9")
    packets = re.finditer(rb"(?s)\x00\x00\x01[\xbb-\xff](?=(..))", tail)
    ends = {packet.end() + 2 + int.from_bytes(packet[1]) for packet in packets}
    return not any(0 <= len(tail) - end < 32 and not any(tail[end:]) for end in ends)  # a Video CD adds a few zeros


def _loses_its_fragments(file: File, size: int) -> bool:
    """An MP4 is a row of boxes that state their sizes. One in fragments is read only as far as that row holds."""
    position, fragmented = 0, False
    while len(header := _read(file, position, 16)) >= 8:
        length, kind = int.from_bytes(header[:4]), header[4:8]
        length = {0: size - position, 1: int.from_bytes(header[8:])}.get(length, length)
        if not kind.isalnum() or not 8 <= length <= size - position:
            return fragmented
        position, fragmented = position + length, fragmented or kind == b"moof"
    return False


def _is_smaller_than_stated(file: File, size: int) -> bool:
    _, _, properties = _read(file, 0, 16 * _EDGE_BYTES).partition(_ASF_FILE_PROPERTIES)
    return int.from_bytes(properties[24:32], "little") > size + _EDGE_BYTES


def _read(file: File, position: int, count: int) -> bytes:
    file.seek(max(0, position))
    return file.read(count)


_CHECKS = {
    "mpegts": _ends_mid_packet,
    "mpeg": _ends_mid_pack,
    "mov": _loses_its_fragments,
    "asf": _is_smaller_than_stated,
}
