#include "report/import/capture/framework_operators.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "report/import/operators/matrix_operators.hpp"
#include "report/model/identity.hpp"

namespace tcwatch {
namespace {

// The kind, shape and types that a description gives. Of kind `kernel` for an unknown operator.
Op described_by(std::string_view description) {
  const MatrixOperator* called = find_matrix_operator(description.substr(0, description.find('\n')));
  if (called == nullptr) return {};
  const ArgumentList arguments = described_arguments(description);
  Op op{{.api = std::string(called->name)}};
  describe(*called, arguments, called->pass, op);
  if (called->name == kMathAttention) op.math_attention = math_attention_call(arguments);
  return op;
}

}  // namespace

void FrameworkOperators::note(const capture::Record& record) {
  if (record.type != static_cast<std::uint32_t>(capture::RecordType::op)) return;
  const auto op = record.as<capture::OpRecord>();
  if (op && op->call.kind != OpKind::kernel)
    done_by_libraries_.emplace(op->framework_operator, op->call.device);
}

Op FrameworkOperators::op_of(const capture::OpRecord& record, std::string_view description) const {
  const Op op = described_by(description);
  const bool is_call =
      op.flops_per_call() && !done_by_libraries_.contains({record.framework_operator, record.call.device});
  return is_call ? op : Op{{.trial = record.call.trial != 0}};
}

void FrameworkOperators::inform_library_call(Op& call, std::string_view description) {
  const Op around = described_by(description);
  call.math_attention = around.math_attention;
  call.independent = description == "tcwatch::independent";  // from python/tcwatch/_loops.py
  auto* attention = std::get_if<AttentionShape>(&call.shape);
  const auto* asked = std::get_if<AttentionShape>(&around.shape);
  if (attention != nullptr && asked != nullptr) attention->causal = asked->causal;
}

void FrameworkOperators::finish(Op& op) {
  if (op.kind == OpKind::kernel) {
    op.calls = 0;
    return;
  }
  // Without sizes, each kernel is an operation of its own.
  for (const Kernel& kernel : op.kernels) op.former_ids.push_back(id_of(Op{{.kernels = {kernel}}}));
}

}  // namespace tcwatch
