from dataclasses import asdict

import numpy as np
import polars as pl
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from lb_plugins import InputError, analyze, revise
from lb_plugins.analysis import recognize
from lb_plugins.demo import WEIGHTS
from lb_plugins.recognition.checkpoint import SPEC_KEY, load_network
from lb_plugins.recognition.clips import letterbox, pictures_at, sample_times
from lb_plugins.recognition.network import ClipNetwork, ClipSpec
from lb_plugins.recognition.windows import Scorer, windows
from lb_plugins.video.reader import Video


def checkpoint(folder, subject):
    torch.manual_seed(0)
    backbone = {"type": "TimmBackbone", "name": "test_resnet"}
    spec = ClipSpec(["calm", "play"], 32, 4, 1.6, subject, backbone, {"type": "ConsensusHead"})
    network = ClipNetwork(spec)
    network.head.classify.weight.data *= 100
    weights = {f"network.{name}": value for name, value in network.state_dict().items()}
    torch.save({"state_dict": weights | {SPEC_KEY: asdict(spec)}}, folder / "clips.pth")
    return folder / "clips.pth"


@given(st.floats(0, 30), st.integers(1, 9), st.floats(0.3, 5))
def test_windows_tile_a_stretch_and_stay_within_it(length_s, count, clip_s):
    own = list(windows([(2.0, 2 + length_s)], count, clip_s))
    assert own or length_s < clip_s
    if own:
        assert [2.0, *(w.end_s for w in own)] == [*(w.start_s for w in own), 2 + length_s]
        assert all(w.start_s < w.end_s and w.times[0] > 2 and w.times[-1] < 2 + length_s for w in own)
        assert np.allclose([np.ptp(w.times) for w in own], clip_s * (count - 1) / count)


def test_the_whole_view_is_seen_as_in_training_whatever_the_frame_rate(pen_video, tmp_path):
    path = checkpoint(tmp_path, "view")
    runs = [
        analyze(pen_video, recognizer=path, out=tmp_path / str(fps), fps=fps, video=True) for fps in (5, 0.3)
    ]
    assert runs[0].bouts.equals(runs[1].bouts) and runs[0].budget["seconds"].sum() == 12
    assert runs[0].budget.select("animal", "channel").unique().rows() == [(0, "recognizer")]
    clip = [
        letterbox(image, 32) for image in pictures_at(Video(pen_video).decoded(), sample_times(1.6, 4, None))
    ]
    scores = load_network(path)(torch.from_numpy(np.stack(clip)).permute(0, 3, 1, 2)[None].float()).softmax(1)
    assert runs[0].scan("actions.parquet").collect()["confidence"][0] == pytest.approx(
        scores.max().item(), abs=1e-5
    )
    assert revise(runs[0].folder).bouts.equals(runs[0].bouts)


def test_each_animal_gets_a_channel_that_survives_a_kill(pen_video, pen_run, tmp_path, monkeypatch):
    monkeypatch.setattr(recognize, "PART_S", 3)
    options = {"recognizer": checkpoint(tmp_path, "animals"), "model": WEIGHTS, "animals": 4}
    with pytest.raises(InputError, match="for single animals"):
        analyze(pen_video, recognizer=options["recognizer"], out=tmp_path / "a")
    with pytest.raises(ZeroDivisionError):
        analyze(
            pen_video,
            out=tmp_path / "a",
            **options,
            progress=lambda *now: now[0] == "Recognizing" and 1 / (now[1] < 8),
        )
    resumed, run = (analyze(pen_video, out=tmp_path / name, **options) for name in "ab")
    assert resumed.scan("actions.parquet").collect().equals(run.scan("actions.parquet").collect())
    assert run.bouts.filter(channel="detector").equals(pen_run.bouts)
    acts = run.budget.filter(pl.col("behavior") != "unobserved", channel="recognizer")
    assert acts.group_by("animal").agg(pl.col("seconds").sum())["seconds"].to_list() == pytest.approx(
        [12] * 4, abs=1
    )


def test_overlapping_windows_reuse_frames_unless_the_crop_moves(tmp_path):
    network, counts = load_network(checkpoint(tmp_path, None)), []
    network.backbone.register_forward_hook(lambda _, inputs, output: counts.append(len(output)))
    pictures = dict(enumerate(np.random.default_rng(0).integers(0, 255, (6, 90, 90, 3), np.uint8)))
    first, second = ({t: pictures[t] for t in range(start, start + 4)} for start in (0, 2))
    box, score = np.array([[10.0, 10, 40, 40]]), Scorer(network)
    score(first, {1: box, 2: box})
    reused, afresh = (scorer(second, {1: box, 2: box + 20}) for scorer in (score, Scorer(network)))
    assert counts == [8, 6, 8] and np.allclose(list(reused.values()), list(afresh.values()), atol=1e-5)
