import json

import pytest
from support.harness import tcwatch
from support.reports import degraded, gemm, lone_kernel, missed, report, save


@pytest.fixture
def diff(tmp_path):
    def run(before, after, expect=0):
        files = save(tmp_path / "before.json", before), save(tmp_path / "after.json", after)
        result = json.loads(tcwatch("diff", *files, "--format", "json", expect=expect).stdout)
        text = " ".join(tcwatch("diff", *files, expect=expect).stdout.split())
        assert result["headline"] in text
        assert ("faster" in text) == (result["conclusion"] == "faster")
        assert ("not established" in text) == (result["conclusion"] == "not_established")
        return result

    return run


def changed(change):
    return {each["name"]: (each["before"], each["after"]) for each in change["differences"]}


def test_a_change_of_type_is_the_same_work(diff):
    result = diff(report(missed(ms=40)), report(gemm(m=1024, ms=10, api="cublasLtMatmul")))
    assert (result["same_work"], result["conclusion"], result["speedup"]) == (True, "faster", 4)
    assert "cannot see its effect on results" in result["notes"][0]
    assert [finding["cause"] for finding in result["resolved_findings"]] == ["tf32_off"]
    (change,) = result["improvements"]
    assert changed(change) == {
        "verdict": ("missed", "tensor_core"),
        "causes": ("tf32_off", "none"),
        "precision": ("fp32", "bf16"),
        "entry point": ("cublasGemmEx", "cublasLtMatmul"),
        "kernel": ("gemm_fp32_missed", "gemm_bf16_tensor_core"),
        "time per call": ("4.00 ms", "1.00 ms"),
    }


def test_the_way_back_is_a_regression(diff):
    result = diff(report(gemm(m=1024, ms=10)), report(missed(ms=40)))
    assert (result["conclusion"], len(result["regressions"]), result["improvements"]) == ("slower", 1, [])


def test_tf32_is_a_change_of_precision(diff):
    assert diff(report(missed()), report(gemm(m=1024, dtype="fp32")))["precision_changed"]


def test_padding_is_the_same_work_in_every_pass(diff):
    def head(make, vocab, ms):
        return report(
            make(vocab, 4096, 768, ms=ms), make(768, 4096, vocab, ms=ms), make(768, vocab, 4096, ms=ms)
        )

    result = diff(head(degraded, 50257, 30), head(gemm, 50304, 10))
    assert (result["conclusion"], len(result["improvements"]), result["precision_changed"]) == (
        "faster",
        3,
        False,
    )


@pytest.mark.parametrize(
    ("before", "after", "same"),
    [
        (50257, 50264, True),
        (248077, 248192, True),
        (1000, 1024, True),
        (71, 72, True),
        (10, 16, True),
        (50257, 50259, False),
        (50257, 65536, False),
        (4096, 4160, False),
        (8, 16, False),
        (4, 8, False),
        (1, 8, False),
    ],
)
def test_what_counts_as_padding(diff, before, after, same):
    assert diff(report(gemm(m=before)), report(gemm(m=after)))["same_work"] == same
    assert diff(report(gemm(m=after)), report(gemm(m=before)))["same_work"] == same


def test_padding_to_a_size_already_in_use(diff):
    assert diff(report(degraded(m=1020), gemm(m=1024)), report(gemm(m=1024, calls=20)))["same_work"]


def test_padded_input_channels(diff):
    def conv(channels):
        lists = {
            "input": [224, 224],
            "filter": [7, 7],
            "stride": [2, 2],
            "padding": [3, 3],
            "dilation": [1, 1],
        }
        return report(
            gemm(kind="conv", shape={"n": 32, "c": channels, "k": 64, "groups": 1, "pass": "forward"} | lists)
        )

    assert diff(conv(3), conv(8))["same_work"]


def test_time_saved_by_smaller_sizes_is_no_gain(diff):
    assert diff(report(gemm(n=16, ms=16)), report(gemm(n=12, ms=12)))["conclusion"] == "not_established"


def test_fewer_steps_are_compared_call_by_call(diff):
    result = diff(report(gemm(calls=100, ms=100)), report(gemm(calls=10, ms=20)))
    assert (result["same_work"], result["speedup"], result["improvements"]) == (False, None, [])
    assert changed(result["regressions"][0]) == {
        "time per call": ("1.00 ms", "2.00 ms"),
        "calls": ("100", "10"),
    }


def test_a_smaller_batch_is_no_improvement_and_its_old_fault_no_regression(diff):
    result = diff(report(missed(n=4096, ms=40)), report(missed(n=2048, ms=20)))
    assert (result["same_work"], result["improvements"], result["regressions"]) == (False, [], [])


