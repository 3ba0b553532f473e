"""From an operator's recorded arguments to the problem that the library saw."""

import pytest
from support.harness import report_of, tcwatch
from traces.builder import A100, FILL, HALF, HGEMM, SGEMM, Trace, tensor

FPROP = (
    "sm80_xmma_fprop_implicit_gemm_tf32f32_tf32f32_f32_nhwckrsc_nhwc_tilesize128x128x16_tensor16x8x8_kernel"
)
DGRAD = FPROP.replace("fprop", "dgrad")
WGRAD = "void cudnn::cnn::wgrad_alg0_engine<float, 128, 6, 7, 3, 3, 5, false, 512>(int, int)"
TO_NHWC = "void cudnn::ops::nchwToNhwcKernel<float, float, float, false, true>(int)"
TO_NCHW = "void cudnn::ops::nhwcToNchwKernel<float, float, float, true, false>(int)"
LEFT, RIGHT = tensor([100, 30]), tensor([30, 70])
WEIGHT = tensor([30, 70], [1, 30])
IMAGE, FILTER, GRADIENT = tensor([8, 64, 56, 56]), tensor([128, 64, 3, 3]), tensor([8, 128, 28, 28])


def matrix_ops(trace, tmp_path):
    return [op for op in report_of(trace.write(tmp_path / "trace.json"))["ops"] if op["kind"] != "kernel"]


def part(fields, expected):
    return {key: fields[key] for key in expected}


def gemm(m=70, n=100, k=30, batch=1, **others):
    return {"m": m, "n": n, "k": k, "batch": batch, **others}


def conv(**others):
    sizes = {"n": 8, "c": 64, "k": 128, "groups": 1, "input": [56, 56], "filter": [3, 3]}
    return sizes | {"stride": [2, 2], "padding": [1, 1], "dilation": [1, 1], "pass": "forward"} | others


def attention(**others):
    return {"batch": 2, "heads": 8, "seq_q": 100, "seq_kv": 300, "head_dim": 64, "pass": "forward"} | others


