import pytest

GOOD = """
@hookimpl
def lb_recognizer_parts(): return {"MyHead": RecognizerPart("nowhere:Head")}
@hookimpl
def lb_reid_backbones(): return {"my_reid": ReidBackbone("nowhere:build")}
@hookimpl
def lb_trackers(): return {"mine": "nowhere:Tracker"}
"""


def test_lists_plugins_without_importing_anything_heavy(command, add_plugin):
    result = command("lb", "plugins", PYTHONPATH=add_plugin("good", GOOD), PYTHONPROFILEIMPORTTIME=1)
    for name in (
        "MGLE",
        "maca_net.yaml",
        "herdsort",
        "PBATn",
        "st_mamba_config.py",
        "MyHead",
        "my_reid",
        "mine",
    ):
        assert name in result.stdout
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "pluggy" in imported
    assert not imported & {"torch", "ultralytics", "numpy", "numba"}


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import not_installed", "not_installed"),
        ("raise SystemExit('bye')", "bye"),
        ("@hookimpl\ndef lb_layers(): return 1 / 0", "ZeroDivisionError"),
        ("@hookimpl\ndef lb_layers(): return ['MGLE']", "must return a dict"),
        ("@hookimpl\ndef lb_layer(): return {}", "lb_layer"),
        ("import pathlib\n@hookimpl\ndef lb_model_files(): return {'a.yaml': pathlib.Path('gone')}", "gone"),
        ("@hookimpl\ndef lb_layers(): return {'MGLE': Layer('a:B')}", "'MGLE' stays that of maca_net"),
    ],
)
def test_a_bad_plugin_gives_one_message_and_spares_the_rest(command, add_plugin, source, cause):
    add_plugin("a_bad", source)
    result = command("lb", "plugins", PYTHONPATH=add_plugin("good", GOOD))
    (message,) = result.stderr.splitlines()
    assert "a_bad" in message and cause in message
    assert "a_bad" not in result.stdout
    assert "MGLE" in result.stdout and "MyHead" in result.stdout


def test_a_target_that_does_not_import_names_its_plugin(command, add_plugin, pen_video):
    arguments = "analyze", pen_video, "--model", "best.pt", "--tracker", "mine"
    (message,) = command("lb", *arguments, ok=False, PYTHONPATH=add_plugin("good", GOOD)).stderr.splitlines()
    assert "good" in message and "nowhere" in message
