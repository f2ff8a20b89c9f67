"""MegEngine models in the cases that its results cannot judge: errors, chance, newer operators."""

from pathlib import Path

import numpy as np
import pytest
import relite

FIXTURES = Path(__file__).parent / "mge"


@pytest.fixture(params=[True, False], ids=["reference", "optimized"])
def load(request):
    return lambda stem: relite.Model(FIXTURES / f"{stem}.mge", threads=1, reference=request.param)


def test_one_message_names_every_refused_operator(load):
    with pytest.raises(relite.Error) as caught:
        load("refused.vendors_v2")
    assert caught.value.code == "unsupported"
    assert str(caught.value).endswith(
        '"CheckNonFinite" x1 (only for training); '
        '"CustomOpNode" x1 (needs its author\'s code); '
        '"ExternCOprRunner" x1 (needs a vendor\'s runtime or hardware); '
        '"TensorRTRuntimeOpr" x1 (needs a vendor\'s runtime or hardware)'
    )


@pytest.mark.parametrize("index", [5, -6, 2**31 - 1, -(2**31)])
@pytest.mark.parametrize(
    ("stem", "name"),
    [
        ("selections.traced_v2", "at"),
        ("selections.traced_v2", "grid"),
        ("selections.traced_v2", "rows"),
        ("assignments.traced_v2", "at"),
        ("assignments.traced_v2", "rows"),
        ("shapes.traced_v2", "at"),
    ],
)
def test_an_index_out_of_range_is_an_error(load, recorded, assert_close, stem, name, index):
    model = load(stem)
    inputs, expected, _ = recorded(stem)[0]
    with pytest.raises(relite.Error, match=f"index {index} is out of range"):
        model.run({**inputs, name: np.full_like(inputs[name], index)})
    for output, actual in model.run(inputs).items():
        assert_close(actual, expected[output], output)


def test_a_failed_assertion_is_an_error(load, recorded):
    inputs = recorded("others.assembled")[0].inputs
    for error in (0.06, np.nan):
        with pytest.raises(relite.Error, match="asserts to be equal"):
            load("others.assembled_v2").run({**inputs, "error": np.float32([error])})


def test_each_context_has_its_own_state(load, recorded, assert_close):
    model, runs = load("state.assembled_v2"), recorded("state.assembled")
    for _ in range(2):
        for inputs, expected, _ in runs:
            for name, actual in model.run(inputs).items():
                assert_close(actual, expected[name], name)
        # As a run on another thread would, this keeps the used context from the next runs.
        model._contexts.take(None)


def test_a_branch_that_is_not_taken(load, assert_close):
    model, x = load("unrecorded.branches_v2"), np.float32([[1, 2, 3]])
    assert_close(model.run({"x": x, "k": np.int32([0])})["sine"], np.sin(x))
    outputs = model.run({"x": x, "k": np.int32([1])})
    assert outputs["sine"].size == 0
    assert_close(outputs["merged"], np.exp(x))
    with pytest.raises(relite.Error, match="exactly one"):
        model.run({"x": x, "k": np.int32([2])})


def assert_mean(draws, mean, variance):
    """Within six deviations, since a model's random operators take no seed."""
    assert abs(draws.mean() - mean) < 6 * np.sqrt(variance / draws.size)


@pytest.mark.parametrize("container", ["v1", "v2"])
def test_random_operators(load, container):
    model, x = load(f"unrecorded.draws_{container}"), np.full(4000, 3, np.float32)
    y = model.run({"x": x})
    assert_mean(y["uniform"], 1 / 2, 1 / 12)
    assert_mean(y["gaussian"], 2, 9)
    assert_mean((y["gaussian"] - 2) ** 2, 9, 2 * 81)
    assert_mean(y["gamma"], 3 * 4, 3 * 16)
    assert_mean(y["beta"], 3 / 7, 12 / 49 / 8)
    assert_mean(y["poisson"], 3, 3)
    assert_mean(y["dropout"], 3, 3)
    assert set(y["dropout"]) == {0, 4}
    assert y["permutation"].dtype == y["order"].dtype == np.int32
    assert sorted(y["permutation"]) == sorted(y["order"]) == list(range(x.size))

    x = np.arange(1, 4001, dtype=np.float32)
    again = model.run({"x": x})
    np.testing.assert_array_equal(again["shuffled"], x[again["order"]])
    assert all((again[name] != y[name]).any() for name in ("uniform", "permutation", "order"))


def test_operators_newer_than_the_judge(load, assert_close):
    x = np.tile(np.float32([0.125, 0.625, 0.25]), (2000, 1))
    mask = np.random.default_rng(0).random(x.shape) < 0.3
    y = load("unrecorded.newer_v2").run({"x": x, "mask": mask})
    assert_close(y["non_zero"], np.int32(np.nonzero(mask)))
    assert_close(y["where"], np.where(mask, x, -x))
    assert_mean(y["exponential"] * x, 1, 1)
    assert (y["replacing"].shape, y["distinct"].shape) == ((2000, 4), (2000, 2))
    assert (y["distinct"][:, 0] != y["distinct"][:, 1]).all()
    for draws in (y["replacing"], y["distinct"][:, 0]):
        assert draws.dtype == np.int32
        assert_mean(draws == 1, 0.625, 0.625 * 0.375)


def attention_inputs(queries, keys):
    rng = np.random.default_rng(0)
    return {
        "x": rng.standard_normal((20, queries, 8), np.float32),
        "memory": rng.standard_normal((20, keys, 6), np.float32),
        "mask": np.triu(np.full((queries, keys), -np.inf, np.float32), 1),
    }


@pytest.mark.parametrize("steps", [(5, 4), (3, 7), (1, 1)])
def test_causal_attention_without_a_mask(load, assert_close, steps):
    y = load("unrecorded.attention_v2").run(attention_inputs(*steps))
    assert_close(y["causal"], y["masked"])


def test_attention_drops_only_in_training(load, assert_close):
    y = load("unrecorded.attention_v2").run(attention_inputs(9, 7))
    for name, kept in (("y", 0.5), ("weights", 0.25)):
        dropped = y[f"dropped_{name}"]
        assert y[name].all()
        assert_mean(dropped != 0, kept, kept * (1 - kept))
        assert_close(dropped, np.where(dropped != 0, y[name] / kept, 0))


def test_cross_product(load, assert_close):
    model, rng = load("unrecorded.cross_v2"), np.random.default_rng(0)
    a, b = rng.random((3, 5, 2), np.float32), rng.random((5, 2, 3), np.float32)
    assert_close(model.run({"a": a, "b": b})["y"], np.cross(a, b, 0, -1, 1))
    with pytest.raises(relite.Error, match="vectors of 3 elements"):
        model.run({"a": np.concatenate([a, a]), "b": b})


def test_sliding_windows_of_old_releases(load, assert_close):
    x = np.random.default_rng(0).random((1, 2, 5, 4), np.float32)
    expected = np.lib.stride_tricks.sliding_window_view(x, (1, 2), (2, 3))
    assert_close(load("unrecorded.old_windows_v2").run({"x": x})["y"], expected)
    with pytest.raises(relite.Error, match="may have meant as a dilation"):
        load("refused.windows_v2")


def test_a_locally_connected_layer_takes_one_image_size(load):
    with pytest.raises(relite.Error, match="has no weights for an output"):
        load("local.assembled_v2").run({"x": np.zeros((1, 2, 11, 7), np.float32)})
