"""Seeded sequences of everything that happens to a study, against a plain array of what people have said."""

import os
from contextlib import suppress
from copy import deepcopy
from pathlib import Path

import numpy as np
import pytest

from alf_surg import NOT_SURGERY, Study, fit, predict
from alf_surg.api.report import report
from alf_surg.study.history import History
from alf_surg.video.find import find_recording
from tests.study.made_up import PROCEDURE, guess, recording, rows, table

pytestmark = pytest.mark.filterwarnings("ignore::alf_surg.core.errors.AlfSurgWarning")


class Killed(BaseException):
    pass


class Afternoon:
    """A person and a made-up model at work on two recordings. `said` has each recording's label of each second."""

    def __init__(self, folder, seed):
        self.folder, self.random, self.undoable = folder, np.random.default_rng(seed), []
        self.videos = self.first_videos()
        self.said = [[None] * int(self.open(video).duration) for video in self.videos]
        self.study = Study(folder / "study")
        self.predict()

    def first_videos(self):
        return [self.folder / "0-a.mp4", self.folder / "1-b.mp4"]

    def open(self, video):
        return recording(video, video.name[0], seconds=60.0)

    def predict(self):
        self.study.learn_phases(self.study.procedure or PROCEDURE)
        for case in self.study.add(list(map(self.open, self.videos))):
            self.study.save_result(
                case.id, guess(*np.sort(self.random.choice(59, 2, False) + 1.0), 60), "site", ["vtt"]
            )

    refit = predict

    def answer(self):
        which = self.random.integers(2)
        start, phase = self.random.integers(len(self.said[which]) - 9), self.pick(NOT_SURGERY, None)
        end = start + self.random.choice([1, 1, 9])
        self.expect(which, start, end, phase)
        self.study.mark(self.videos[which].stem, start, end, phase)

    def edit(self):
        """Give a row another phase, leaving its confidence, and save as Excel does."""
        which = self.random.integers(2)
        path = self.study.folder / f"{self.videos[which].stem}.csv"
        lines = [line.split(",") for line in path.read_text().splitlines()]
        whole = [row for row in lines[1:] if row[3] and row[1].isdigit() and row[2].isdigit()]
        if (row := whole[self.random.integers(len(whole))])[3] != (phase := self.pick()):
            self.expect(which, int(row[1]), int(row[2]), phase)
            row[3] = phase
            path.write_text("".join(";".join(row).replace(".", ",") + "\r\n" for row in lines), "utf-8-sig")

    def undo(self):
        if self.undoable:
            self.said = self.undoable.pop()
            self.study.undo()

    def rename_phase(self):
        old, new = self.pick(), f"Phase{self.random.integers(10**9)}"
        self.undoable.append(self.said)
        self.said = [[new if phase == old else phase for phase in own] for own in self.said]
        self.study.rename_phase(old, new)

    def rename_video(self):
        video = self.videos[which := self.random.integers(2)]
        self.videos[which] = video.with_stem(f"{which}-{self.random.integers(10**9)}")
        if video.exists():
            video.rename(self.videos[which])
        self.predict()

    def report(self):
        report(self.study)
        tidy, wide = table(self.study.folder / "phases.csv"), table(self.study.folder / "durations.csv")
        assert [row["video"] for row in wide] == [video.stem for video in self.videos]
        for row in tidy:
            own = [each for each in rows(self.study.folder / f"{row['video']}.csv") if each[2] == row["phase"]]
            assert float(row["duration"]) == pytest.approx(sum(end - start for start, end, *_ in own))
            assert float(row["checked"]) == pytest.approx(sum(end - start for start, end, _, said in own if said))
            assert next(each[row["phase"]] for each in wide if each["video"] == row["video"]) == row["duration"]
            assert float(row["low"]) <= float(row["duration"]) <= float(row["high"])

    def kill(self):
        """Stop a step at one of its writes, for good. What it was told to do has then happened wholly or not at all."""
        step = self.random.choice([self.answer, self.undo, self.rename_phase, self.rename_video, self.report])
        self.study.cases()
        left, before = [self.random.integers(8)], (deepcopy(self.said), list(self.undoable))
        lines = self.study._history.lines

        def doomed(function):
            def call(*arguments, **options):
                left[0] -= 1
                if left[0] < 0:
                    raise Killed
                return function(*arguments, **options)

            return call

        with pytest.MonkeyPatch.context() as patch, suppress(Killed):
            for owner, name in ((Path, "replace"), (Path, "unlink"), (History, "append")):
                patch.setattr(owner, name, doomed(getattr(owner, name)))
            step()
        self.study = Study(self.study.folder)
        if self.study._history.lines == lines:
            self.said, self.undoable = before
        self.study.add(list(map(self.open, self.videos)))

    def pick(self, *others):
        return self.random.choice([*self.study.procedure.names, *others])

    def expect(self, which, start, end, phase):
        if set(self.said[which][start:end]) != {phase}:
            self.undoable.append(deepcopy(self.said))
            self.said[which][start:end] = [phase] * (end - start)

    def check(self):
        assert [case.problem for case in self.study.cases()] == ["", ""]
        for video, said in zip(self.videos, self.said, strict=True):
            shown = [None] * len(said)
            for row in table(self.study.folder / f"{video.stem}.csv"):
                if (phase := row["phase"] or row["excluded"]) == NOT_SURGERY or (
                    row["phase"] and not row.get("confidence")
                ):
                    start, end = int(row["start"]), int(row["end"])
                    shown[start:end] = [phase] * (end - start)
            assert shown == said

    def run(self, steps):
        for step in steps:
            getattr(self, step)()
            if step != "edit" or self.random.random() < 0.5:
                self.check()
            elif self.random.random() < 0.5:
                self.predict()
            else:
                self.report()
        self.report()
        self.check()


STEPS = ["predict", "edit", "answer", "answer", "undo", "refit", "rename_phase", "rename_video", "kill", "report"]


@pytest.mark.parametrize("seed", range(int(os.environ.get("ALF_SURG_SEQUENCES", 6))))
def test_no_label_is_lost_or_contradicted(tmp_path, seed):
    afternoon = Afternoon(tmp_path, seed)
    afternoon.run(afternoon.random.choice([*STEPS, "kill"], 40))


def test_nor_with_a_real_model(tmp_path, sample, adapter, tiny_backbone):
    class RealAfternoon(Afternoon):
        model, open = adapter, staticmethod(find_recording)

        def first_videos(self):
            videos = super().first_videos()
            for video, source in zip(videos, (sample.unseen, sample.videos / "operation1.mp4"), strict=True):
                video.write_bytes(source.read_bytes())
            return videos

        def predict(self):
            assert not predict(self.model, self.videos, self.study.folder, export=["vtt"]).failures

        def refit(self):
            self.model = fit(self.videos, self.study.folder, backbone=tiny_backbone, estimate=False)
            self.predict()

    afternoon = RealAfternoon(tmp_path, seed=0)
    afternoon.run([*afternoon.random.permutation(STEPS), *afternoon.random.permutation(STEPS)])
