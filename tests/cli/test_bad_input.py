"""Every command refuses bad input in a line or two, before any long work, and changes no file."""

import ctypes
import shlex
import shutil
import sys
from contextlib import contextmanager, nullcontext

import pytest
import torch

from lb_plugins.cli.main import main
from lb_plugins.demo import WEIGHTS

GOOD = {
    "demo": "demo --out new",
    "analyze": "analyze pen.mp4 --model best.pt --out new",
    "study": "study study.yaml --out new",
    "report": "report run",
    "agree": "agree run coded.csv --out new",
    "export": "export run --format mot --out new",
    "track": "track det.txt --fps 5 --out new.txt",
    "explain": "explain best.pt pen.mp4 --out new",
    "plugins": "plugins",
    "frames": "dataset frames pen.mp4 --out new",
    "prelabel": "dataset prelabel pictures --model best.pt",
    "import": "dataset import labelled --out new",
    "check": "dataset check labelled --out new",
    "clips": "dataset clips pen.mp4 --labels bouts.csv --out new",
    "reid": "dataset reid run --out new",
}
HUGE = "9" * 400
NUMBERS = {
    "demo": {"seed": "1000"},
    "analyze": {"animals": "0 501", "fps": "0 241", "smooth": "61", "imgsz": "0 4097", "from": "99"},
    "study": {"cores": "0 1025", "gpus": "2"},
    "agree": {"period": "0", "offset": "1e99", "from": "1e99", "to": "0"},
    "track": {"fps": "0 241", "animals": "0 501"},
    "explain": {"frames": "0 10001", "conf": "0 2", "imgsz": "0 4097", "layer": "99"},
    "frames": {"count": "0 2001"},
    "prelabel": {"confidence": "0 2", "imgsz": "0 4097"},
    "import": {"val": "0 20", "test": "0.5"},
    "clips": {"seconds": "0 61", "per-class": "0", "val": "0 1"},
    "reid": {"hold-out": "1", "per-animal": "0"},
}
"""Besides these, each gets a negative number, nan, and a huge one, which as a float is inf."""
ALLOWED = {"agree --offset -1", "agree --from -1"}

