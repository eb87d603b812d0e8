import pytest
import torch
from ultralytics import YOLO
from ultralytics.cfg import get_cfg
from ultralytics.models.yolo.detect import DetectionTrainer
from ultralytics.utils.checks import check_yaml

from lb_plugins import InputError
from lb_plugins.demo.train import write_dataset

OURS = "yolo11n_scsa_wfu_wt.yaml"
TINY = "backbone: [[-1, 1, Conv, [8, 3, 2]], [-1, 1, Conv, [8, 3, 2]]]\nhead: [[[1], 1, Detect, [nc]]]\nnc: 1"
OLD, NORM, NEW = "model.6.cv1.conv.weight", "model.6.cv1.bn.running_mean", "model.6.m.0.m.0.cv1.filter.weight"


@pytest.fixture(scope="module")
def quick(tmp_path_factory):
    folder = tmp_path_factory.mktemp("transfer")
    data = write_dataset(folder / "data", {"train": range(1), "val": range(1, 2)})
    return {"data": data, "project": folder, "imgsz": 64, "batch": 5, "nbs": 5, "plots": False, "val": False}


@pytest.fixture(scope="module")
def stock(quick):
    model = YOLO("yolo11n.yaml")
    model.train(epochs=1, **quick)
    return model.trainer.last


def train(model, stop_at=None, **options):
    """Returns the weights before training, then after each epoch."""
    states = []

    def note(trainer):
        states.append({name: value.clone() for name, value in trainer.model.state_dict().items()})

    def stop(trainer):
        if trainer.epoch == stop_at:
            raise KeyboardInterrupt

    model.add_callback("on_train_start", note)
    model.add_callback("on_train_epoch_end", note)
    model.add_callback("on_train_epoch_start", stop)
    try:
        model.train(**options)
    except KeyboardInterrupt:
        assert stop_at
    return states


def set_up(quick, **options):
    """A trainer at the start of its first epoch."""
    trainer = DetectionTrainer(
        overrides=quick | options | {"data": str(quick["data"]), "project": str(quick["project"])}
    )
    trainer._setup_train()
    trainer.epoch = trainer.start_epoch
    trainer.run_callbacks("on_train_epoch_start")
    return trainer


def moved(states, name):
    return [not torch.equal(states[i][name], states[i + 1][name]) for i in range(len(states) - 1)]


def test_two_stages_from_a_stock_checkpoint_with_a_resume_between(stock, quick):
    model = YOLO(OURS)
    options = {"cfg": "yolo11n_scsa_wfu_wt_recipe.yaml", "epochs": 3, "freeze_epochs": 2, "warmup_epochs": 0}
    states = train(model, stop_at=1, pretrained=str(stock), **options, **quick)
    source = YOLO(stock).model.state_dict()
    matching = [
        name for name, value in source.items() if states[0].get(name, torch.empty(0)).shape == value.shape
    ]
    assert all(torch.equal(states[0][name], source[name]) for name in matching)
    assert {int(name.split(".")[1]) for name in matching} == {*range(11), 13, 16, 17, 19, 20, 22, 23}
    assert [moved(states, name) for name in (OLD, NORM, NEW)] == [[False], [False], [True]]

    resumed = YOLO(model.trainer.last)
    states = train(resumed, resume=True)
    assert [moved(states, name) for name in (OLD, NORM, NEW)] == [[False, True], [False, True], [True, True]]
    rates = {p: group["lr"] for group in resumed.trainer.optimizer.param_groups for p in group["params"]}
    old, new = (rates[resumed.trainer.model.get_parameter(name)] for name in (OLD, NEW))
    assert old == pytest.approx(new / 10)


def test_a_plain_freeze_spares_new_layers_until_they_have_been_trained(stock, quick, tmp_path):
    YOLO(OURS).load(stock).save(tmp_path / "start.pt")  # DDP workers get their model by pickle too.
    model = YOLO(tmp_path / "start.pt")
    states = train(model, freeze=10, epochs=1, **quick)
    assert [moved(states, name) for name in (OLD, NORM, NEW)] == [[False], [False], [True]]
    assert moved(train(YOLO(model.trainer.last), freeze=10, epochs=1, **quick), NEW) == [False]
    assert moved(train(YOLO(OURS), freeze=10, epochs=1, **quick), OLD) == [True]


def test_a_stock_model_is_frozen_as_the_host_does_it(quick):
    model = YOLO("yolo11n.yaml")
    assert moved(train(model, freeze=10, epochs=1, **quick), OLD) == [False]
    assert "freeze_epochs" not in vars(model.trainer.args) and not hasattr(model.model, "held_parameters")


def test_the_stock_command_takes_a_recipe_by_name(command, stock, quick):
    options = [f"{name}={value}" for name, value in quick.items()]
    result = command(
        "yolo", "train", "cfg=yolo11n_scsa_wfu_wt_recipe.yaml", f"pretrained={stock}", "epochs=1", *options
    )
    assert "pretrained tensors for 5 epochs" in result.stdout and "scsa_wfu_wt summary" in result.stdout


@pytest.mark.parametrize("name", ["maca_net", "yolo11n_scsa_wfu_wt", "yolov8n_bif_dsc"])
def test_each_recipe_is_valid_and_names_its_model(name):
    assert get_cfg(overrides=check_yaml(f"{name}_recipe.yaml")).model == f"{name}.yaml"


def test_the_snake_model_takes_every_weight_of_yolov8n():
    source, ours = YOLO("yolov8n.yaml").model, YOLO("yolov8n_bif_dsc.yaml").model
    ours.load(source)
    loaded = ours.state_dict()
    body = {name: value for name, value in source.state_dict().items() if "model.22.cv3" not in name}
    assert all(torch.equal(loaded[name], value) for name, value in body.items())


def test_a_nonsense_stage_is_refused(quick):
    with pytest.raises(InputError, match="freeze_epochs must be"):
        YOLO(OURS).train(freeze=10, freeze_epochs=-1, **quick)
    with pytest.raises(InputError, match="need the layers"):
        YOLO(OURS).train(freeze_epochs=1, **quick)


def test_a_resume_may_change_which_rows_are_held(quick, tmp_path):
    (tmp_path / "tiny.yaml").write_text(TINY)
    trainer = set_up(quick, model=str(tmp_path / "tiny.yaml"), freeze=1, freeze_epochs=5)
    trainer.save_model()
    resumed = set_up(quick, model=str(trainer.last), resume=str(trainer.last), freeze=[1])
    assert [resumed.model.model[row].conv.weight.requires_grad for row in (0, 1)] == [True, False]


def test_thawed_biases_keep_below_their_share_during_the_warm_up(quick, tmp_path):
    (tmp_path / "tiny.yaml").write_text(TINY)
    options = {"freeze": 1, "freeze_epochs": 0, "thawed_lr_factor": 0.1, "optimizer": "SGD", "epochs": 4}
    model, rates = YOLO(tmp_path / "tiny.yaml"), []

    def note(trainer):
        by_parameter = {p: group["lr"] for group in trainer.optimizer.param_groups for p in group["params"]}
        rates.extend(by_parameter[trainer.model.model[row].bn.bias] for row in (0, 1))
        raise KeyboardInterrupt

    model.add_callback("on_train_batch_end", note)
    with pytest.raises(KeyboardInterrupt):
        model.train(**options, **quick)
    assert rates[0] <= rates[1] / 10
