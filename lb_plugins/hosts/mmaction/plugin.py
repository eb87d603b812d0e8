"""Registers the parts that all our recognizer configs share."""

from lb_plugins.plugins import RecognizerPart, hookimpl

HERE, SHARED = "lb_plugins.hosts.mmaction", "lb_plugins.recognition"


@hookimpl
def lb_recognizer_parts() -> dict[str, RecognizerPart]:
    return {
        "TimmBackbone": RecognizerPart(f"{SHARED}.imagenet:TimmBackbone"),
        "ConsensusHead": RecognizerPart(f"{SHARED}.heads:ConsensusHead"),
        "GRUHead": RecognizerPart(f"{SHARED}.heads:GRUHead"),
        "ClipRecognizer": RecognizerPart(f"{HERE}.model:ClipRecognizer"),
        "ClipDataset": RecognizerPart(f"{HERE}.data:ClipDataset", "DATASETS"),
        "ReadClip": RecognizerPart(f"{HERE}.data:ReadClip", "TRANSFORMS"),
        "ClipMetric": RecognizerPart(f"{HERE}.evaluation:ClipMetric", "METRICS"),
        "ClipHook": RecognizerPart(f"{HERE}.model:ClipHook", "HOOKS"),
    }