# A command; OLD>NEW replaces a word of its good form, and other words are added; what the message says.
CASES = """
analyze  | pen.mp4>gone.mp4 | gone.mp4 does not exist
analyze  | pen.mp4>notes.txt | notes.txt
analyze  | pen.mp4>pictures | pictures holds no video
analyze  | pen.mp4>pictures/a.jpg | a.jpg
analyze  | best.pt>gone.pt | gone.pt does not exist
analyze  | best.pt>pen.mp4 | pen.mp4 is not a model
analyze  | best.pt>cut.pt | cut.pt is not a model
analyze  | best.pt>classifier.pt | classify model
analyze  | best.pt>other.pth | other.pth is not a model
analyze  | best.pt>pictures | pictures is not a model
analyze  | --to -1 | --to
analyze  | --to nan | --to
analyze  | --start 01/02/2024 | --start
analyze  | --timezone Mars | --timezone
analyze  | --name-time %Q | %Q
analyze  | --device 99 | device
analyze  | --tracker none | no tracker
analyze  | --classes cat | no class 'cat'
analyze  | --recognizer gone.pth | gone.pth
analyze  | --recognizer best.pt | not one of our recognizers
analyze  | --reid gone.pt | gone.pt does not exist
analyze  | --reid best.pt | not ReID weights
analyze  | --pen gone.yaml | gone.yaml
analyze  | --pen pen.mp4 | pen.mp4
analyze  | --pen study.yaml | no key
analyze  | --pen zones.yaml | at most 50
analyze  | --pen rules.yaml | at most 100
analyze  | --pen big.yaml | 1 MB
analyze  | --pen deep.yaml | deep.yaml
analyze  | new>run | holds a run
study    | study.yaml>gone.yaml | gone.yaml
study    | study.yaml>pen.mp4 | pen.mp4
study    | study.yaml>zones.yaml | no key
study    | study.yaml>fps.yaml | pens.b: fps
study    | study.yaml>model.yaml | gone.pt does not exist
study    | study.yaml>pen.yaml | at most 50
study    | study.yaml>timezone.yaml | not a time zone
study    | --ray local | running cluster
report   | run>gone | gone is not a folder
report   | run>pen.mp4 | pen.mp4 is not a folder
report   | run>pictures | not a finished run
report   | run>locked/run | Cannot write to locked/run
report   | --pen gone.yaml | gone.yaml
report   | --pen zones.yaml | at most 50
report   | --corrections gone.yaml | gone.yaml
report   | --corrections bouts.csv | bouts.csv
report   | --corrections late.yaml | not in the run
report   | --corrections stranger.yaml | no animal 9
agree    | run>gone | gone is not a folder
agree    | coded.csv>gone.csv | gone.csv
agree    | coded.csv>gone.boris | gone.boris
agree    | coded.csv>pen.mp4 | pen.mp4 is not UTF-8
agree    | coded.csv>det.txt | no header row
agree    | coded.csv>pictures | pictures cannot be read
agree    | coded.csv>fake.xlsx | not an XLSX
agree    | --offset 9999-01-01 | --offset
agree    | new>mine | did not write it
export   | run>gone | gone is not a folder
export   | run>pictures | not a finished run
export   | mot>pdf | --format
export   | new>run/bouts.csv --overwrite | part of the run
export   | new>notes.txt | notes.txt exists
export   | mot>xlsx new>notes.txt | must end in .xlsx
track    | det.txt>gone.txt | gone.txt
track    | det.txt>pen.mp4 | pen.mp4 is not UTF-8
track    | det.txt>pictures | pictures cannot be read
track    | det.txt>notes.txt | no boxes
track    | det.txt>crowd.txt | limit of 2000
track    | det.txt>apart.txt | 3,000,000
track    | det.txt>vast.txt | line 1
track    | new.txt>notes.txt | did not write it
track    | new.txt>det.txt | det.txt
track    | new.txt>mine | is a folder
track    | new.txt>locked/new.txt | Cannot write to locked
track    | new.txt>notes.txt/new.txt | notes.txt is a file
track    | --set speed | NAME=VALUE
explain  | best.pt>gone.pt | gone.pt does not exist
explain  | best.pt>gone.pth | gone.pth
explain  | best.pt>notes.txt | not a .pt checkpoint
explain  | best.pt>classifier.pt | classify model
explain  | best.pt>other.pth | not one of our recognizers
explain  | pen.mp4>gone.mp4 | gone.mp4 does not exist
explain  | pen.mp4>notes.txt | notes.txt
explain  | --method lime | no method
plugins  | gone | extra argument
frames   | pen.mp4>gone.mp4 | gone.mp4 does not exist
frames   | pen.mp4>notes.txt | notes.txt
frames   | pen.mp4>pictures | holds no video
prelabel | pictures>gone | gone is not a folder
prelabel | pictures>pen.mp4 | pen.mp4 is not a folder
prelabel | pictures>mine | no pictures
prelabel | pictures>locked/pictures --format cvat | Cannot write to locked
prelabel | best.pt>gone.pt | gone.pt does not exist
prelabel | best.pt>classifier.pt | classify model
prelabel | --format voc | --format
import   | labelled>gone | gone does not exist
import   | labelled>pen.mp4 | not a folder, nor
import   | labelled>pictures | has no Labelme
import   | labelled>study.yaml | has no Labelme
import   | labelled>classes | limit is 1,000
import   | new>labelled/new | never changed
import   | --rename pig | OLD=NEW
import   | --rename pig=unobserved | reserved
import   | --attribute posture | for CVAT
check    | labelled>gone | gone does not exist
check    | labelled>pen.mp4 | not a folder, nor
check    | --model gone.pt | gone.pt does not exist
check    | --model classifier.pt | classify model
check    | --model best.pt --device 99 | device
clips    | pen.mp4>gone.mp4 | gone.mp4 does not exist
clips    | pen.mp4>notes.txt | notes.txt
clips    | bouts.csv>gone.csv | gone.csv
clips    | bouts.csv>pen.mp4 | pen.mp4 is not UTF-8
clips    | bouts.csv>coded.csv | Two classes are needed
clips    | --subject pigs | --subject
reid     | run>gone | gone is not a folder
reid     | run>pen.mp4 | --labels
reid     | run>pictures | no animal's folder
reid     | run>gone.mp4 --labels gt.txt | gone.mp4 does not exist
reid     | run>pen.mp4 --labels gone.txt | gone.txt
reid     | run>pen.mp4 --labels det.txt | no identity
reid     | run>pen.mp4 --labels gt.txt --columns a,b | need fn
"""
OUTPUTS = {
    "locked/new": "Cannot write to",
    "locked/empty": "Cannot write to",
    "notes.txt/new": "notes.txt is a file",
    "README": "README is a file",
    "mine": "is not empty",
}


def cases():
    for line in CASES.strip().splitlines():
        yield tuple(map(str.strip, line.split("|")))
    for command, options in NUMBERS.items():
        for option, own in options.items():
            for value in ["-1", "nan", HUGE, *own.split()]:
                if f"{command} --{option} {value}" not in ALLOWED:
                    yield command, f"--{option} {value}", option
    for command, good in GOOD.items():
        for out, cause in OUTPUTS.items() if good.endswith("--out new") else ():
            if out != "mine" or command not in ("agree", "export"):  # These two add files to a folder.
                yield command, f"new>{out}", cause


