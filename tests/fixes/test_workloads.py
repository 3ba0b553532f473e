"""The shared workloads whose right answer is a matter of advice."""

import pytest
from fixes.dry_runs import actionable


@pytest.fixture
def findings(dry_runs, shared):
    def of(gpu, name, *arguments, first=""):
        path = str(shared / "workloads" / f"{name}.py")
        return actionable(dry_runs.report(gpu, "jobs.script", path=path, arguments=arguments, first=first))

    return of


def test_both_widths_of_a_gated_layer_keep_their_ratio(findings):
    found = findings("h100", "swiglu_two_thirds")
    assert len(found) == 2
    for finding in found:
        changes = {change["from"]: change["to"] for change in finding["changes"]}
        assert changes == {2730: 2736, 5460: 5472}


def test_complex_numbers_are_not_sent_to_fp16(findings):
    assert findings("t4", "fixes_by_layer_kind", "complex") == []


@pytest.mark.full
def test_groups_are_not_blamed_for_tf32(findings):
    [finding] = findings("a100", "fixes_by_layer_kind", "grouped")
    assert "torch.backends.cudnn.allow_tf32 = True" in finding["snippet"]["code"]


@pytest.mark.full
def test_a_stem_keeps_its_three_channels(findings):
    [finding] = findings("a100", "fixes_by_layer_kind", "stem")
    assert ("channels_last" in finding["fix"], finding["changes"]) == (True, [])


@pytest.mark.full
def test_conv1d_is_not_sent_to_channels_last(findings):
    assert findings("a100", "fixes_by_layer_kind", "conv1d") == []


@pytest.mark.full
def test_a_library_model_is_padded_in_its_named_layer(findings):
    [finding] = findings("h100", "library_model_layers")
    assert finding["remedy"]["label"] == "pad lm_head"
    assert finding["remedy"]["call"] == "pad_products(32001, functions=LINEAR)"


def test_operands_that_were_widened_keep_their_fp32_result(findings):
    [finding] = findings("h200", "fp32_head_of_bf16_values")
    assert "out_dtype=torch.float32" in finding["snippet"]["code"]


def test_a_size_inside_cdist_is_not_the_users_to_pad(findings):
    assert findings("a100", "cdist_without_matmul", "fixed") == []


@pytest.mark.full
def test_adapters_in_fp32_get_the_switch_of_peft(findings):
    [finding] = findings("h100", "lora_adapters_in_fp32")
    assert "autocast_adapter_dtype=False" in finding["fix"]


CURED = [
    ("a100", "own_linear_class"),
    ("a100", "linear_on_a_transposed_batch"),
    ("h100", "conv3d_patch_embedding"),
    ("h100", "flash2_on_hopper"),
    pytest.param("rtx6000ada", "mask_that_hides_nothing", marks=pytest.mark.full),
    pytest.param("h100", "broadcast_as_gemv", marks=pytest.mark.full),
]


@pytest.mark.parametrize(("gpu", "name"), CURED)
def test_the_snippet_cures_it(findings, gpu, name):
    [finding] = findings(gpu, name)
    assert findings(gpu, name, first=finding["snippet"]["code"]) == []
