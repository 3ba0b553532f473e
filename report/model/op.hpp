// One distinct operation.
// An empty string or optional, and a size of 0, mean "not known".
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "capture/problem.hpp"
#include "report/model/modes.hpp"
#include "report/model/range.hpp"
#include "report/model/tally.hpp"
#include "report/model/vocabulary.hpp"
#include "report/names/kernel_name.hpp"
#include "sass/kernel_code.hpp"

namespace tcwatch {

using Shape = std::variant<std::monostate, GemmShape, ConvShape, AttentionShape, RnnShape>;

TCWATCH_ENUM(Phase, unknown, forward, backward)

struct LibraryLine {
  std::string file;
  int line = 0;
  std::string function;  // "LlamaMLP.forward"
  bool operator==(const LibraryLine&) const = default;
};

struct CallSite {
  std::string file;  // for a native caller, its executable or library
  int line = 0;
  std::string function;
  std::string range;         // the enclosing NVTX range or profiler annotation
  bool via_forward = false;  // the line of the forward operation that this backward one was matched to
  std::optional<LibraryLine> library;  // the installed model library's line beneath this one
  bool operator==(const CallSite&) const = default;
};

struct Kernel : Tally {
  std::string name;  // as recorded, mangled or not
  std::optional<sass::KernelCode> code;
  std::optional<LaunchConfig> launch;  // of one launch
  std::optional<double> tensor_pipe;   // measured share of cycles in which the tensor pipe was active

  // Set by the judge.
  KernelName parsed;  // what its name says; also set in a report that is read back
  KernelRole role = KernelRole::unknown;
  std::optional<bool> tensor_core;
  Evidence evidence = Evidence::none;
};

// One source's part of a merged operation.
struct SourceShare : Tally {
  std::size_t source = 0;
  std::size_t device = 0;
};

// Layers that share a shape share an operation. This is one's part of it, going by a sample of the calls.
struct LayerShare {
  std::string layer;  // as `named_modules()` has it, with repeats folded: "model.layers.*.mlp.down_proj"
  std::string type;   // the module's class: "Linear"
  double share = 0;   // of the operation's calls; what is missing from 1 ran in no known layer
};

// The part of an operation that ran in one region, or in a region inside that.
struct RegionShare : Tally {
  std::string region;
  std::vector<LayerShare> by_layer;
  std::vector<CallSite> call_sites;
};

// The arguments of a call of scaled_dot_product_attention.
struct AttentionCall {
  std::vector<std::int64_t> query, key, value, mask;  // sizes; the mask's are empty without one
  DataType dtype{};                                   // before the math back end widens it
  bool causal = false;
};

// Of fused attention. Only a dry run can know that a mask hides nothing.
TCWATCH_ENUM(AttentionMask, unknown, none, hides_nothing, given)

// The launches of a kernel that multiplies nothing, for one of a framework's operators on tensors of one
// size.
struct Traffic {
  std::string name;  // the operator's: "aten::add". Empty for the sum of those past the cap
  std::uint64_t launches = 0;
  double bytes = 0;       // that each launch reads and writes
  double elements = 0;    // in the largest tensor that it goes through
  std::int64_t row = 0;   // that tensor's last size
  DataType from{}, to{};  // of what it reads first, and of what it writes
  std::optional<Nanoseconds> time_ns;
};

// Joins it to an equal entry.
void add_traffic(std::vector<Traffic>& all, Traffic more);

struct Judgement {
  Verdict verdict = Verdict::unknown;
  Evidence evidence = Evidence::none;
  std::vector<Cause> causes;  // the main one first
  bool suspect = false;       // outside any call, and looks like matrix work on CUDA cores
  std::string note;           // why it is unknown, or which evidence conflicts
};

// Through what a call was made. Advice and defaults differ between them.
TCWATCH_ENUM(CallInterface, framework, triton, cublas, cublas_ex, cublas_lt, cudnn, cudnn_convolution)

// What a reader fills in. Kind `kernel` has no calls: it is one kernel name, launched outside any known call.
struct Recorded : Calls {
  OpKind kind = OpKind::kernel;
  std::string api;         // "cublasGemmEx"; in a trace, the operator: "aten::addmm"
  std::size_t device = 0;  // index into Run::devices; after a merge, the first that ran it
  std::string failure;     // the status of a failed call

  Shape shape;
  Operands<DataType> dtype;
  Operands<std::uint8_t> pointer_alignment;  // in bytes, at most kFullAlignment
  ComputeType compute_type;
  MathMode math_mode;
  std::string algorithm;             // or cuDNN's engine. A label, only ever shown and compared
  bool tensor_op_algorithm = false;  // one of cuBLAS's that allowed Tensor Cores before Ampere
  std::string epilogue;
  std::optional<std::uint64_t> workspace_bytes;
  std::optional<bool> library_tensor_core;  // cuDNN's engine note, or cuBLASLt's algorithm flags