HEADS_FIRST = [tensor([2, 8, 100, 64]), tensor([2, 8, 300, 64]), tensor([2, 8, 300, 64])]
SEQUENCE_FIRST = [tensor([2, 100, 8, 64]), tensor([2, 300, 8, 64]), tensor([2, 300, 8, 64])]
BACKWARD = [GRADIENT, IMAGE, FILTER, [0], [2, 2], [1, 1], [1, 1], False, [0, 0], 1]
SHAPES = {
    "mm": ("mm", [LEFT, RIGHT], gemm(trans_a="none", trans_b="none", lda=70, ldb=30, ldc=70)),
    "addmm": ("addmm", [tensor([70]), LEFT, WEIGHT, 1, 1], gemm(trans_a="transpose", lda=30)),
    "slice": ("mm", [tensor([100, 30], [33, 1]), RIGHT], gemm(ldb=33)),
    "copied": ("mm", [tensor([100, 30], [60, 2]), RIGHT], gemm(trans_b="none", ldb=30)),
    "column-major out": (
        "mm",
        [LEFT, RIGHT, tensor([100, 70], [1, 104])],
        gemm(m=100, n=70, trans_a="transpose", trans_b="transpose", lda=30, ldb=70, ldc=104),
    ),
    "baddbmm": (
        "baddbmm",
        [tensor([4, 100, 70]), tensor([4, 100, 30], [30, 120, 1]), tensor([4, 30, 70]), 1, 1],
        gemm(batch=4, ldb=120, stride_a=2100, stride_b=30, stride_c=7000),
    ),
    "linear": ("linear", [tensor([4, 25, 30]), tensor([70, 30]), tensor([70])], gemm(trans_a="transpose")),
    "addmv": ("addmv_", [tensor([100]), LEFT, tensor([30]), 1, 1], gemm(m=100, n=1, trans_a="transpose")),
    "sizes that do not fit": ("mm", [LEFT, LEFT], gemm(m=None, n=None, k=None)),
    "conv": ("cudnn_convolution", [IMAGE, FILTER, [1, 1], [2, 2], [1, 1], 1], conv(layout="nchw")),
    "grouped, channels last": (
        "convolution",
        [tensor([8, 64, 56, 56], [200704, 1, 3584, 64]), tensor([128, 16, 3, 3]), None, [2], [1], [1], False],
        conv(groups=4, layout="nhwc"),
    ),
    "transposed": (
        "cudnn_convolution_transpose",
        [GRADIENT, FILTER, [1, 1], [1, 1], [2, 2], [1, 1], 1],
        conv(**{"pass": "backward_data"}),
    ),
    "filter gradient": (
        "convolution_backward",
        [*BACKWARD, [False, True, True]],
        conv(**{"pass": "backward_filter"}),
    ),
    "both gradients": ("convolution_backward", [*BACKWARD, [True, True, True]], conv(**{"pass": "backward"})),
    "cudnn attention": ("_scaled_dot_product_cudnn_attention", HEADS_FIRST, attention()),
    "flash attention": ("_flash_attention_forward", SEQUENCE_FIRST, attention()),
    "causal flash attention": (
        "_flash_attention_forward",
        [*SEQUENCE_FIRST, None, None, 100, 300, 0.0, True, False],
        attention(causal=True),
    ),
    "efficient attention with dropout only": (
        "_efficient_attention_forward",
        [*SEQUENCE_FIRST, None, None, None, None, None, 0.1, 0, True],
        attention(causal=False),
    ),
    "equal groups": ("_grouped_mm", [tensor([4, 100, 30]), tensor([4, 30, 70]), None], gemm(batch=4)),
    "groups of rows": ("_grouped_mm", [LEFT, tensor([4, 30, 70]), tensor([4])], gemm(groups=4)),
    "groups of columns": ("_grouped_mm", [tensor([4, 100, 30]), RIGHT, tensor([4])], gemm(groups=4)),
    "groups along k": ("_grouped_mm", [LEFT, RIGHT, tensor([4]), None, None], gemm(groups=4)),
    "attention backward": (
        "_efficient_attention_backward",
        [SEQUENCE_FIRST[0], *SEQUENCE_FIRST],
        attention(**{"pass": "backward"}),
    ),
    "packed sequences": (
        "_flash_attention_forward",
        [tensor([400, 8, 64])] * 3,
        {"batch": None, "seq_q": None},
    ),
    "lstm": (
        "_cudnn_rnn",
        [tensor([16, 50, 32]), None, 4, None, tensor([4, 16, 128]), None, 2, 128, 0, 2, True],
        {
            "batch": 16,
            "seq_len": 50,
            "input_size": 32,
            "hidden_size": 128,
            "layers": 2,
            "directions": 2,
            "cell": "lstm",
        },
    ),
}


@pytest.mark.parametrize("case", SHAPES)
def test_shape(case, tmp_path):
    name, arguments, expected = SHAPES[case]
    (op,) = matrix_ops(Trace(A100).call(f"aten::{name}", *arguments), tmp_path)
    assert part(op["shape"], expected) == expected


def test_a_grouped_product_has_flops(tmp_path):
    sized = Trace(A100).call("aten::_grouped_mm", LEFT, tensor([4, 30, 70]), tensor([4]))
    (op,) = matrix_ops(sized, tmp_path)
    assert op["flops"] == 2 * 100 * 30 * 70


def test_a_flash_kernels_name_shows_the_mask(tmp_path):
    traits = "Flash_fwd_kernel_traits<64, 128, 128, 4, false, false, cutlass::half_t>"
    flops = []
    for causal in ("false", "true"):
        kernel = f"void pytorch_flash::flash_fwd_kernel<{traits}, false, {causal}, false, false, true>(P)"
        trace = Trace(A100).call("aten::_flash_attention_forward", *[SEQUENCE_FIRST[0]] * 3, kernels=[kernel])
        flops.append(matrix_ops(trace, tmp_path)[0]["flops"])
    assert flops == [4 * 2 * 8 * 100 * 100 * 64, 2 * 2 * 8 * 100 * 100 * 64]


