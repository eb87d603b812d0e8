import zipfile

import numpy as np

from lb_plugins.demo import WEIGHTS
from lb_plugins.demo.camera import Camera
from lb_plugins.demo.pen import simulate

NO_SOCKETS = """
import os, sys
def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"):
        print(event, arguments, flush=True)
        os._exit(1)
sys.addaudithook(refuse)
from lb_plugins.cli.main import main
main()
"""


def test_budgets_are_within_three_points_of_the_truth_with_no_network(command, tmp_path):
    (tmp_path / "lb-demo").mkdir()
    output = command("python", "-c", NO_SOCKETS, "demo", YOLO_OFFLINE="false").stdout
    errors = [float(line.split()[-1]) for line in output.splitlines() if "%" in line]
    assert "Simulated" in output
    assert len(errors) == 18 and max(map(abs, errors)) <= 3
    assert (tmp_path / "lb-demo-2" / "report.html").is_file()


def test_the_simulated_animals_do_everything_and_hide_each_other():
    pen = simulate(0, 120)
    camera = Camera(pen)
    assert set(pen.behavior.ravel()) == {0, 1, 2}
    assert min(camera.visibility(index).min() for index in range(0, 600, 3)) < 0.5
    assert np.array_equal(pen.position, simulate(0, 120).position)


def test_the_shipped_checkpoint_names_no_folder():
    with zipfile.ZipFile(WEIGHTS) as archive:
        (pickled,) = [archive.read(name) for name in archive.namelist() if name.endswith("data.pkl")]
    assert b"maca_net.yaml" in pickled and b"/tmp" not in pickled and b"/maca_net.yaml" not in pickled