  // The framework's operators around the call, innermost first: "aten::bmm", "aten::matmul",
  // "aten::_scaled_dot_product_attention_math".
  std::vector<std::string> scopes;
  std::optional<AttentionCall> math_attention;  // the call that fell to the math back end, and issued this
  AttentionMask mask{};
  bool independent = false;  // seen in a loop of products of which none needs another's result
  Phase phase = Phase::unknown;
  bool by_inductor = false;  // issued by the code that torch.compile generates
  bool trial = false;        // run only to choose an algorithm
  bool start_up = false;     // run only before the first step
  // Stands for calls past the cap on distinct operations. Its shape, if any, is that of the first of them.
  bool pooled = false;
  std::optional<double> pooled_multiply_adds;  // the mean of its calls
  std::vector<Kernel> kernels;
  // Of as many of its launches as had sizes. A GEMM has some only if element-wise kernels compute it.
  std::vector<Traffic> traffic;
  std::vector<CallSite> call_sites;
  // The installed Python packages on the call path, to two levels and without PyTorch itself:
  // "transformers.trainer", "transformers.models", "lightning.pytorch", "bitsandbytes.nn".
  std::vector<std::string> packages;
  std::vector<std::string> layers;  // the names in `by_layer`, the largest share first
  std::vector<LayerShare> by_layer;
  std::vector<RegionShare> by_region;
  std::optional<Nanoseconds> overlapped_ns;  // the part of its time in which another kernel ran too
  std::vector<std::string> former_ids;       // those that the same work has without operators' sizes
  std::vector<SourceShare> by_source;
  std::optional<Nanoseconds> stated_time_ns;  // a report's own total, where its kernels do not add up to it
};

TCWATCH_ENUM(Category, matrix, copies, other, collective, trial, start_up)
// Where a time comes from. An estimate scales measured launches up to all of them.
TCWATCH_ENUM(Provenance, none, predicted, estimated, measured)

// An operation's entry in the ledger.
struct Cost {
  Category category{};
  Provenance provenance{};
  double ns = 0;
  double weight = 0;  // in shares: its time or its FLOPs, by the ledger's basis
};

// What the analysis adds. An operation read back from a report keeps it.
struct Concluded {
  std::string id;
  std::optional<Judgement> judgement;
  std::optional<Range> predicted_time_ns;    // of all its runs, on the route that it took
  std::optional<Nanoseconds> floor_time_ns;  // the least that their useful work takes on this GPU
  Cost cost;
};

struct Op : Recorded, Concluded {
  CallInterface interface() const;
  bool is_cudnn() const { return interface() >= CallInterface::cudnn; }
  // The job's own work. Nothing else bears on a finding, a share or a gain.
  bool counts() const { return !trial && !start_up; }
  Tally tally() const;
  std::uint64_t launches() const;
  std::uint64_t runs() const;  // how often its work was done
  std::optional<Nanoseconds> kernel_time_ns() const;
  std::optional<Nanoseconds> gpu_time_ns() const;  // of all its kernels, helpers included
  // Of all its runs, where only some were timed.
  std::optional<Nanoseconds> estimated_time_ns() const;
  std::optional<double> time_per_run_ns() const;  // of those that were timed
  std::optional<double> flops_per_call() const;
  std::optional<double> flops() const;           // of all its runs, if they count
  std::optional<double> bytes_per_call() const;  // the least that must cross the memory bus
  std::optional<double> flops_per_second() const;
  Verdict verdict() const { return judgement ? judgement->verdict : Verdict::unknown; }
  bool has(Cause cause) const;
  // The job's own work that ran, and multiplied matrices or may have.
  bool is_matrix_work() const { return verdict() != Verdict::non_matrix && counts() && runs() > 0; }
  bool on_tensor_cores() const { return verdict() == Verdict::tensor_core || verdict() == Verdict::degraded; }
  const Kernel* main_kernel() const;  // the matrix kernel that took longest. Null if no kernel was seen
};

void parse_kernel_names(std::vector<Op>& ops);

double element_bytes(DataType type);       // 0.5 for FP4, 0 if unknown
int flops_of_multiply_add(DataType type);  // 2, or 8 for complex numbers

// The size of a problem: multiply-adds, and the distinct elements of its two inputs and its output.
struct Work {
  double multiply_adds = 0;
  double a = 0, b = 0, d = 0;
};

// A product whose groups divide one of its sizes, as a batch of equal ones. Any other as it is.
GemmShape evenly_grouped(GemmShape shape);

Work work_of(const Shape& shape);  // all 0 where a size is not known
int gates_of(RnnCell cell);

}  // namespace tcwatch
