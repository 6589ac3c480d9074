"""Progress where standard error is a file."""

from alf_surg.cli.console import ProgressLog


def run(seconds_a_step, steps, capsys):
    now = 0.0
    log = ProgressLog(lambda: now)
    for done in range(steps + 1):
        log("Embedding [op]", done, steps)
        now += seconds_a_step + (3 if done == 0 else 0)  # the first step loads the model
    return capsys.readouterr().err.splitlines()


def test_long_work_says_at_its_start_how_long_it_will_take_and_does_not_flood_the_log(capsys):
    lines = run(0.5, 7200, capsys)
    assert lines[0] == "Embedding [op]: 0%, about 60 min left"
    assert 20 < len(lines) < 70


def test_quick_work_is_silent(capsys):
    assert run(0.1, 10, capsys) == []
