import pytest

FIXES = """pad_products pad_channels use_channels_last fold_batches convolve_as_linear
fuse_attention drop_idle_masks product_in_fp32 use_autocast hold"""


@pytest.mark.parametrize("fix", FIXES.split())
def test_a_fix_changes_the_form_and_not_the_results(dry_runs, fix):
    dry_runs.call("h100", f"numerics.{fix}")


def test_other_uses_of_a_function_still_work(dry_runs):
    dry_runs.call("h100", "numerics.other_uses_of_a_function_still_work")


def test_a_fix_that_matched_nothing_says_so(dry_runs):
    dry_runs.call("h100", "numerics.a_fix_that_matched_nothing_says_so")


@pytest.mark.full
@pytest.mark.parametrize(
    "check", ["compiled_code_is_padded_and_not_compiled_again", "symbolic_sizes_are_padded_alike"]
)
def test_under_torch_compile(dry_runs, check):
    dry_runs.call("h100", f"numerics.{check}")
