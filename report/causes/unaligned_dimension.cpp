#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"
#include "report/causes/advice/fused_attention.hpp"
#include "report/causes/advice/misalignment.hpp"
#include "report/causes/advice/padding.hpp"
#include "report/causes/advice/snippet.hpp"
#include "report/causes/advice/source.hpp"
#include "report/causes/rule.hpp"

namespace tcwatch::causes {
namespace {

struct UnalignedDimension final : Misaligned {
  constexpr UnalignedDimension() : Misaligned(Cause::unaligned_dimension) {}

  bool applies(const Facts& f) const override {
    return !numbers_of(f).empty() || (has_unexplained_slow_kernel(f) && !f.op.flops_per_call());
  }

  std::optional<Route> fixed(Route route, const Facts& f, const Fault& fault) const override {
    if (!maker_of_sizes(f).empty()) return route;
    // A long sum of outer products has no weight that could be padded once.
    const GemmShape* s = f.gemm();
    if (s != nullptr && s->trans_b == Transpose::transpose && s->k > s->m && !is_backward(f.op) &&
        !copies_pay(f, fault))
      return route;
    for (const Misalignment& number : fault.numbers) pad(route, number, f);
    if (copies_pay(f, fault)) add_copies(route, f, fault);
    return aligned(route, f, fault);
  }

  Advice advise(const Situation& s) const override {
    const Fault& fault = s.root.symptoms.front().fault;
    if (fault.numbers.empty()) return unrecorded_size(s);
    const std::int64_t size = fault.numbers.front().value;
    const std::int64_t needed = kFullAlignment / fault.numbers.front().bytes * (size & -size);
    if (const auto maker = maker_of_sizes(s.facts); !maker.empty()) {
      return {formatted("{} is not a multiple of {}, {}. PyTorch's {} makes that size itself.", size, needed,
                        consequence(s), maker),
              "a change in PyTorch",
              {"None: no caller can pad it."},
              "None."};
    }
    const std::string term = terms_of(s);
    const bool varying = s.root.subject == kVaryingSizes;
    Advice advice =
        varying || is_from_data(s, size) ? pad_the_data(s, term, size) : pad_the_model(s, term, size);
    advice.message =
        varying ? formatted("Sizes that vary ({}) are not multiples of {}, {}.", values_of(s), needed,
                            consequence(s))
                : formatted("{} ({}) is not a multiple of {}, {}.", size, term, needed, consequence(s));
    if (s.source.kind == SourceKind::dry_run && s.facts.op.by_inductor) {
      advice.message += " On a GPU, torch.compile may pad it by itself, which a dry run cannot know.";
    }
    return advice;
  }

  // Padding a trained model at the call copies the operands that have the size. Half of those copies serve
  // the backward pass again.
  static void add_copies(Route& route, const Facts& f, const Fault& fault) {
    if (f.gemm() == nullptr || f.gemm()->batch > 1 || fault.follows_data) return;
    const Work work = work_of(f.op.shape);
    for (const Misalignment& number : fault.numbers) {
      // A weight's gradient reads the copy that was padded for the input's.
      if (number.name == Dimension::n && is_backward(f.op)) continue;
      for (const double elements :
           {number.name == Dimension::n ? work.b : work.a, number.name == Dimension::k ? work.b : work.d})
        route.add_pass(Motion::copy, elements * (is_backward(f.op) ? 0.5 : 1),
                       2 * element_bytes(f.seen.input), f.hardware);
    }
  }

  // With few rows, as in decoding, copying the weight takes longer than the product. It is then padded once.
  static bool copies_pay(const Facts& f, const Fault& fault) {
    const auto before = route_of(f);
    if (!before) return true;
    Route after = aligned(*before, f, {.numbers = before->misaligned});
    add_copies(after, f, fault);
    return after.other_ns == 0 || may_pay(*before, after, f.hardware);
  }

  static bool copies_mostly_pay(const Situation& s) {
    double balance = 0;
    for (const Symptom& one : s.root.symptoms) {
      balance += one.facts->op.predicted_time_ns.value_or(Range{}).typical *
                 (copies_pay(*one.facts, one.fault) ? 1 : -1);
    }
    return balance >= 0;
  }

