"""A `ClipNetwork` as an MMAction2 model, and the hook that keeps a run's data in step with it."""

import statistics
from collections import Counter
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from mmengine import ConfigDict
from mmengine.hooks import Hook
from mmengine.model import BaseModel, is_model_wrapper
from torch import Tensor

from lb_plugins.errors import InputError
from lb_plugins.formats.clip_lists import CLASSES, read_classes, read_subject
from lb_plugins.hosts.mmaction.data import ClipDataset, sampling_of
from lb_plugins.hosts.mmaction.settings import override
from lb_plugins.recognition.checkpoint import SPEC_KEY
from lb_plugins.recognition.network import ClipNetwork, ClipSpec
from lb_plugins.video.reader import Video

MEASURED_CLIPS = 100


class ClipRecognizer(BaseModel):
    """Its weights carry their `ClipSpec`. Loading them makes it that network, whatever the config said.

    With `balance`, each class weighs the same in the loss, however few clips it has.
    """

    def __init__(
        self,
        backbone: dict[str, Any],
        cls_head: dict[str, Any],
        data_root: str,
        frame_size: int,
        clip_length: int,
        clip_seconds: float | None,
        balance: bool = False,
        data_preprocessor: dict[str, Any] | None = None,
    ) -> None:
        super().__init__(data_preprocessor or {"type": "ActionDataPreprocessor"})
        backbone, head = ConfigDict(backbone).to_dict(), ConfigDict(cls_head).to_dict()
        folder = Path(data_root)
        unnamed = [f"class {number}" for number in range(head.pop("num_classes", 2))]
        classes = read_classes(folder) if (folder / CLASSES).exists() else unnamed
        pretrained = backbone.pop("pretrained", None)
        self.network = ClipNetwork(
            ClipSpec(classes, frame_size, clip_length, clip_seconds, None, backbone, head)
        )
        if pretrained and not hasattr(self.network.backbone, "init_weights"):
            raise InputError(
                f"{backbone['type']} takes no pretrained weights. To start from a checkpoint, set load_from."
            )
        self.network.backbone.pretrained = pretrained
        self.balance, self.in_training = balance, False
        self.class_weights = torch.ones(len(classes))
        self._cfg: Any = None

    def start_training(self, dataset: ClipDataset) -> None:
        """Note what the training clips are like."""
        clips, spec = dataset.clips, self.network.spec
        lengths = (Video(path).length_s for path, _ in clips[:: len(clips) // MEASURED_CLIPS + 1])
        typical_s = round(statistics.median_low(lengths), 3)
        if spec.clip_seconds and spec.clip_seconds > 1.05 * typical_s:
            raise InputError(
                f"clip_seconds is {spec.clip_seconds}, but the training clips last {typical_s} s."
            )
        seconds = spec.clip_seconds or typical_s
        self.network.spec = replace(spec, clip_seconds=seconds, subject=read_subject(dataset.folder))
        dataset.follow(self.network.spec)
        if self.balance:
            counts = Counter(name for _, name in clips)
            self.class_weights = (
                len(clips) / len(counts) / torch.tensor([counts[name] or 1 for name in spec.classes])
            )
        self.in_training = True

    def init_weights(self) -> None:
        getattr(self.network.backbone, "init_weights", lambda: None)()

    def forward(self, inputs: Tensor, data_samples: Any = None, mode: str = "tensor") -> Any:
        logits = self.network(inputs).float()
        if mode == "loss":
            truth = torch.cat([sample.gt_label for sample in data_samples])
            losses = F.cross_entropy(logits, truth, self.class_weights.to(logits.device), reduction="none")
            return {"loss_cls": losses.mean(), "top1_acc": (logits.argmax(1) == truth).float().mean()}
        if mode == "predict":
            for sample, scores in zip(data_samples, logits.softmax(1), strict=True):
                sample.set_pred_score(scores).set_pred_label(scores.argmax(0, keepdim=True))
            return data_samples
        return logits

    def get_extra_state(self) -> dict[str, Any]:
        return asdict(self.network.spec)

    def set_extra_state(self, state: dict[str, Any]) -> None:
        if not self.in_training and ClipSpec(**state) != self.network.spec:
            self.network = ClipNetwork(ClipSpec(**state)).to(self.network.mean.device).train(self.training)
            self.cfg = self._cfg

    @property
    def cfg(self) -> Any:
        """MMAction2's inference functions put the config here, and read its pipelines from here."""
        return self._cfg

    @cfg.setter
    def cfg(self, config: Any) -> None:
        self._cfg = config
        if config:
            override(config, sampling_of(self.network.spec))


class ClipHook(Hook):
    """Has the datasets follow the network, and refuses to resume one that was set up otherwise."""

    def before_run(self, runner: Any) -> None:
        if runner._train_loop is not None and not isinstance(runner._train_loop, dict):  # It has been built.
            _model(runner).start_training(runner.train_dataloader.dataset)
            # MMEngine's would give the workers the same seeds in every epoch. Torch draws new ones.
            runner.train_dataloader.worker_init_fn = None

    def after_load_checkpoint(self, runner: Any, checkpoint: dict[str, Any]) -> None:
        saved, own = checkpoint.get("state_dict", checkpoint).get(SPEC_KEY), _model(runner)
        if not saved and not own.in_training:
            raise InputError("This checkpoint was not trained with one of lb-plugins' configs.")
        if saved and own.in_training and runner._resume:
            for name, value in own.get_extra_state().items():
                if saved[name] != value:
                    raise InputError(
                        f"Cannot resume: the checkpoint has {name}={saved[name]}, and this run {value}. "
                        "Give the options and data of the first run."
                    )

    def before_val(self, runner: Any) -> None:
        _follow(runner, runner.val_loop, Path(runner.work_dir, "val_metrics"))

    def before_test(self, runner: Any) -> None:
        _follow(runner, runner.test_loop, Path(runner.work_dir, "test_metrics"))


def _model(runner: Any) -> ClipRecognizer:
    return runner.model.module if is_model_wrapper(runner.model) else runner.model


def _follow(runner: Any, loop: Any, folder: Path) -> None:
    loop.dataloader.dataset.follow(_model(runner).network.spec)
    loop.evaluator.dataset_meta = loop.dataloader.dataset.metainfo
    for metric in loop.evaluator.metrics:
        metric.folder = folder
