"""Padding at the call keeps the checkpoint, and the sizes to change agree with each other."""

import pytest
from fixes.dry_runs import actionable, assert_fixed, findings_of


def padding_for(dry_runs, job, **options):
    findings = findings_of(dry_runs.report("h100", f"padding_checks.{job}", **options), "unaligned_dimension")
    assert {finding["snippet"]["where"] for finding in findings} == {"start"}
    return [finding["snippet"]["code"] for finding in findings]


def test_two_snippets_on_one_layer_keep_the_checkpoint_and_the_results(dry_runs):
    codes = padding_for(dry_runs, "language_model")
    assert len(codes) == 2
    dry_runs.call("h100", "padding_checks.keeps_the_checkpoint_and_the_results", codes=codes)


def changes_of(report):
    """Every finding's, which must give a size one new value."""
    pairs = {(change["from"], change["to"]) for f in report["findings"] for change in f["changes"]}
    assert len(dict(pairs)) == len(pairs), pairs
    return dict(pairs)


def test_a_fused_gate_stays_twice_as_wide(dry_runs):
    before = dry_runs.report("h100", "jobs.gated_blocks")
    changes = changes_of(before)
    assert changes == {2730: 2736, 5460: 5472}
    assert_fixed(
        actionable(before), before, dry_runs.report("h100", "jobs.gated_blocks", hidden=changes[2730])
    )


@pytest.mark.parametrize(("heads", "head"), [(15, 36), pytest.param(7, 50, marks=pytest.mark.full)])
def test_a_fused_qkv_stays_three_times_the_heads_times_their_size(dry_runs, heads, head):
    before = dry_runs.report("h100", "jobs.self_attention", heads=heads, head=head)
    changes = changes_of(before)
    new = changes[head]
    assert changes == {head: new, heads * head: heads * new, 3 * heads * head: 3 * heads * new}
    assert actionable(dry_runs.report("h100", "jobs.self_attention", heads=heads, head=new)) == []


def test_a_size_from_the_data_gets_advice_about_the_data(dry_runs):
    [finding] = actionable(dry_runs.report("h100", "jobs.similarities", lengths=[4001]))
    assert finding["fix"].startswith("Pad the row count to a multiple of 8 in each batch (4001 -> 4008).")
