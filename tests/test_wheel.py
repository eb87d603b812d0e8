import zipfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

from lb_plugins.plugins.registry import installed

CODE = """
import lb_plugins
from boxmot import create_tracker
from boxmot.trackers import TrackerSpec
from ultralytics import YOLO
from lb_plugins.demo.run import run_demo, WEIGHTS
from lb_plugins.plugins.registry import installed

YOLO("maca_net.yaml"), YOLO(WEIGHTS), create_tracker(TrackerSpec("extremeid"))
print(lb_plugins.__file__, *(offer.spec for offer in installed().offers["model file"].values()), sep="\\n")
"""


def test_the_wheel_works_without_the_checkout(command, tmp_path):
    (wheel,) = WheelBuilder(str(Path(__file__).parents[1])).build(
        directory=str(tmp_path), versions=["standard"]
    )
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "site")
    assert (tmp_path / "site" / "lb_plugins.pth").is_file()
    assert (tmp_path / "site" / "lb_plugins" / "mm_configs" / "_base_" / "clips.py").is_file()
    paths = command("python", "-c", CODE, PYTHONPATH=tmp_path / "site").stdout.splitlines()
    wanted = 1 + len(installed().offers["model file"])
    assert sum(Path(path).is_relative_to(tmp_path / "site") for path in paths) == wanted