@pytest.fixture(scope="module")
def folder(tmp_path_factory, pen_video, pen_run):
    from ultralytics.nn.tasks import ClassificationModel

    folder = tmp_path_factory.mktemp("input")
    study = "model: best.pt\npens:\n  a: {sources: pen.mp4}\n  b: {sources: pen.mp4, %s}"
    files = {
        "notes.txt": "mine", "README": "mine", "fake.xlsx": "mine",
        "mine/pens/a.yaml": "", "mine/pens.csv": "pen,diet", "mine/budgets.csv": "",
        "det.txt": "1,-1,0,0,9,9,1", "gt.txt": "1,1,0,0,9,9,1", "crowd.txt": "1,-1,0,0,9,9\n" * 2001,
        "apart.txt": "1,-1,0,0,9,9\n4000000,-1,0,0,9,9", "vast.txt": "1e30,-1,0,0,9,9",
        "coded.csv": "subject,behavior,start,stop\n1,standing,1,9",
        "bouts.csv": "behavior,start,end\na,0,4\nb,4,8",
        "zones.yaml": "zones:" + "".join(f"\n  z{n}: [[0, 0], [9, 9]]" for n in range(51)),
        "rules.yaml": "rules:" + "\n  - behavior: a" * 101,
        "big.yaml": "#" * 1_000_001, "deep.yaml": "[" * 500,
        "late.yaml": "swaps: [{animals: [1, 2], from: 99}]", "stranger.yaml": "names: {9: Ada}",
        "study.yaml": study % "fps: 1", "fps.yaml": study % "fps: 0", "pen.yaml": study % "pen: zones.yaml",
        "model.yaml": study % "model: runs/train/gone.pt", "timezone.yaml": study % "timezone: Mars",
        "labelled/a.txt": "0 .5 .5 .2 .2", "labelled/classes.txt": "pig",
        "classes/a.txt": "0 .5 .5 .2 .2", "classes/classes.txt": "".join(f"c{n}\n" for n in range(1001)),
    }  # fmt: skip
    still = (pen_run.folder / "frame.jpg").read_bytes()
    files |= {f"{name}/a.jpg": still for name in ("pictures", "locked/pictures", "labelled", "classes")}
    files |= {"pen.mp4": pen_video.read_bytes(), "best.pt": WEIGHTS.read_bytes()}
    for name, content in (files | {"cut.pt": files["best.pt"][:9999]}).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    layers = {"nc": 2, "backbone": [[-1, 1, "Conv", [8, 3, 2]]], "head": [[-1, 1, "Classify", ["nc"]]]}
    classifier = {"model": ClassificationModel(layers, verbose=False), "train_args": {"task": "classify"}}
    torch.save(classifier, folder / "classifier.pt")
    torch.save({"state_dict": {"weight": torch.ones(1)}}, folder / "other.pth")
    for name in ("run", "locked/run"):
        shutil.copytree(pen_run.folder, folder / name)
    (folder / "locked/empty").mkdir()
    locked = [folder / "locked", *(folder / "locked").iterdir()]
    for path in locked:
        path.chmod(0o555)
    yield folder
    for path in locked:
        path.chmod(0o755)


@contextmanager
def bound_by_permissions():
    """Root writes anywhere, unless it puts aside CAP_DAC_OVERRIDE."""
    libc, header, sets = ctypes.CDLL(None), (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
    assert libc.capget(header, sets) == 0
    assert libc.capset(header, (ctypes.c_uint32 * 6)(sets[0] & ~2, *sets[1:])) == 0
    try:
        yield
    finally:
        libc.capset(header, sets)


def files_in(folder):
    paths = (path for path in folder.rglob("[!.]*") if "unfinished" not in path.parts)
    return {path: path.is_file() and path.stat().st_mtime_ns for path in paths}


@pytest.mark.parametrize(("command", "change", "cause"), list(cases()), ids=lambda text: text[:40])
def test_bad_input_is_refused(folder, monkeypatch, capsys, command, change, cause):
    if "locked" in change and sys.platform != "linux":
        pytest.skip("Folders are locked as Linux does it.")
    words = shlex.split(change)
    replaced = dict(word.split(">") for word in words if ">" in word)
    arguments = [replaced.get(word, word) for word in GOOD[command].split()]
    monkeypatch.setattr(sys, "argv", ["lb", *arguments, *(word for word in words if ">" not in word)])
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)  # Typer sets its own.
    monkeypatch.chdir(folder)
    before = files_in(folder)
    with pytest.raises(SystemExit) as ended, bound_by_permissions() if "locked" in change else nullcontext():
        main()
    out, progress = capsys.readouterr()
    message = progress.splitlines()[-1] if ended.value.code == 2 else str(ended.value.code)  # 2 is Typer's.
    assert message.startswith("Error: ") and cause in message.replace("_", "-") and message.count("\n") < 2
    assert not out and files_in(folder) == before
    assert all(line.startswith("Reading") for line in progress.splitlines() if line.endswith("%"))
