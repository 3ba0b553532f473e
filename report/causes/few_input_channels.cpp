#include "base/format.hpp"
#include "report/causes/advice/channels_last.hpp"
#include "report/causes/rule.hpp"

namespace tcwatch::causes {
namespace {

struct FewInputChannels final : Rule {
  constexpr FewInputChannels() : Rule(CauseKind::kernel, Topic::shapes) {}

  // With TF32 off, groups would miss Tensor Cores however wide they were.
  bool applies(const Facts& f) const override {
    return f.has_few_channels() && !(f.conv()->groups > 1 && (tf32_off.applies(f) || fma_math.applies(f)));
  }

  std::vector<Fault> faults(const Facts& /*f*/) const override { return one_fault(); }

  bool stands_on_tensor_cores(const Facts& /*f*/) const override { return false; }
  bool rules_out_tensor_cores(const Facts& /*f*/) const override { return true; }

  std::optional<Route> fixed(Route route, const Facts& f, const Fault& /*fault*/) const override {
    if (f.conv() == nullptr || f.conv()->groups > 1) return std::nullopt;
    // With no channels_last for it, cuDNN keeps even a padded one on CUDA cores.
    if (is_one_dimensional(*f.conv()) && f.conv()->layout != TensorLayout::nhwc) return route;
    ConvShape shape = *f.conv();
    if (!gains_by_layout(f)) shape.c = 8;
    shape.layout = TensorLayout::nhwc;
    route.problem.shape = shape;
    route.problem.units = timing::Units::tensor_cores;
    return route;
  }

  Advice advise(const Situation& s) const override {
    const ConvShape conv = s.facts.conv() != nullptr ? *s.facts.conv() : ConvShape{};
    if (conv.groups > 1) {
      return {formatted("A convolution with {} input channels in each group is too narrow for Tensor Cores.",
                        conv.c / conv.groups),
              "wider groups",
              {"Leave it in a trained model. In a new one, give each group a multiple of 8 channels."},
              "Fewer groups make another model."};
    }
    const std::string message = formatted(
        "A convolution with {} input channels is too narrow for Tensor Cores{}. That is normal for a first "
        "layer.",
        conv.c, gains_by_layout(s.facts) ? " in NCHW" : "");
    if (gains_by_layout(s.facts)) return {message, "channels_last", use_channels_last(s), kChannelsLastRisk};
    return {message,
            "padding the first layer's input",
            {formatted("Leave it unless it is a large share. Otherwise pad in_channels {} -> 8 with zeros.",
                       conv.c)},
            "With few channels, Tensor Cores are often no faster: time both.",
            {{conv.c, 8}}};
  }

  // In NHWC cuDNN has Tensor Core kernels for an image's three channels.
  static bool gains_by_layout(const Facts& f) {
    return f.conv() != nullptr && f.conv()->layout != TensorLayout::nhwc && !is_one_dimensional(*f.conv());
  }
};

}  // namespace

const Rule& few_input_channels = FewInputChannels();

}  // namespace tcwatch::causes