  static void pad(Route& route, const Misalignment& number, const Facts& f) {
    const std::int64_t size = rounded_up(number.value, multiple_for(f));
    if (auto* s = std::get_if<GemmShape>(&route.problem.shape)) {
      (number.name == Dimension::m ? s->m : number.name == Dimension::n ? s->n : s->k) = size;
    }
    if (auto* s = std::get_if<ConvShape>(&route.problem.shape);
        s != nullptr && number.name != Dimension::positions) {
      (number.name == Dimension::c ? s->c : s->k) = size * s->groups;
    }
    if (auto* s = std::get_if<AttentionShape>(&route.problem.shape)) s->head_dim = size;
    if (auto* s = std::get_if<RnnShape>(&route.problem.shape)) s->hidden_size = size;
  }

  // A product of the rows with themselves, as for similarities, has their count on both sides.
  static bool counts_rows(const Facts& f, std::int64_t size) {
    const GemmShape* s = f.gemm();
    return s != nullptr && s->batch == 1 && !is_backward(f.op) && s->m == size && s->n == size &&
           !in_linear_layer(f);
  }

  static bool is_from_data(const Situation& s, std::int64_t size) {
    if (s.under(Framework::none) || s.facts.context.head_sizes.contains(size)) return false;
    const auto& symptoms = s.root.symptoms;
    return std::ranges::all_of(symptoms, [](const Symptom& one) { return one.fault.follows_data; }) ||
           std::ranges::any_of(symptoms, [&](const Symptom& one) { return counts_rows(*one.facts, size); });
  }

  static Advice pad_the_data(const Situation& s, const std::string& term, std::int64_t size) {
    const std::int64_t multiple = multiple_for(s.facts);
    const std::int64_t next = rounded_up(size, multiple);
    const bool has_remedy = s.facts.gemm() != nullptr && s.root.subject != kVaryingSizes;
    if (is_made_by_library(s)) {
      const std::string text =
          "The model's library makes this size from its input's, so it can be padded only at the call.";
      return {.action = "padding at the call",
              .fix = has_remedy ? pad_at_the_call(s, text, size) : Fix{text},
              .risk = "The copies may cost what it saves: time both."};
    }
    Fix fix{formatted("Pad {} to a multiple of {} in each batch ({} -> {}).", term, multiple, size, next)};
    if (s.uses("transformers"))
      fix.text += formatted(" Tokenizers and collators take `pad_to_multiple_of={}`.", multiple);
    if (s.under(Framework::none)) {
      fix.snippet = padded_numbers_code(s);
    } else if (s.facts.gemm() != nullptr) {
      fix.snippet = pytorch_code(
          s, Placement::line,
          formatted("x = torch.nn.functional.pad(x, (0, 0, 0, -x.shape[-2] % {}))  # [..., rows, features]\n",
                    multiple));
    }
    if (has_remedy) fix.remedy = pad_at_the_call(s, "", size).remedy;
    Advice advice{.action = "padding the batches",
                  .fix = fix,
                  .risk = "Padded positions must be masked out, or results change."};
    if (s.root.subject != kVaryingSizes) advice.changes = {{size, next}};
    return advice;
  }

  static Advice pad_the_model(const Situation& s, const std::string& term, std::int64_t size) {
    Advice advice{.action = s.layers.size() == 1 ? "padding the layer " + s.layers.front()
                                                 : formatted("padding the size {}", size),
                  .changes = changes_for(size, s.facts)};
    std::vector<std::string> others;
    for (const auto& [from, to] : std::span(advice.changes).subspan(1))
      others.push_back(formatted("{} -> {}", from, to));
    const std::string change = formatted("{} {} -> {}{}", term, size, advice.changes.front().to,
                                         others.empty() ? "" : ", and with it " + join(others, ", "));
    const bool in_pytorch = s.under(Framework::pytorch);
    const std::string at_the_call =
        formatted("Pad at the call, which keeps the checkpoint. To train from scratch, change {}.", change);
    advice.risk = "Padding at the call changes only rounding, and its copies are counted in the gain.";
    if (is_lora_rank(s)) {
      advice.fix.text = formatted("Change the LoRA rank {} -> {}, and scale `lora_alpha` with it.", size,
                                  advice.changes.front().to);
      advice.risk = "An adapter that is already trained no longer fits.";
    } else if (in_pytorch && !copies_mostly_pay(s)) {
      advice.fix = {
          formatted("Pad the weight once and slice the result: a copy at each call would cost what it "
                    "saves. To train, change {}.",
                    change),
          pytorch_code(s, Placement::line, body_of("pad_weight_once"))};
      advice.risk = "The padded copy takes memory, and does not follow changes to the weight.";
    } else if (in_pytorch && s.facts.op.kind == OpKind::attention) {
      advice.fix = fuse_attention(s, at_the_call, {.head = size});
    } else if (in_pytorch && has_code(s)) {
      advice.fix = pad_at_the_call(s, at_the_call, size);
    } else {
      advice.fix = {formatted("Pad {}.", change), has_code(s) ? padded_numbers_code(s) : std::nullopt};
      advice.risk = "The padding must be zeros or be masked out, and a checkpoint's weights need it too.";
    }
    return advice;
  }