def test_a_new_faulty_operation_is_a_regression(diff):
    (change,) = diff(report(gemm()), report(gemm(), missed()))["regressions"]
    assert (change["before"], change["after"]["verdict"]) == (None, "missed")


def test_forward_and_backward_are_timed_apart(diff):
    def job(forward_calls):
        return report(
            gemm(1024, 2048, calls=forward_calls, ms=forward_calls), gemm(2048, 1024, calls=10, ms=50)
        )

    result = diff(job(10), job(100))
    assert (result["improvements"], result["unchanged"]) == ([], 2)


def test_noise_is_no_change(diff):
    result = diff(report(gemm(ms=100)), report(gemm(ms=97)))
    assert (result["conclusion"], result["improvements"], result["unchanged"]) == ("unchanged", [], 1)


def test_a_better_verdict_that_takes_longer_is_a_regression(diff):
    assert len(diff(report(missed(ms=10)), report(gemm(m=1024, ms=13)))["regressions"]) == 1


def test_added_casts_count_against_a_fix(diff):
    after = report(gemm(m=1024, ms=5), lone_kernel("cast", "non_matrix", ms=9))
    assert diff(report(missed(ms=10)), after)["conclusion"] == "slower"


@pytest.mark.parametrize("after", [report(gemm(m=1024, ms=None)), report(gemm(m=1024, ms=1), complete=False)])
def test_speed_needs_whole_measurements(diff, after):
    result = diff(report(missed(ms=40)), after)
    assert (result["same_work"], result["conclusion"], len(result["improvements"])) == (
        True,
        "not_established",
        1,
    )


def test_higher_activity_is_no_win(diff):
    def job(activity):
        signal = {
            "name": "gpu_activity",
            "value": activity,
            "unit": "fraction",
            "source": "nvml",
            "scope": "device",
        }
        return report(gemm()) | {"signals": [signal]}

    result = diff(job(0.4), job(0.99))
    assert (result["conclusion"], result["improvements"]) == ("unchanged", [])
    assert result["signals"] == [{"name": "gpu_activity", "before": "40%", "after": "99%"}]


def test_the_setup_is_compared(diff):
    before = report(gemm(), gpu="NVIDIA A100", libraries={"cublas": "12.8.4", "cudnn": "9.1"})
    after = report(
        gemm(), libraries={"cublas": "13.1.0", "cudnn": "9.1"}, environment={"NVIDIA_TF32_OVERRIDE": "0"}
    )
    assert changed({"differences": diff(before, after)["setup"]}) == {
        "GPU": ("NVIDIA A100", "NVIDIA H100 80GB HBM3"),
        "cublas": ("12.8.4", "13.1.0"),
        "NVIDIA_TF32_OVERRIDE": ("unset", "0"),
    }


def test_another_attention_kernel_beside_known_sizes_is_the_same_work(diff):
    before = report(missed(ms=40), lone_kernel("fmha_cutlassF_f32_aligned_64x64_rf_sm80", "tensor_core"))
    after = report(gemm(m=1024), lone_kernel("pytorch_flash::flash_fwd_kernel", "tensor_core"))
    result = diff(before, after)
    assert result["same_work"]
    assert any("no recorded sizes" in note for note in result["notes"])


@pytest.mark.parametrize("kernel", ["ampere_sgemm_128x64_nn", "ampere_sgemm_32x32_nn"])
def test_without_sizes_less_time_proves_nothing(diff, kernel):
    before = report(lone_kernel("ampere_sgemm_128x64_nn", "missed", ms=10))
    result = diff(before, report(lone_kernel(kernel, "missed", ms=2)))
    assert (result["conclusion"], result["improvements"]) == ("not_established", [])


@pytest.mark.parametrize("after", [report(), report(gemm())])
def test_an_empty_run_is_inconclusive(diff, after):
    assert not diff(report(), after, expect=3)["same_work"]


@pytest.mark.parametrize(
    "name", ["a100-particle-transformer-fp16-align1-align2", "v100-recsys-fp32-cudagraph"]
)
def test_a_real_trace_equals_its_own_report(recordings, tmp_path, name):
    trace = recordings / "kineto" / f"{name}.json.gz"
    tcwatch("report", trace, "--format", "json", "-o", tmp_path / "r.json")
    result = json.loads(tcwatch("diff", trace, tmp_path / "r.json", "--format", "json").stdout)
    assert (result["same_work"], result["conclusion"]) == (True, "unchanged")
    assert result["regressions"] + result["improvements"] + result["other_changes"] + result["setup"] == []
