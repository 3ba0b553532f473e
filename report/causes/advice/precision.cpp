#include "report/causes/advice/precision.hpp"

#include <algorithm>
#include "base/format.hpp"
#include "base/text.hpp"
#include "report/causes/advice/snippet.hpp"

namespace tcwatch::causes {
namespace {

constexpr const char* kTf32InJax =
    "JAX allows TF32 by default. Remove what turns it off: a `precision=` argument, or the option "
    "`jax_default_matmul_precision`.";
constexpr const char* kTf32InTensorFlow =
    "Call `tf.config.experimental.enable_tensor_float_32_execution(True)`.";
constexpr const char* kTf32InOnnxRuntime = "Give the CUDA execution provider the option `use_tf32=1`.";
constexpr const char* kTensorOpMath = "cudnnSetConvolutionMathType(convolution, CUDNN_TENSOR_OP_MATH);\n";

using Version = std::pair<std::int64_t, std::int64_t>;

// Zero where it was not recorded.
Version cublas_version(const Source& source) {
  const auto found = source.libraries.find("cublas");
  if (found == source.libraries.end()) return {};
  const auto parts = split(found->second, '.');
  if (parts.size() < 2) return {};
  return {parse_integer(parts[0]).value_or(0), parse_integer(parts[1]).value_or(0)};
}

bool uses_lightning(const Situation& s) {
  return s.uses("lightning") || s.uses("pytorch_lightning");
}

// From PyTorch 2.9 the Trainer uses `fp32_precision`, after which torch.compile raises in 2.9 and 2.10.
std::string trainer_tf32(const Situation& s) {
  const std::string& version = s.source.framework_version;
  const bool raises =
      s.facts.context.compiled && (version.starts_with("2.9.") || version.starts_with("2.10."));
  return s.uses("transformers.trainer") && !raises
             ? " The Trainer's switch for TF32 is `TrainingArguments(tf32=True)`, and `bf16=True` gains more."
             : "";
}

Fix half_precision_in_pytorch(const Situation& s, DataType type) {
  const std::string_view dtype = torch_dtype(type);
  if (s.uses("bitsandbytes")) {
    return {formatted("Load the model with `BitsAndBytesConfig(bnb_4bit_compute_dtype={})`.", dtype)};
  }
  if (s.uses("peft") && std::ranges::any_of(s.layers, [](auto& layer) { return contains(layer, "lora_"); }) &&
      s.facts.context.mostly_half_precision) {
    return {formatted("peft keeps adapters in FP32: pass `autocast_adapter_dtype=False` to `get_peft_model` "
                      "or `from_pretrained`. To keep their weights in FP32 for training, run the model under "
                      "`torch.autocast(\"cuda\", dtype={})` instead.",
                      dtype),
            std::nullopt, autocast_to(type)};
  }
  std::string text = formatted("Run it under `torch.autocast(\"cuda\", dtype={})`.", dtype);
  if (s.uses("transformers.trainer")) {
    text += formatted(" The Trainer's switch for that is `TrainingArguments({}=True)`.", name_of(type));
  } else if (uses_lightning(s)) {
    text += formatted(" Lightning's switch for that is `Trainer(precision=\"{}-mixed\")`.",
                      type == DataType::bf16 ? "bf16" : "16");
  }
  return {text,
          pytorch_code(s, Placement::line,
                       formatted("with torch.autocast(\"cuda\", dtype={}):\n    y = model(x)\n", dtype)),
          autocast_to(type)};
}

}  // namespace

Fix allow_tf32_in_products(const Situation& s) {
  switch (s.source.framework) {
    case Framework::pytorch:
      return by_switch(s,
                       "Call `torch.set_float32_matmul_precision(\"high\")` at start-up." + trainer_tf32(s),
                       "TF32", "allow_tf32_in_products", Precision::tf32);
    case Framework::jax:
      return {kTf32InJax};
    case Framework::tensorflow:
      return {kTf32InTensorFlow};
    case Framework::cupy:
      if (s.facts.gemm() != nullptr && s.facts.gemm()->batch > 1) {
        return {
            "`CUPY_TF32=1` does not reach batched products. Multiply 2-D arrays with it set, or use "
            "float16."};
      }
      return {"Set `CUPY_TF32=1` in the environment."};
    case Framework::onnxruntime:
      return {kTf32InOnnxRuntime};
    case Framework::none:
      break;
  }
  const bool has_handle = s.facts.op.interface() != CallInterface::cublas_lt;
  return {
      "Call `cublasSetMathMode(handle, CUBLAS_TF32_TENSOR_OP_MATH)`, or pass the compute type "
      "`CUBLAS_COMPUTE_32F_FAST_TF32`.",
      library_code(s, has_handle ? "cublasSetMathMode(handle, CUBLAS_TF32_TENSOR_OP_MATH);\n"
                                 : "compute_type = CUBLAS_COMPUTE_32F_FAST_TF32;\n")};
}

Fix allow_tf32_in_convolutions(const Situation& s) {
  switch (s.source.framework) {
    case Framework::pytorch:
      return by_switch(
          s, "Set `torch.backends.cudnn.allow_tf32 = True`, or remove what turns it off." + trainer_tf32(s),
          "TF32 in cuDNN", "allow_tf32_in_convolutions", Precision::tf32);
    case Framework::jax:
      return {kTf32InJax};
    case Framework::tensorflow:
      return {kTf32InTensorFlow};
    case Framework::onnxruntime:
      return {kTf32InOnnxRuntime};
    default:
      break;
  }
  if (s.facts.op.kind != OpKind::conv) return {"Set the descriptor's math type to `CUDNN_TENSOR_OP_MATH`."};
  if (s.facts.permission == Permission::unrecorded) {
    return {"Stop filtering out cuDNN's engines with the note `CUDNN_NUMERICAL_NOTE_TENSOR_CORE`."};
  }
  return {"Call `cudnnSetConvolutionMathType(convolution, CUDNN_TENSOR_OP_MATH)`.",
          library_code(s, kTensorOpMath)};
}

DataType half_type(const Facts& f) {
  const bool bf16 = f.hardware.tensor_cores_take(DataType::bf16) && f.context.usual_type != DataType::fp16;
  return bf16 ? DataType::bf16 : DataType::fp16;
}

Remedy autocast_to(DataType type) {
  return {type == DataType::bf16 ? "BF16 autocast" : "FP16 autocast",
          formatted("use_autocast({})", torch_dtype(type)), Precision::half};
}

Fix use_half_precision(const Situation& s) {
  const DataType type = half_type(s.facts);
  const std::string_view name = type == DataType::bf16 ? "bfloat16" : "float16";
  switch (s.source.framework) {
    case Framework::pytorch:
      return half_precision_in_pytorch(s, type);
    case Framework::jax:
      return {formatted("Cast its operands with `.astype(jnp.{})`.", name)};
    case Framework::tensorflow:
      return {formatted("Call `keras.mixed_precision.set_global_policy(\"mixed_{}\")`.", name)};
    case Framework::cupy:
      return {"Cast its operands with `.astype(cupy.float16)`."};
    case Framework::onnxruntime:
      return {"Convert the model to float16."};
    case Framework::none:
      break;
  }
  const bool bf16 = type == DataType::bf16;
  Fix fix{formatted("Store its operands as {}, and keep summing in FP32.", name)};
  if (s.facts.op.kind == OpKind::gemm) {
    if (s.facts.op.interface() <= CallInterface::cublas) fix.text += " `cublasGemmEx` does that.";
    fix.snippet = library_code(
        s, formatted("data_type = CUDA_R_{};\ncompute_type = CUBLAS_COMPUTE_32F;\n", bf16 ? "16BF" : "16F"));
  } else if (s.facts.op.interface() == CallInterface::cudnn_convolution) {
    fix.snippet = library_code(
        s, formatted("tensor_type = CUDNN_DATA_{};\n{}", bf16 ? "BFLOAT16" : "HALF", kTensorOpMath));
  }
  return fix;
}

std::string offer_emulation(const Situation& s) {
  const Facts& f = s.facts;
  if (f.op.kind != OpKind::gemm || f.is_own_kernel() || !can_emulate(f.seen.input, f.hardware)) return "";
  const bool wide = is_double_precision(f.seen.input);
  // CUDA 13.0 Update 2 holds cuBLAS 13.1.
  const Version needed = wide ? Version{13, 1} : Version{12, 9};
  const auto present = cublas_version(s.source);
  return formatted(
      " To keep {}'s accuracy instead, set `CUBLAS_EMULATE_{}_PRECISION=1`{}.", wide ? "FP64" : "FP32",
      wide ? "DOUBLE" : "SINGLE",
      present >= needed ? "" : formatted(", which needs cuBLAS {}.{} or later", needed.first, needed.second));
}

std::string half_precision_risk(const Situation& s) {
  return half_type(s.facts) == DataType::bf16
             ? "BF16 keeps 7 mantissa bits. FP32 may be deliberate here: compare the loss before and after."
             : "FP16 overflows above 65504: training needs loss scaling, and large "
               "activations can become NaN.";
}

}  // namespace tcwatch::causes
