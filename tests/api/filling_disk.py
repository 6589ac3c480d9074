"""Run `embed`, `fit` and `predict` on a small real disk, with a little more room each time, until each gets through."""

import os
import shutil
import sys
from pathlib import Path

from alf_surg import AlfSurgError, Embedder, fit, predict
from alf_surg.api.embed import embed

disk, videos, labels, backbone = map(Path, sys.argv[1:])
os.environ["ALF_SURG_CACHE"] = str(disk / "cache")
embedder, ballast = Embedder(backbone), disk / "ballast"


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def squeezed(work):
    """What lay on the disk after each failure."""
    for room in (0, *(4096 * 2**power for power in range(10))):
        ballast.write_bytes(bytes(max(0, shutil.disk_usage(disk).free - room)))
        try:
            work()
        except AlfSurgError as error:
            assert str(error).count("No space left") == 1, error
        else:
            assert room, "the disk was not full"
            return
        finally:
            ballast.unlink()
        assert not list(disk.rglob(".writing-*"))
        yield files(disk)
    raise AssertionError("it never got through")


def teach(site):
    fit(videos, labels, out=disk / "site", backbone=embedder, site=site, estimate=False, overwrite=True)


for left in list(squeezed(lambda: embed(videos, backbone=embedder))):
    assert left.items() <= files(disk).items()

teach("first")
earlier = files(disk)
assert all(left == earlier for left in list(squeezed(lambda: teach("second"))))
assert files(disk) != earlier


def results(found):
    """Each recording's files. The study's tables say what is not recognized yet, and its history says when."""
    return {path: content for path, content in found.items() if path.match("results/operation*")}


failures = list(map(results, squeezed(lambda: predict(disk / "site", videos, disk / "results", backbone=embedder))))
finished = results(files(disk))
assert all(left.items() <= finished.items() for left in failures)
assert any(failures), "no failure came part-way"

shutil.rmtree(disk / "results")
predict(disk / "site", videos, disk / "results", backbone=embedder.with_cache(disk / "another cache"))
assert results(files(disk)) == finished
