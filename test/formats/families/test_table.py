"""Every family of megdnn 1.8.2 has an operator, and the checks that its row claims.

That each operator has an algorithm is checked where docs/operators.md is generated.
"""

import functools
import re
from pathlib import Path

import pytest
import relite

FOLDER = Path(__file__).parent
FIXTURES = FOLDER.parent / "mge"

NAMES = """
    adaptive_pooling add_update argmxx argsort batch_conv_bias batch_normalization
    batched_matrix_mul check_non_finite checksum concat cond_take conv_bias convolution
    convolution3d convpooling correlation cumsum cvt_color dct deformable_conv
    deformable_ps_roi_pooling diag dot dropout elemwise elemwise_multi_type eye fake_quant fill flip
    gaussian_blur group_local images2neibs indexing_multi_axis_vec indexing_one_hot layer_norm
    linspace local local_share lrn lsq lstm lstm_cell mask_conv matrix_inverse matrix_mul
    max_tensor_diff mesh_indexing padding param_pack pooling powc reduce relayout relayout_format
    remap repeat resize rng rnn rnn_cell roi_align roi_copy roi_pooling rotate separable_conv
    separable_filter sleep sliding_window_transpose softmax split svd tensor_remap tile topk tqt
    transpose type_cvt warp_affine warp_perspective
"""
FAMILIES = NAMES.split()


@functools.cache
def stored_operators(stem):
    folder = FIXTURES / "untraceable" / f"{stem}_v2"
    path = folder / "model.mge" if folder.is_dir() else FIXTURES / f"{stem}_v2.mge"
    return relite.inspect(path)["operators"]


def test_the_table_lists_each_family_once(rows):
    assert len(FAMILIES) == 80
    assert sorted(row.family for row in rows) == FAMILIES


@pytest.mark.parametrize("family", FAMILIES)
def test_row_holds(family, rows):
    matching = [row for row in rows if row.family == family]
    assert matching, "the family has no row"
    row = matching[0]
    assert set(row.operators) <= set(relite.ops.names())
    source = (FOLDER / f"test_{row.group}.py").read_text()
    tests = re.findall(r"^def test_(\w+)\(", source, re.MULTILINE)
    assert family in tests
    for check in row.checks:
        if check.startswith("MegEngine "):
            stem, operator = check.removeprefix("MegEngine ").split(":")
            assert operator in stored_operators(stem)
        elif check == "Adjoint":
            assert f"{family}_adjoint" in tests
        else:
            assert check in ("NumPy", "Statistics")
    assert row.checks != ["Adjoint"], "the identity says nothing about the forward operator"
