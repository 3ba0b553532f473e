"""What NVIDIA's documents and other clients' code leave open, and the part that can settle each."""

from __future__ import annotations

from typing import NamedTuple


class Point(NamedTuple):
    question: str
    part: str  # empty if none can
    needs: str = ""  # what an answer takes, if the part's passing is not enough


OPEN_POINTS = {
    # Finding and starting CUPTI
    "cuda12_wheel_folder": Point(
        "Does CUDA 12's wheel put CUPTI in nvidia/cuda_cupti/lib?",
        "machine",
        "it takes a PyTorch for CUDA 12",
    ),
    "old_cupti_new_gpu": Point(
        "Does a CUPTI trace a GPU that is newer than itself?", "", "it takes a CUPTI older than the GPU"
    ),
    "two_cupti_copies": Point("Can two copies of CUPTI work in one process?", "cupti"),
    "fork_after_subscribing": Point("Is a fork safe after subscribing, before CUDA has started?", "cupti"),
    "loader_lock": Point(
        "Can CUPTI start under the loader's lock?", "", "it takes a compiled probe; the shim never does so"
    ),
    "cuda_in_injection": Point(
        "Are CUDA calls safe inside InitializeInjection?",
        "",
        "it takes a compiled probe; the shim makes none",
    ),
    "callbacks_without_records": Point("Do callbacks fire before any activity kind is enabled?", "cupti"),
    # Other clients
    "multiple_subscribers": Point(
        "Can an old-style client subscribe beside one that allows several?", "cupti", "it takes CUPTI 13.2"
    ),
    "second_buffer_callbacks": Point(
        "Does a second pair of buffer callbacks replace the first, and get its pending records?", "cupti"
    ),
    "timestamp_callback": Point("Are records' times in the units of a timestamp callback?", "cupti"),
    # Launches and modules
    "cudnn_callbacks": Point("Do cuDNN's launches fire the driver's callbacks?", "sweep"),
    "cukernel_name": Point("Does the launch of a CUkernel have a symbolName?", "cupti"),
    "modules_readable": Point("Does every vendor module arrive as an ELF cubin?", "cupti"),
    "sm_in_flags": Point("Where in e_flags do these cubins keep the SM number?", "cupti"),
    "load_before_entry": Point("Does a lazy module load precede its launch's entry callback?", "cupti"),
    "unload_at_exit": Point("Does the unload callback fire at exit?", "cupti"),
    "module_profiled": Point("Does MODULE_PROFILED identify a launch's module?", "cupti"),
    "nvjet_cubins": Point(
        "Do nvjet cubins arrive in the module callback, under their launches' names?",
        "cupti",
        "it takes a GPU and a cuBLAS that use nvjet kernels",
    ),
    # Records and graphs
    "flush_in_capture": Point("Does a flush, or switching records, harm a global-mode capture?", "cupti"),
    "flush_at_exit": Point("Does a flush at exit still deliver the records?", "cupti"),
    "graph_made_without_records": Point(
        "Is a graph timed that was instantiated while records were off?", "cupti"
    ),
    "graph_update": Point("Which call is a replay charged to after cuGraphExecUpdate?", "libraries"),
    "xla_graphs": Point(
        "Does XLA build graphs node by node, with no symbolName?",
        "",
        "it takes a compiled client inside JAX; the part jax shows whether the kernels are counted",
    ),
    "records_always_on": Point(
        "Do records that are always on grow GPU memory, or lose their times?", "soak_full"
    ),
    "workers_skip_exit": Point(
        "Which frameworks' workers end without exit()?", "", "it takes their source, not a GPU"
    ),
    # Counters
    "gpm_without_root": Point(
        "Can an ordinary user take GPM samples?", "monitor", "it takes Hopper or later"
    ),
    "blackwell_metrics": Point(
        "What are Nsight Compute's metrics called on Blackwell?", "", "it takes Nsight Compute on Blackwell"
    ),
    # Tensor Core rules
    "cublas_before_11": Point(
        "Did cuBLAS before 11.0 need opting in, and aligned sizes?", "", "it takes CUDA 10 on Volta or Turing"
    ),
    "tf32_override_1": Point("What does NVIDIA_TF32_OVERRIDE=1 do?", "libraries"),
    "emulation": Point("Which GPUs and versions emulate FP32 and FP64 on Tensor Cores?", "libraries"),
    "misaligned_kernel": Point("Which kernel does a misaligned half-precision GEMM get?", "sweep"),
    "fp64_tensor_cores": Point("Does FP64 gain from Tensor Cores on this compute capability?", "sweep"),
    "turing_without_tensor_cores": Point(
        "Do the MX550, T400, T600 and T1000 lack Tensor Cores?", "sweep", "it takes one of those GPUs"
    ),
    "tf32_channels": Point("Do TF32 convolutions want channels in multiples of 4?", "sweep"),
    "channel_padding": Point("Does cuDNN pad odd channel counts to reach Tensor Cores?", "sweep"),
    "channels_per_group": Point("Does the channel rule apply to each group?", "sweep"),
    "int8_channels": Point(
        "Do INT8 convolutions want channels in multiples of 16?", "", "PyTorch has no plain INT8 convolution"
    ),
    "depthwise": Point(
        "Do depthwise convolutions use Tensor Cores, and does PyTorch's bypass cuDNN?", "sweep"
    ),
    "peaks": Point("Are the catalogue's SM count and peak rates right for this GPU?", "sweep"),
    # Frameworks
    "attention_bypasses_cudnn": Point("Does PyTorch's fused attention bypass cuDNN?", "sweep"),
    "jax_triton_gemms": Point("Does JAX turn GEMMs into kernels of its own?", "jax"),
    "other_frameworks": Point(
        "How do llama.cpp's quantised products, vLLM and TransformerEngine reach the GPU?",
        "",
        "it takes those programs, and models for them",
    ),
}