def test_products_know_the_attention_call_that_fell_back(tmp_path):
    trace, query = Trace(A100).mm(), tensor([8, 100, 36], dtype=HALF)
    with trace.operator("aten::_scaled_dot_product_attention_math", query, query, query, tensor([100, 100])):
        trace.call("aten::bmm", tensor([8, 100, 36]), tensor([8, 36, 100]))
    calls = {op["api"]: op["math_attention"] for op in matrix_ops(trace, tmp_path)}
    sizes = {name: [8, 100, 36] for name in ("query", "key", "value")}
    expected = sizes | {"mask": [100, 100], "dtype": "fp16", "causal": False}
    assert calls == {"aten::mm": None, "aten::bmm": expected}


@pytest.mark.parametrize(
    ("category", "name", "is_trial"),
    [
        ("cpu_op", "_recursive_joint_graph_passes (dynamo_timed)", True),
        ("user_annotation", "CachingAutotuner.benchmark_all_configs (dynamo_timed)", True),
        ("python_function", "triton/runtime/autotuner.py(148): _bench", True),
        ("python_function", "triton/runtime/autotuner.py(232): run", False),
        ("python_function", "triton/testing.py(127): do_bench", False),
    ],
)
def test_what_an_autotuner_runs_is_a_trial(category, name, is_trial, tmp_path):
    trace = Trace(A100)
    with trace.span(category, name):
        trace.mm().launch(FILL)
    with trace.span("cpu_op", "## Call CompiledFxGraph f3a ##"):
        trace.mm()
    report = report_of(trace.write(tmp_path / "trace.json"))
    assert sum(report["summary"]["flops"].values()) == 2 * 1024 * 512 * 256 * (1 if is_trial else 2)
    assert [op["trial"] for op in report["ops"] if op["kind"] == "kernel"] == [is_trial]
    assert [op["trial"] for op in report["ops"] if op["by_inductor"]] == [False]


def test_trials_neither_hide_a_miss_from_the_check_nor_slow_a_run_in_a_diff(tmp_path):
    def record(name, trials):
        trace = Trace(A100)
        with trace.span("cpu_op", "_recursive_joint_graph_passes (dynamo_timed)"):
            for _ in range(trials):
                trace.call(
                    "aten::mm", tensor([64, 512], dtype=HALF), tensor([512, 256], dtype=HALF), kernels=[HGEMM]
                )
        return trace.mm(4096).write(tmp_path / name)

    plain, tuned = record("plain.json", 0), record("tuned.json", 500)
    assert "100%" in tcwatch("check", tuned, "--max-missed", "5", expect=1).stdout
    assert tcwatch("diff", plain, tuned).stdout.startswith("Same work in the same time")
    saved = tmp_path / "report.json"
    tcwatch("report", tuned, "--format", "json", "-o", saved)
    assert "autotuning trials, 50.0 ms" in tcwatch("report", saved).stdout


def test_storage_is_not_guessed_without_strides(tmp_path):
    (op,) = matrix_ops(Trace(A100).call("aten::mm", LEFT, RIGHT, without=["Input Strides"]), tmp_path)
    expected = gemm(trans_a=None, trans_b=None, lda=None, ldb=None, ldc=None)
    assert part(op["shape"], expected) == expected


def test_scaled_mm_has_a_type_for_each_operand(tmp_path):
    left, right = tensor([128, 32], dtype="c10::Float8_e5m2"), tensor([32, 64], [1, 32], "c10::Float8_e4m3fn")
    trace = Trace(A100).call("aten::_scaled_mm", left, right, tensor([1]), tensor([1]), None, None, 15, False)
    (op,) = matrix_ops(trace, tmp_path)
    assert op["dtype"] == {"a": "fp8_e4m3", "b": "fp8_e5m2", "c": "bf16", "d": "bf16"}


