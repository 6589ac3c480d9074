"""Video as hospital archives hand it out. pydicom writes the files."""

import pytest
from pydicom import Dataset, FileMetaDataset, uid
from pydicom.encaps import encapsulate

from alf_surg.core.errors import AlfSurgError, AlfSurgWarning
from alf_surg.video.find import find_recording, find_recordings
from alf_surg.video.frames import frames_at, read_frames
from alf_surg.video.survey import survey
from tests.video.clips import number_of, write_clip

MPEG2 = {"codec": "mpeg2video", "options": {"bf": "2"}}


def write_dicom(path, content, syntax=uid.MPEG4HP41, fragments=1, frames=100):
    data = Dataset()
    data.file_meta = FileMetaDataset()
    data.file_meta.TransferSyntaxUID = syntax
    data.SOPClassUID, data.SOPInstanceUID = uid.VideoEndoscopicImageStorage, "2.25.7"
    data.PatientName, data.NumberOfFrames = "Roe^Jane", frames
    data.PixelData = encapsulate([content], fragments, has_bot=False)
    data["PixelData"].VR = "OB"
    data.save_as(path, enforce_file_format=True)
    return path


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("inside", "kind", "syntax", "fragments"),
    [
        ("op.mp4", {}, uid.MPEG4HP41, 1),
        ("op.mp4", {}, uid.MPEG4HP41F, 7),
        ("op.ts", {}, uid.MPEG4HP422D, 1),
        ("op.h264", {}, uid.MPEG4HP41, 1),
        ("op.mpg", MPEG2, uid.MPEG2MPML, 1),
        ("op.m2v", MPEG2, uid.MPEG2MPMLF, 3),
    ],
)
def test_the_stream_inside_is_read_under_any_name(tmp_path, inside, kind, syntax, fragments):
    (archive := tmp_path / "archive").mkdir()
    write_dicom(archive / "IM0001", write_clip(tmp_path / inside, **kind).read_bytes(), syntax, fragments)
    write_dicom(archive / "snapshot.dcm", b"\xff\xd8", uid.JPEGBaseline8Bit, frames=1)
    recording = find_recording(archive)
    assert (recording.name, recording.duration, recording.rate, survey(recording).faults) == ("IM0001", 4, 25, ())
    assert [number_of(picture) for _, picture in read_frames(recording)] == [0, 25, 50, 75]
    assert number_of(next(frames_at(recording, [3.96]))[1]) == 99
    assert "Roe" not in repr(recording)


def test_a_cut_file_is_read_as_far_as_it_goes_or_named(tmp_path):
    path = write_dicom(tmp_path / "op.dcm", write_clip(tmp_path / "op.ts").read_bytes())
    path.write_bytes(path.read_bytes()[:-5000])
    with pytest.warns(AlfSurgWarning, match="cut short"):
        assert survey(find_recording(path)).faults[-1].reason == "missing"
    for size in (250, 140):
        path.write_bytes(path.read_bytes()[:size].ljust(400, b"\xff"))
        with pytest.raises(AlfSurgError, match=r"op\.dcm: a DICOM file that is damaged"):
            find_recording(path)


def test_what_looks_like_a_recording_and_is_passed_over_is_named(tmp_path):
    content = write_clip(tmp_path / "op.mp4", 25).read_bytes()
    (tmp_path / "second.mp4.crdownload").write_bytes(content)
    write_clip(tmp_path / "third.ts", 25).rename(tmp_path / "third.tod")
    write_clip(tmp_path / "fourth.h264", 25)
    write_dicom(tmp_path / "cine.dcm", b"\xff\xd8", uid.JPEGBaseline8Bit)
    (tmp_path / "notes.txt").write_text("Gallbladder\n" * 100)
    with pytest.warns(AlfSurgWarning, match=r"cine\.dcm, .*fourth\.h264, .*crdownload, .*third\.tod: passed") as notes:
        assert [one.name for one in find_recordings(tmp_path)] == ["op"]
    assert "notes.txt" not in str(notes[0].message)
    assert find_recording(tmp_path / "third.tod").duration == 1
    with pytest.raises(AlfSurgError, match="a DICOM file of single pictures"):
        find_recording(tmp_path / "cine.dcm")
