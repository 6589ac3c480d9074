"""The video inside a DICOM file. The elements around it name the patient, and none of them is kept."""

import io
from bisect import bisect_right
from itertools import accumulate
from pathlib import Path
from typing import Any, BinaryIO

from alf_surg.core.errors import AlfSurgError

_PIXEL_DATA = b"\xe0\x7f\x10\x00"
_ELEMENT_HEADER, _ITEM_HEADER = 12, 8


def is_dicom(path: Path) -> bool:
    """Archives often give these files no extension, so the content decides."""
    with path.open("rb") as file:
        return file.read(132)[128:] == b"DICM"


def holds_video(path: Path) -> bool:
    """Whether a DICOM file's pixels are an MPEG stream. One that cannot be read counts, so that it gets named."""
    from pydicom.uid import MPEGTransferSyntaxes

    try:
        with path.open("rb") as file:
            return _header(file).file_meta.TransferSyntaxUID in MPEGTransferSyntaxes
    except Exception:  # pydicom has no one class for damage
        return True


def has_many_frames(path: Path) -> bool:
    """Whether a DICOM file that holds no video holds a run of single pictures."""
    with path.open("rb") as file:
        count = _header(file).get_item("NumberOfFrames")
    return count is not None and (count.value or b"").strip(b" \0") not in (b"", b"1")


def _header(file: BinaryIO) -> Any:
    """Reads up to the pixel data. Elements that are not asked for are skipped, not parsed."""
    from pydicom import dcmread  # slow to import, and few folders need it

    return dcmread(file, stop_before_pixels=True, specific_tags=["NumberOfFrames"])


class PixelData(io.RawIOBase):
    """The fragments of a DICOM file's pixel data, read where they lie as if they were one file."""

    def __init__(self, path: Path) -> None:
        self._file = path.open("rb")
        if not holds_video(path):
            self.close()
            raise AlfSurgError(f"{path}: a DICOM file of single pictures. Only MPEG-2, H.264 and HEVC video is read.")
        try:
            self._offsets, sizes = self._fragments(path.stat().st_size)
        except Exception:  # pydicom's messages may quote the patient's fields
            self.close()
            raise AlfSurgError(f"{path}: a DICOM file that is damaged, or has no pixel data.") from None
        self._starts = [0, *accumulate(sizes)]
        self._position = 0

    def _fragments(self, file_size: int) -> tuple[list[int], list[int]]:
        from pydicom.encaps import parse_basic_offsets, parse_fragments

        _header(self._file)
        if not self._file.read(_ELEMENT_HEADER).startswith(_PIXEL_DATA):
            raise EOFError
        parse_basic_offsets(self._file)
        offsets = [item + _ITEM_HEADER for item in parse_fragments(self._file)[1]]
        sizes = []
        for offset in offsets:
            self._file.seek(offset - 4)
            sizes.append(min(int.from_bytes(self._file.read(4), "little"), file_size - offset))
        return offsets, sizes

    def readinto(self, buffer: Any) -> int:
        index = bisect_right(self._starts, self._position) - 1
        if not 0 <= index < len(self._offsets):
            return 0
        self._file.seek(self._offsets[index] + self._position - self._starts[index])
        count = self._file.readinto(memoryview(buffer)[: self._starts[index + 1] - self._position])
        self._position += count
        return count

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._starts[-1])[whence]
        return self._position

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def close(self) -> None:
        self._file.close()
        super().close()
