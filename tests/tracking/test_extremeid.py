import numpy as np
import pytest
import torch

from lb_plugins.boxes import Detections
from lb_plugins.tracking.extremeid import kalman
from lb_plugins.tracking.extremeid.reid import ResNet18ReID
from lb_plugins.tracking.extremeid.tracker import ExtremeId


def follow(frames, looks=None, **options):
    """Each frame lists its boxes' left edges. Returns each frame's identities by left edge."""
    tracker, result = ExtremeId(**options), []
    for index, lefts in enumerate(frames):
        found = Detections.from_rows([[left, 0, left + 100, 100, 0.9, index % 2] for left in lefts])
        vectors = looks and np.eye(4)[looks[index]]
        animals, rows, _ = tracker.update(index, found, looks and vectors.__getitem__)
        result.append({lefts[row]: animal for row, animal in zip(rows, animals, strict=True)})
    return result


def test_a_third_animal_gets_id_3_on_its_third_frame():
    assert [frame.get(600) for frame in follow([[0, 300]] * 9 + [[0, 300, 600]] * 3)[9:]] == [None, None, 3]


def test_a_false_detection_of_one_frame_gets_no_id():
    frames = follow([[0, 300]] * 9 + [[0, 300, 600]] + [[0, 300]] * 3)
    assert frames[2:] == [{0: 1, 300: 2}] * 11


@pytest.mark.parametrize(("extreme_id", "wanted"), [(True, 1), (False, 3)])
def test_an_animal_that_returns_after_deletion_takes_the_freed_id(extreme_id, wanted):
    frames = [[0, 300]] * 5 + [[300]] * 31 + [[300, 900]] * 3
    assert follow(frames, extreme_id=extreme_id)[-1] == {300: 2, 900: wanted}


def test_an_unrecognized_animal_stays_hidden_while_its_old_track_lives():
    frames = follow([[0, 300]] * 5 + [[300, 900]] * 31)
    assert [frame.get(900) for frame in frames[-2:]] == [None, 1]


@pytest.mark.parametrize(("secondary_iou", "wanted"), [(True, {40: 1}), (False, {})])
def test_secondary_iou_finds_an_old_track_that_looks_different(secondary_iou, wanted):
    frames, looks = [[0]] * 5 + [[]] * 5 + [[40]], [[0]] * 5 + [[]] * 5 + [[1]]
    assert follow(frames, looks, secondary_iou=secondary_iou)[-1] == wanted


def test_the_cascade_goes_by_appearance():
    frames, looks = [[0, 10]] * 5 + [[0, 10]], [[0, 1]] * 5 + [[1, 0]]
    assert follow(frames, looks)[-1] == {0: 2, 10: 1}


def test_the_filter_equals_the_matrix_form():
    z = np.array([[10.0, 20, 0.8, 100], [14, 21, 0.9, 104]])
    step, observe = np.eye(8) + np.eye(8, k=4), np.eye(4, 8)
    x, P = np.r_[z[0], np.zeros(4)], np.diag([10, 10, 0.01, 10, 6.25, 6.25, 1e-5, 6.25]) ** 2
    x, P = step @ x, step @ P @ step.T + np.diag([5, 5, 0.01, 5, 0.625, 0.625, 1e-5, 0.625]) ** 2
    S = observe @ P @ observe.T + np.diag([5, 5, 0.1, 5]) ** 2
    gain, error = P @ observe.T @ np.linalg.inv(S), z[1] - observe @ x
    predicted = kalman.predict(kalman.start(z[:1]))
    assert kalman.squared_mahalanobis(predicted, z[1:]).item() == pytest.approx(
        error @ np.linalg.inv(S) @ error
    )
    state, P = kalman.correct(predicted, z[1:])[0], P - gain @ S @ gain.T
    assert np.allclose(
        state, np.r_[x + gain @ error, P.diagonal()[:4], P.diagonal(4), P.diagonal()[4:]].reshape(5, 4)
    )


def test_the_reid_network_is_the_papers():
    network = ResNet18ReID(num_classes=5, pretrained=False).eval()
    images = torch.rand(2, 3, 256, 256)
    assert sum(p.numel() for p in network.parameters()) - network.classifier.weight.numel() == 11_308_096
    assert network.backbone.forward_features(images).shape == (2, 512, 16, 16)
    assert network(images).shape == (2, 256)
    assert torch.allclose(network(images).norm(dim=1), torch.ones(2))
