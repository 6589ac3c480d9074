"""What pictures say is not surgery, once a lossy encoder has been over them."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from alf_surg.core.timeline import Exclusion
from alf_surg.video.exclusions import Monitor, exclusions, is_endoscopic
from alf_surg.video.find import find_recording
from alf_surg.video.frames import read_frames
from alf_surg.video.outside import Censor
from alf_surg.video.sketch import sketch
from tests.video import screens
from tests.video.clips import write_clip
from tests.video.screens import captioned, clocked, flat, grainy, knot_tying, pattern, snow, surgery, theatre

LOSSY = {"crf": "30", "g": "7", "preset": "ultrafast"}
PADDINGS = {
    "black": ("blank", lambda _: flat(0)),
    "no signal": ("blank", lambda _: captioned(flat((0, 0, 200)), "NO SIGNAL", (150, 100))),
    "green": ("blank", lambda _: flat((0, 135, 0))),
    "red": ("blank", lambda _: flat((170, 50, 50))),
    "snow": ("noise", snow),
    "coarse coloured snow": ("noise", lambda seconds: snow(seconds, 3, 4)),
    "bars": ("test pattern", pattern("smptebars")),
    "bars with a clock": ("test pattern", lambda seconds: clocked(pattern("pal75bars")(0), seconds)),
    "red menu": ("test pattern", screens.menu),
    "frozen": ("frozen", lambda _: surgery(130)),
    "frozen with grain and a clock": ("frozen", lambda seconds: clocked(grainy(surgery(130), seconds), seconds)),
    "theatre": ("outside the body", theatre),
}


def filmed(path, seconds, draw):
    write_clip(path, seconds, rate=1, draw=draw, options=LOSSY)
    return np.array([sketch(picture) for _, picture in read_frames(path)])


def found(sketches, step=1):
    times = np.arange(len(sketches), dtype=float)
    return [(one.start, one.end, one.reason) for one in exclusions(times[::step], sketches[::step], len(times))]


def live(sketches):
    monitor = Monitor()
    return [monitor.step(seconds, one) for seconds, one in enumerate(sketches)]


@pytest.fixture(scope="module")
def operation(tmp_path_factory):
    return filmed(tmp_path_factory.mktemp("clean") / "op.mp4", 100, surgery)


@pytest.mark.parametrize("name", PADDINGS)
def test_padding_is_found_before_inside_and_after(tmp_path, operation, name):
    reason, draw = PADDINGS[name]
    padding = filmed(tmp_path / "padding.mp4", 20, draw)
    sketches = np.concatenate([padding, operation[:40], padding, operation[40:], padding])
    assert found(sketches) == found(sketches, step=4) == [(0, 20, reason), (60, 80, reason), (140, 160, reason)]
    online = live(sketches)
    assert (online[73:80], set(online[20:60] + online[80:140])) == ([reason] * 7, {None})


@pytest.mark.parametrize("source", ["testsrc", "testsrc2", "rgbtestsrc", "yuvtestsrc", "smptehdbars"])
def test_other_patterns_are_excluded_whatever_they_are_called(tmp_path, operation, source):
    stretches = found(np.concatenate([filmed(tmp_path / "padding.mp4", 20, pattern(source)), operation]))
    assert (sum(end - start for start, end, _ in stretches), stretches[-1][1]) == (20, 20)


def test_a_short_pause_and_a_time_lapse_are_not_frozen(operation):
    assert found(np.insert(operation, [50] * 8, operation[50], axis=0)) == []
    assert found(operation[::5].repeat(20, axis=0)) == []


def test_a_recording_of_one_picture_is_all_frozen(operation):
    assert found(operation[:1].repeat(60, axis=0)) == [(0, 60, "frozen")]


def test_the_theatre_is_outside_even_where_it_outlasts_the_operation(tmp_path, operation):
    room = np.tile(filmed(tmp_path / "room.mp4", 20, theatre), (45, 1))
    assert found(np.concatenate([room, *[operation] * 4])) == [(0, 900, "outside the body")]


@pytest.mark.parametrize("bench", [theatre(0), flat((40, 120, 70)), surgery(30)], ids=["cloth", "drawn", "red pad"])
def test_bench_work_before_a_fixed_camera_loses_only_its_black(tmp_path, bench):
    draw = knot_tying(bench)
    sketches = filmed(tmp_path / "op.mp4", 50, lambda seconds: draw(seconds) if seconds < 40 else flat(0))
    assert found(sketches) == found(sketches, step=2) == [(40, 50, "blank")]
    assert live(sketches) == [None] * 40 + ["blank"] * 10
    assert not Censor(find_recording(tmp_path / "op.mp4")).covers(draw(0))


def test_a_glimpse_of_the_theatre_is_blacked_out(tmp_path):
    censor = Censor(find_recording(write_clip(tmp_path / "op.mp4", 12, draw=surgery, options=LOSSY)))
    assert not censor(theatre(3)).any()
    assert np.array_equal(censor(surgery(3)), surgery(3))


def test_a_glance_at_a_hand_in_each_of_many_exercises_makes_no_site_endoscopic(operation):
    times = np.arange(40.0)
    exercise = np.concatenate([[sketch(theatre(seconds)) for seconds in range(30)], operation[:10]])
    assert not is_endoscopic([(times, exercise)] * 100)
    assert is_endoscopic([(times[:10], operation[:10])] * 7)


def test_hours_of_the_theatre_do_not_hide_that_a_recording_enters_a_body(tmp_path):
    path = write_clip(tmp_path / "op.mp4", 40, rate="1/300", draw=lambda n: theatre(n) if n < 36 else surgery(n))
    assert Censor(find_recording(path)).covers(theatre(3))


@pytest.mark.parametrize(("far", "reason"), [(4, "test pattern"), (0, "frozen")])
def test_a_backbone_tells_what_the_sketches_take_for_surgery(operation, far, reason):
    vectors, times = np.random.default_rng(0).normal(size=(100, 64)), 4.0 * np.arange(100)
    assert exclusions(times, operation, 400, vectors=vectors) == ()
    vectors[30:70] = vectors[50] + far + 0.15 * vectors[30:70]
    assert exclusions(times, operation, 400, vectors=vectors) == (Exclusion(120, 280, reason),)


@given(st.lists(st.integers(0, 119), min_size=1), st.integers(0, 110))
def test_stretches_never_overlap_and_a_fault_is_kept_whole(operation, seconds, damaged):
    sketches, fault = np.insert(operation, [30] * 20, sketch(flat(0)), axis=0), Exclusion(damaged, damaged + 5, "gap")
    stretches = exclusions(np.array(seconds, float), sketches[seconds], 120, [fault])
    assert stretches == exclusions(np.unique(seconds).astype(float), sketches[np.unique(seconds)], 120, [fault])
    assert fault in stretches
    assert all(earlier.start < earlier.end <= later.start for earlier, later in pairwise(stretches))


def test_a_real_scope_is_seen_to_leave_the_body(real_data):
    frames = read_frames(real_data / "operations/video05.mp4", 0.25)
    times, sketches = map(np.array, zip(*((time, sketch(picture)) for time, picture in frames), strict=True))
    stretches = exclusions(times, sketches, 2348)
    assert Exclusion(672, 688, "outside the body") in stretches
    assert sum(stretch.duration for stretch in stretches) <= 64
