from lb_plugins.demo import WEIGHTS


def test_prints_the_budget_and_shows_progress(command, pen_video, tmp_path):
    result = command("lb", "analyze", pen_video, "--model", WEIGHTS, "--fps", 2)
    assert "standing" in result.stdout and "Analyzing: 100%" in result.stderr
    assert (tmp_path / "simulated-run" / "report.html").is_file()


def test_bad_input_is_one_line(command):
    result = command("lb", "analyze", "[b]gone.mp4", "--model", WEIGHTS, "--out", "run", ok=False)
    assert result.stderr == "Error: [b]gone.mp4 does not exist. Give the path of a video file.\n"