def test_autocast_is_one_call_in_the_narrow_type(tmp_path):
    trace = Trace(A100)
    with trace.operator("aten::matmul", LEFT, RIGHT), trace.operator("aten::mm", LEFT, RIGHT):
        trace.call("aten::copy_", kernels=[FILL])
        trace.call("aten::mm", tensor([100, 30], dtype=HALF), tensor([30, 70], dtype=HALF), kernels=[HGEMM])
    (op,) = matrix_ops(trace, tmp_path)
    assert (op["calls"], op["dtype"]["a"], op["scopes"]) == (1, "fp16", ["aten::mm", "aten::matmul"])
    assert [kernel["name"] for kernel in op["kernels"]] == [HGEMM]


def test_without_shapes_each_kernel_keeps_its_verdict(tmp_path):
    trace = Trace(A100).call("aten::mm").call("aten::mm", kernels=[HGEMM]).call("aten::mm")
    report = report_of(trace.write(tmp_path / "trace.json"))
    assert {op["verdict"]: op["calls"] for op in report["ops"]} == {"missed": 2, "tensor_core": 1}
    assert all(op["flops"] is None for op in report["ops"])
    assert "no_shapes" in [warning["code"] for warning in report["warnings"]]


def test_a_graph_does_not_lend_its_inputs_to_its_kernels(tmp_path):
    trace = Trace(A100)
    with trace.operator("CompiledFunction", LEFT, RIGHT):
        trace.launch(SGEMM, FILL, SGEMM)
    report = report_of(trace.write(tmp_path / "trace.json"))
    assert [(op["kind"], op["shape"]) for op in report["ops"]] == [("kernel", None)] * 2
    assert report["summary"]["time_ns"]["missed"] == 200_000


def test_a_data_gradient_on_tensor_cores_does_not_hide_the_filter_gradient(tmp_path):
    kernels = [TO_NHWC, DGRAD, TO_NCHW, TO_NHWC, WGRAD]
    trace = Trace(A100).call("aten::convolution_backward", *BACKWARD, [True, True, False], kernels=kernels)
    data, weights = sorted(matrix_ops(trace, tmp_path), key=lambda op: op["shape"]["pass"])
    assert (data["shape"]["pass"], data["launches"]) == ("backward_data", 3)
    assert (weights["shape"]["pass"], weights["launches"], weights["verdict"]) == (
        "backward_filter",
        2,
        "missed",
    )


def test_old_gradient_operators_take_their_shape_from_the_outer_one(tmp_path):
    trace = Trace(A100)
    with trace.operator("aten::cudnn_convolution_backward", IMAGE, GRADIENT, FILTER):
        trace.call("aten::cudnn_convolution_backward_weight", None, GRADIENT, IMAGE, kernels=[WGRAD])
    (op,) = matrix_ops(trace, tmp_path)
    expected = {"c": 64, "k": 128, "filter": [3, 3], "pass": "backward_filter"}
    assert part(op["shape"], expected) == expected
    assert op["flops"] is None, "the stride was not recorded"


@pytest.mark.parametrize(("between", "is_product"), [(None, True), ("aten::tanh", False)])
def test_a_broadcast_and_a_sum_are_a_product_unless_something_comes_between(between, is_product, tmp_path):
    elementwise = ["void at::native::elementwise_kernel<128, 4, at::native::MulFunctor<float> >(int)"]
    reduction = ["void at::native::reduce_kernel<512, 1, at::native::ReduceOp<float> >(int)"]
    trace, terms = Trace(A100), tensor([512, 256, 128])
    trace.call("aten::mul", tensor([512, 1, 128]), tensor([1, 256, 128]), kernels=elementwise)
    if between:
        trace.call(between, terms, kernels=[FILL])
    trace.call("aten::sum", terms, [-1], False, kernels=reduction)
    found = [(op["causes"], op["flops"]) for op in matrix_ops(trace, tmp_path)]
    assert found == [(["product_outside_gemm"], 2 * 512 * 256 * 128)] * is_product
