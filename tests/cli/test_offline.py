"""No command tries to connect, in any of its processes, with none of the hosts' switches set for it."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import asdict

import pytest
import torch

from lb_plugins.cli.dataset import dataset
from lb_plugins.cli.main import app
from lb_plugins.demo import WEIGHTS
from lb_plugins.recognition.checkpoint import SPEC_KEY
from lb_plugins.recognition.network import ClipNetwork, ClipSpec

GUARD = """
import os, sys

EVENTS = "connect getaddrinfo gethostbyname gethostbyaddr getnameinfo sendto sendmsg".split()

def refuse(event, arguments):
    if event.startswith("socket.") and event[7:] in EVENTS:
        with open(os.environ["ATTEMPTS"], "a") as file:
            print(event, file=file)
        raise OSError("The network is off.")

sys.addaudithook(refuse)
"""
DRIVER = """
import json, os, socket, subprocess, sys
from lb_plugins.cli.main import main

with socket.create_server(("127.0.0.1", 0)) as own:  # Shows that the guard holds, in a subprocess too.
    knock = f"import socket; socket.socket().connect({own.getsockname()})"
    assert subprocess.run([sys.executable, "-c", knock], capture_output=True).returncode

for command in json.loads(sys.argv[1]):
    with open(os.environ["ATTEMPTS"], "a") as file:
        print(command, file=file)
    if command.startswith("demo"):
        import lb_plugins.demo.run
        lb_plugins.demo.run.SECONDS = 2
    sys.argv = ["lb", *command.split()]
    try:
        main()
    except SystemExit as end:
        assert not end.code, (command, end.code)
"""
COMMANDS = [
    "plugins",
    "demo --out demo",
    "analyze pen.mp4 --model best.pt --to 2 --tracker bytetrack --reid id.pt --recognizer clips.pth",
    "study study.yaml --out study",
    "report run",
    "agree run coded.csv",
    "export run --format mot --out boxes.txt",
    "track boxes.txt --fps 5 --tracker bytetrack --out tracks.txt",
    "explain best.pt pen.mp4 --frames 1 --method gradcam",
    "dataset frames run --count 6 --out frames",
    "dataset prelabel frames --model best.pt",
    "dataset import frames --out dataset",
    "dataset check dataset --model best.pt",
    "dataset clips run --labels coded.csv --seconds 0.5 --per-class 2",
    "dataset reid run --per-animal 4 --out crops",
]


@pytest.mark.skipif(sys.platform != "linux", reason="Elsewhere Python needs more of the environment.")
def test_no_command_tries_to_connect(tmp_path, pen_video, pen_run, reid_weights):
    names = {
        own.name or own.callback.__name__ for own in app.registered_commands + dataset.registered_commands
    }
    assert names == {command.removeprefix("dataset ").split()[0] for command in COMMANDS}
    shutil.copytree(pen_run.folder, tmp_path / "run")
    for name, path in {"pen.mp4": pen_video, "best.pt": WEIGHTS, "id.pt": reid_weights}.items():
        shutil.copy(path, tmp_path / name)
    parts = {"type": "TimmBackbone", "name": "test_resnet"}, {"type": "ConsensusHead"}
    network = ClipNetwork(ClipSpec(["a", "b"], 32, 2, 1.0, "view", *parts))
    torch.save(
        {"state_dict": {**network.state_dict(), SPEC_KEY: asdict(network.spec)}}, tmp_path / "clips.pth"
    )
    (tmp_path / "study.yaml").write_text("pens: {a: {sources: pen.mp4, model: best.pt, to: 1}}")
    (tmp_path / "coded.csv").write_text("subject,behavior,start,stop\n1,standing,0,4\n1,lying,4,8")
    (home := tmp_path / "home").mkdir()
    (home / "sitecustomize.py").write_text(GUARD)
    bare = {"PATH": os.environ["PATH"], "HOME": home, "PYTHONPATH": home, "ATTEMPTS": home / "attempts"}
    done = subprocess.run(
        [sys.executable, "-c", DRIVER, json.dumps(COMMANDS)],
        cwd=tmp_path, env=bare | {"OMP_WAIT_POLICY": "PASSIVE"}, capture_output=True, text=True,
    )  # fmt: skip
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
    assert (home / "attempts").read_text().splitlines() == ["socket.connect", *COMMANDS]  # The first is ours.
