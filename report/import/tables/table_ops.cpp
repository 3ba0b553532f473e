#include "report/import/tables/table_ops.hpp"

#include <algorithm>
#include <cmath>
#include <list>

#include "report/import/operators/matrix_operators.hpp"
#include "report/import/timeline/recorded_arguments.hpp"

namespace tcwatch::tables {
namespace {

// Matching compares every kernel with every call, and among more rows than this it would be chance.
constexpr std::size_t kMostCalls = 1000;

// An operator's row that gives a shape.
struct Call {
  const Entry* entry;
  Op op;
};

Kernel kernel_of(const std::string& name, const Entry& figures) {
  return {{.launches = figures.calls,
           .timed_launches = figures.calls,
           .time_ns = std::llround(figures.time.value)},
          name};
}

// Null unless it is a matrix operator that launched kernels itself. An overload's name may follow its own.
const MatrixOperator* operator_of(const Entry& entry) {
  if (entry.kind != RowKind::cpu_operator || entry.time.value == 0) return nullptr;
  return find_matrix_operator(std::string_view(entry.name).substr(0, entry.name.find(' ')));
}

std::list<Call> calls_in(const PrintedTable& table) {
  std::list<Call> calls;
  for (const Entry& entry : table.entries) {
    const MatrixOperator* called = operator_of(entry);
    if (called == nullptr) continue;
    Op op{{.api = std::string(called->name)}};
    op.calls = entry.calls;
    op.scopes = {op.api};
    describe(*called, unpacked(packed({.sizes = entry.shapes})), called->pass, op);
    if (op.flops_per_call()) calls.push_back({&entry, std::move(op)});
  }
  if (calls.size() > kMostCalls) calls.clear();
  return calls;
}

bool agree(const Entry& one, const Entry& other) {
  return one.calls == other.calls && one.time.matches(other.time);
}

void add_call(Call& call, const Entry& kernel, const Entry& figures, std::vector<Op>& ops) {
  const KernelName name = parse_kernel_name(kernel.name);  // a table has no types
  const DataType output = name.output == DataType::unknown ? name.input : name.output;
  call.op.dtype = {name.input, name.input, output, output};
  call.op.kernels = {kernel_of(kernel.name, figures)};
  ops.push_back(std::move(call.op));
}

void match_one_to_one(std::list<Call>& calls, std::list<const Entry*>& kernels, std::vector<Op>& ops) {
  const std::vector<const Entry*> all(kernels.begin(), kernels.end());
  for (auto call = calls.begin(); call != calls.end();) {
    const auto like_call = [&](const Entry* kernel) { return agree(*kernel, *call->entry); };
    const auto kernel = std::ranges::find_if(kernels, like_call);
    const auto like_kernel = [&](const Call& other) { return agree(**kernel, *other.entry); };
    if (kernel == kernels.end() || std::ranges::count_if(all, like_call) > 1 ||
        std::ranges::count_if(calls, like_kernel) > 1) {
      ++call;
      continue;
    }
    add_call(*call, **kernel, **kernel, ops);
    kernels.erase(kernel);
    call = calls.erase(call);
  }
}

// One kernel often serves all the remaining shapes.
void match_the_rest(std::list<Call>& calls, std::list<const Entry*>& kernels, std::vector<Op>& ops) {
  Entry together;
  for (const Call& call : calls) {
    together.calls += call.entry->calls;
    together.time = together.time + call.entry->time;
  }
  const auto serves_all = [&](const Entry* kernel) { return agree(*kernel, together); };
  if (calls.size() < 2 || std::ranges::count_if(kernels, serves_all) != 1) return;
  const auto kernel = std::ranges::find_if(kernels, serves_all);
  for (Call& call : calls) add_call(call, **kernel, *call.entry, ops);
  kernels.erase(kernel);
}

// cuDNN launches GEMM kernels too. Where those on CUDA cores take all the time of the products' operators,
// the others are its own.
void give_gemms_to_cudnn(const PrintedTable& table, std::vector<Op>& ops) {
  Figure of_products, on_cuda_cores;
  std::string_view other_operator;
  for (const Entry& entry : table.entries) {
    const MatrixOperator* called = operator_of(entry);
    if (called != nullptr && std::holds_alternative<GemmSignature>(called->signature)) {
      of_products = of_products + entry.time;
    } else if (called != nullptr && !std::holds_alternative<AttentionSignature>(called->signature)) {
      other_operator = called->name;
    }
    const KernelName name = entry.kind == RowKind::kernel ? parse_kernel_name(entry.name) : KernelName{};
    if (name.work == KernelWork::gemm && name.tensor_core == false)
      on_cuda_cores = on_cuda_cores + entry.time;
  }
  if (other_operator.empty() || of_products.value == 0 || !of_products.matches(on_cuda_cores)) return;
  for (Op& op : ops) {
    const KernelName name = parse_kernel_name(op.kernels.front().name);
    if (op.scopes.empty() && name.work == KernelWork::gemm && name.tensor_core == true)
      op.scopes = {std::string(other_operator)};
  }
}

}  // namespace

std::vector<Op> ops_of(const PrintedTable& table) {
  std::list<Call> calls = calls_in(table);
  std::list<const Entry*> products;
  std::vector<Op> ops;
  const auto add_kernel = [&](const Entry& entry) {
    ops.push_back({{.kernels = {kernel_of(entry.name, entry)}}});
  };
  for (const Entry& entry : table.entries) {
    if (entry.kind != RowKind::kernel) continue;
    if (!calls.empty() && parse_kernel_name(entry.name).role == KernelRole::matrix) {
      products.push_back(&entry);
    } else {
      add_kernel(entry);
    }
  }
  match_one_to_one(calls, products, ops);
  match_the_rest(calls, products, ops);
  for (const Entry* entry : products) add_kernel(*entry);
  give_gemms_to_cudnn(table, ops);
  return ops;
}

}  // namespace tcwatch::tables
