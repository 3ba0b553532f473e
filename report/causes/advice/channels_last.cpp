#include "report/causes/advice/channels_last.hpp"

#include "base/format.hpp"
#include "report/causes/advice/snippet.hpp"

namespace tcwatch::causes {

bool is_one_dimensional(const ConvShape& s) {
  return s.dimensions == 1 || (s.dimensions == 2 && s.input[0] == 1 && s.filter[0] == 1);
}

Fix use_channels_last(const Situation& s) {
  if (s.under(Framework::tensorflow)) return {"Use `data_format=\"channels_last\"`."};
  if (s.under(Framework::onnxruntime))
    return {
        "Give the CUDA execution provider the option `prefer_nhwc=1`, in a build that has NHWC operators."};
  if (!s.under(Framework::pytorch)) {
    const bool legacy = s.facts.op.interface() == CallInterface::cudnn_convolution;
    return {"Store activations and filters as NHWC.",
            legacy ? library_code(s, "format = CUDNN_TENSOR_NHWC;\n") : std::nullopt};
  }
  const ConvShape* conv = s.facts.conv();
  if (conv != nullptr && is_one_dimensional(*conv)) {
    return {
        "PyTorch has no such layout for 3-D tensors. Make the layers `Conv2d` with a height of 1, and keep "
        "their activations in NHWC from one to the next."};
  }
  return automatic(s,
                   formatted("Convert the convolutions with `.to(memory_format=torch.channels_last{})`.",
                             conv != nullptr && conv->dimensions == 3 ? "_3d" : ""),
                   {"channels_last", "use_channels_last()"});
}

}  // namespace tcwatch::causes
