#include "report/names/motion.hpp"

#include "base/text.hpp"

namespace tcwatch::names {
namespace {

struct Mark {
  std::string_view part;
  Motion motion;
  std::string_view with = {};
};

// The first that the name holds decides. PyTorch's general kernels differ only in their template arguments.
// clang-format off
constexpr Mark kMarks[] = {
    {"triton_", Motion::generated},
    {"multi_tensor_apply", Motion::optimiser},
    {"catarray", Motion::concat},
    {"fillfunctor", Motion::fill}, {"distribution_", Motion::fill},
    {"index_put", Motion::scatter}, {"indexfunc", Motion::scatter}, {"indexing_backward", Motion::scatter},
    {"scatter_gather", Motion::scatter, "reduce"}, {"scatter_add", Motion::scatter},
    {"embedding_backward", Motion::scatter}, {"compute_grad_weight", Motion::scatter},
    {"vectorized_scatter", Motion::scatter}, {"tensorassign", Motion::gather},
    {"gather", Motion::gather}, {"indexselect", Motion::gather}, {"index_elementwise", Motion::gather},
    {"embeddingbag", Motion::gather}, {"nll_loss", Motion::gather},
    {"_copy_kernel", Motion::cast, "vectorized_elementwise"}, {"_copy_kernel", Motion::cast, "unrolled_elementwise"},
    {"_copy_kernel", Motion::copy}, {"copy_device_to_device", Motion::copy}, {"chunk_copy", Motion::copy},
    {"transpose_copy", Motion::copy}, {"memcpy", Motion::cast}, {"converttofloat8", Motion::cast},
    {"vectorized_elementwise", Motion::elementwise}, {"fused_dropout", Motion::elementwise},
    {"elementwise_kernel", Motion::strided},
    {"softmax_warp", Motion::softmax}, {"softmaxforwardreg", Motion::softmax}, {"softmax", Motion::long_softmax},
    {"reduce_kernel", Motion::reduction},
    {"radix", Motion::sort}, {"topk", Motion::sort}, {"sort", Motion::sort},
    {"norm", Motion::norm}, {"bn_fw", Motion::norm}, {"bn_bw", Motion::norm}, {"gammabeta", Motion::norm},
    {"rowwisemoments", Motion::reduction},
};
// clang-format on

}  // namespace

Motion motion_of(std::string_view name) {
  const std::string lower = to_lower(name);
  for (const Mark& mark : kMarks) {
    if (contains(lower, mark.part) && contains(lower, mark.with)) return mark.motion;
  }
  return Motion::other;
}

}  // namespace tcwatch::names