  // No variable holds a group's channels or the count of positions.
  static bool has_code(const Situation& s) {
    const ConvShape* conv = s.facts.conv();
    if (conv == nullptr) return s.facts.op.kind == OpKind::gemm;
    return conv->groups == 1 && s.root.symptoms.front().fault.numbers.front().name != Dimension::positions;
  }

  // The operator of PyTorch that makes the product's sizes itself. Empty where they are its caller's.
  static std::string_view maker_of_sizes(const Facts& f) {
    for (const std::string_view name :
         {"cdist", "euclidean_dist", "linalg_eig", "linalg_svd", "linalg_qr", "matrix_exp", "trilinear"}) {
      if (f.in_scope(name)) return name;
    }
    return {};
  }

  // Such as the tokens of an image, or of a window. Those of a text are the user's to pad.
  static bool is_made_by_library(const Situation& s) {
    return s.uses("timm") || s.uses("torchvision.models") || s.uses("diffusers") || s.uses("torchaudio");
  }

  // Every other odd size of an adapter is its base layer's too.
  static bool is_lora_rank(const Situation& s) {
    const auto in_adapter = [](const std::string& layer) { return contains(layer, "lora_"); };
    return !s.layers.empty() && std::ranges::all_of(s.layers, in_adapter);
  }

  static bool looks_linear(const Facts& f) {
    const GemmShape* s = f.gemm();
    if (s == nullptr || s->batch != 1 || is_backward(f.op)) return false;
    return contains(f.op.api, "linear") || contains(f.op.api, "addmm") || f.in_scope("linear") ||
           f.in_scope("addmm") || (s->trans_a == Transpose::transpose && s->trans_b == Transpose::none);
  }

  static bool in_linear_layer(const Facts& f) {
    return std::ranges::any_of(f.op.by_layer, [](const LayerShare& one) {
      return one.type == "Linear" && !contains(one.layer, "lora_") && !contains(one.layer, "base_layer");
    });
  }

  // Empty where the operation does not show what the number is to its user, as in a backward GEMM.
  static std::string_view term_for(const Facts& f, Dimension name, bool framework) {
    if (const ConvShape* conv = f.conv()) {
      if (name == Dimension::c) return conv->groups > 1 ? "in_channels per group" : "in_channels";
      if (name == Dimension::k) return conv->groups > 1 ? "out_channels per group" : "out_channels";
      return "the input's spatial size";
    }
    if (f.gemm() == nullptr || !framework) return name_of(name);
    if (counts_rows(f, f.gemm()->m) && name != Dimension::k) return "the row count";
    if (looks_linear(f))
      return name == Dimension::m ? "out_features" : name == Dimension::k ? "in_features" : "the row count";
    return f.gemm()->batch > 1 ? "the sequence length or other batched size" : "";
  }

  static std::string terms_of(const Situation& s) {
    std::vector<std::string> terms;
    for (const Symptom& symptom : s.root.symptoms) {
      for (const Misalignment& number : symptom.fault.numbers) {
        const auto term = term_for(*symptom.facts, number.name, !s.under(Framework::none));
        if (!term.empty() && std::ranges::find(terms, term) == terms.end()) terms.emplace_back(term);
      }
    }
    // One width can be a layer's output and the next one's input. Any other term is vaguer than a parameter's
    // name.
    const auto vague = [](const std::string& term) { return term.starts_with("the "); };
    const bool named = !std::ranges::all_of(terms, vague);
    if (named) std::erase_if(terms, vague);
    terms.resize(std::min<std::size_t>(terms.size(), named ? 2 : 1));
    return terms.empty() ? "the matrix dimension" : join(terms, " and ");
  }
};

}  // namespace

const Rule& unaligned_dimension = UnalignedDimension();

}  // namespace tcwatch::causes
