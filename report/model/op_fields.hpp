// The JSON fields of an operation and its parts. fields.hpp describes the visitor.
#pragma once

#include <cmath>
#include "report/model/op.hpp"

namespace tcwatch {

// T is Type, const for the writer and not for the reader.
template <class T, class Type>
concept Is = std::is_same_v<std::remove_const_t<T>, Type>;

template <class T>
void operand_fields(auto& v, const char* name, T& operands) {
  v.object(name, [&](auto& o) {
    o.known("a", operands.a);
    o.known("b", operands.b);
    o.known("c", operands.c);
    o.known("d", operands.d);
  });
}

void fields(auto& /*v*/, Is<std::monostate> auto& /*no shape*/) {}

void fields(auto& v, Is<GemmShape> auto& s) {
  v.known("m", s.m);
  v.known("n", s.n);
  v.known("k", s.k);
  v("batch", s.batch);
  v.known("trans_a", s.trans_a);
  v.known("trans_b", s.trans_b);
  v.known("lda", s.leading_dimension.a);
  v.known("ldb", s.leading_dimension.b);
  v.known("ldc", s.leading_dimension.c);
  v.known("ldd", s.leading_dimension.d);
  v.known("stride_a", s.batch_stride.a);
  v.known("stride_b", s.batch_stride.b);
  v.known("stride_c", s.batch_stride.c);
  v.known("stride_d", s.batch_stride.d);
  v("order_a", s.order.a);
  v("order_b", s.order.b);
  v("order_c", s.order.c);
  v("order_d", s.order.d);
  v.known("groups", s.groups);
  v.known("multiply_adds_of_all_groups", s.multiply_adds_of_all_groups);
}

void fields(auto& v, Is<ConvShape> auto& s) {
  v.known("n", s.n);
  v.known("c", s.c);
  v.known("k", s.k);
  v("groups", s.groups);
  v("pass", s.pass);
  v.known("layout", s.layout);
  v.extents("input", s.input, s.dimensions);
  v.extents("filter", s.filter, s.dimensions);
  v.extents("stride", s.stride, s.dimensions);
  v.extents("padding", s.padding, s.dimensions);
  v.extents("dilation", s.dilation, s.dimensions);
}

void fields(auto& v, Is<AttentionShape> auto& s) {
  v.known("batch", s.batch);
  v.known("heads", s.heads);
  v.known("seq_q", s.seq_q);
  v.known("seq_kv", s.seq_kv);
  v.known("head_dim", s.head_dim);
  v.known("value_dim", s.value_dim);
  v("causal", s.causal);
  v("pass", s.pass);
}

void fields(auto& v, Is<RnnShape> auto& s) {
  v.known("batch", s.batch);
  v.known("seq_len", s.seq_len);
  v.known("input_size", s.input_size);
  v.known("hidden_size", s.hidden_size);
  v.known("layers", s.layers);
  v.known("directions", s.directions);
  v("cell", s.cell);
  v("pass", s.pass);
}

void fields(auto& v, Is<sass::KernelCode> auto& c) {
  v.through("arch", c.architecture, sass::architecture_name,
            [](const std::string& name) { return sass::parse_architecture(name); });
  v.known("source_sm", c.source_sm);
  v.through(
      "instructions", c.families, [&](std::uint32_t) { return sass::family_names(c); },
      [](const std::vector<std::string>& names) {
        sass::KernelCode code;
        for (const auto& name : names) {
          const auto family = parse_enum<sass::Family>(name);
          if (!family) return std::optional<std::uint32_t>();
          code.add(*family);
        }
        return std::optional(code.families);
      });
  v("instruction_count", c.instructions);
  v("multiply_loop", c.multiply_loop);
}

void fields(auto& v, Is<LaunchConfig> auto& l) {
  v("grid", l.grid);
  v("block", l.block);
  v.known("registers_per_thread", l.registers_per_thread);
  v("shared_bytes", l.shared_bytes);
}

void fields(auto& v, Is<Kernel> auto& k) {
  v.text("name", k.name);
  v("launches", k.launches);
  v("estimated_launches", k.estimated_launches);
  v("tensor_core", k.tensor_core);
  v("evidence", k.evidence);
  v("role", k.role);
  v("gpu_time_ns", k.time_ns);
  v("timed_launches", k.timed_launches);
  v("inferred_launches", k.inferred_launches);
  v("inferred_time_ns", k.inferred_time_ns);
  v("code", k.code);
  v("launch", k.launch);
  v("tensor_pipe", k.tensor_pipe);
}

void fields(auto& v, Is<LibraryLine> auto& l) {
  v.text("file", l.file);
  v.known("line", l.line);
  v("function", l.function);
}

void fields(auto& v, Is<CallSite> auto& s) {
  v("file", s.file);
  v.known("line", s.line);
  v("function", s.function);
  v("range", s.range);
  v("via_forward", s.via_forward);
  v("library", s.library);
}

void fields(auto& v, Is<LayerShare> auto& s) {
  v.text("layer", s.layer);
  v("type", s.type);
  v("share", s.share);
}

// After the counts, on which the estimate rests.
void time_fields(auto& v, auto& tally) {
  v("gpu_time_ns", tally.time_ns);
  auto estimate = tally.estimated_time_ns();
  v("estimated_gpu_time_ns", estimate);
  if constexpr (requires { tally.set_estimate(estimate); }) tally.set_estimate(estimate);
}

void fields(auto& v, Is<RegionShare> auto& s) {
  v.text("region", s.region);
  v("calls", s.calls);
  v("failed_calls", s.failed_calls);
  v("captured_calls", s.captured_calls);
  v("replayed_calls", s.replayed_calls);
  v("unwatched_calls", s.unwatched_calls);
  v("launches", s.launches);
  v("estimated_launches", s.estimated_launches);
  v("timed_launches", s.timed_launches);
  time_fields(v, s);
  v("by_layer", s.by_layer);
  v("call_sites", s.call_sites);
}

void fields(auto& v, Is<SourceShare> auto& s) {
  v("source", s.source);
  v("device", s.device);
  v("calls", s.calls);
  time_fields(v, s);
}

void fields(auto& v, Is<Range> auto& r) {
  v("low", r.low);
  v("typical", r.typical);
  v("high", r.high);
}

// A range of whole nanoseconds.
struct TimeRange {
  Nanoseconds low = 0;
  std::optional<Nanoseconds> typical;  // older reports lack it
  Nanoseconds high = 0;
};

void fields(auto& v, Is<TimeRange> auto& r) {
  v("low", r.low);
  v("typical", r.typical);
  v("high", r.high);
}

void time_range_field(auto& v, const char* name, auto& member) {
  const auto whole = [](double time) { return static_cast<Nanoseconds>(std::min(time + 0.5, 1e18)); };
  v.through(
      name, member,
      [&](const std::optional<Range>& r) {
        return r ? std::optional(TimeRange{whole(r->low), whole(r->typical), whole(r->high)}) : std::nullopt;
      },
      [](const TimeRange& r) {
        const auto low = static_cast<double>(r.low), high = static_cast<double>(r.high);
        return std::optional(
            Range{low, r.typical ? static_cast<double>(*r.typical) : (low + high) / 2, high});
      });
}

template <class Mode>
void mode_field(auto& v, const char* name, Mode& member) {
  v.through(
      name, member, [](const Mode& mode) { return mode.name(); },
      [](const std::string& text) { return std::optional(Mode::named(text)); });
}

void fields(auto& v, Is<AttentionCall> auto& call) {
  v("query", call.query);
  v("key", call.key);
  v("value", call.value);
  v("mask", call.mask);
  v.known("dtype", call.dtype);
  v("causal", call.causal);
}

void fields(auto& v, Is<Traffic> auto& t) {
  v("operator", t.name);
  v("launches", t.launches);
  v("bytes", t.bytes);
  v("elements", t.elements);
  v.known("row", t.row);
  v.known("from", t.from);
  v.known("to", t.to);
  v("gpu_time_ns", t.time_ns);
}

void fields(auto& v, Is<Op> auto& op) {
  v("id", op.id);
  v("kind", op.kind);
  v("api", op.api);
  v("device", op.device);
  v("calls", op.calls);
  v("failed_calls", op.failed_calls);
  v.shape("shape", op.shape, op.kind);
  operand_fields(v, "dtype", op.dtype);
  mode_field(v, "compute_type", op.compute_type);
  mode_field(v, "math_mode", op.math_mode);
  v("verdict", op.judgement->verdict);
  v("evidence", op.judgement->evidence);
  v("causes", op.judgement->causes);
  v("suspect", op.judgement->suspect);
  v("note", op.judgement->note);
  v.through(
      "gpu_time_ns", op.stated_time_ns, [&](const auto& /*stated*/) { return op.gpu_time_ns(); },
      [](std::optional<Nanoseconds> time) { return std::make_optional(time); });
  v.derived("estimated_gpu_time_ns", op.estimated_time_ns());
  time_range_field(v, "predicted_time_ns", op.predicted_time_ns);
  v("floor_time_ns", op.floor_time_ns);
  v("overlapped_ns", op.overlapped_ns);
  v.derived("category", op.cost.category);
  v.derived("cost_ns",
            op.cost.provenance != Provenance::none ? std::optional(std::llround(op.cost.ns)) : std::nullopt);
  v.derived("cost_is",
            op.cost.provenance != Provenance::none ? std::optional(op.cost.provenance) : std::nullopt);
  v.derived("launches", op.launches());
  v.derived("flops", op.flops());
  v.derived("flops_per_second", op.flops_per_second());
  v("failure", op.failure);
  v("captured_calls", op.captured_calls);
  v("replayed_calls", op.replayed_calls);
  v("unwatched_calls", op.unwatched_calls);
  operand_fields(v, "pointer_alignment", op.pointer_alignment);
  v("algorithm", op.algorithm);
  v("epilogue", op.epilogue);
  v("workspace_bytes", op.workspace_bytes);
  v("library_tensor_core", op.library_tensor_core);
  v("scopes", op.scopes);
  v.known("phase", op.phase);
  v("math_attention", op.math_attention);
  v.known("mask", op.mask);
  v("independent", op.independent);
  v("by_inductor", op.by_inductor);
  v("former_ids", op.former_ids);
  v("trial", op.trial);
  v("start_up", op.start_up);
  v("pooled", op.pooled);
  v("pooled_multiply_adds", op.pooled_multiply_adds);
  v("kernels", op.kernels);
  v("traffic", op.traffic);
  v("call_sites", op.call_sites);
  v("packages", op.packages);
  v("layers", op.layers);
  v("by_layer", op.by_layer);
  v("by_region", op.by_region);
  v("by_source", op.by_source);
}

}  // namespace tcwatch
