// Operations, places and runs in their user's terms. The results are plain text: escape them for the format.
#pragma once

#include <string>

#include "report/model/report.hpp"

namespace tcwatch {

// The framework of the first source that has one.
Framework framework_of(const Run& run);

// "[4096, 768] @ [768, 50257]" under a framework, whose matrices are row-major, and "m=50257 n=4096 k=768"
// without one. Empty if the sizes are not known.
std::string shape_text(const Op& op, Framework framework);

// The name of the kernel that took longest. Empty if none was seen.
std::string main_kernel_name(const Op& op);

// "gemm bf16 [4096, 768] @ [768, 50257]". For kind `kernel`, `kernel_name` stands in for the shape.
std::string describe(const Op& op, Framework framework, std::string_view kernel_name = {});

// Says how much of a sampled run was timed. Empty if all of it was, or none.
std::string sampling_note(const Report& report);

// That, what counts in no share, and the headroom.
std::vector<std::string> notes_on(const Report& report);
std::string launches_text(const Summary& summary);  // "about 2,000 kernel launches"
// What a narrower type would add, in one sentence. Empty if nothing.
std::string headroom_note(const Report& report);

// "about 2.3 ms (1.2 ms to 3.4 ms), predicted", for a finding that has a saving.
std::string gain_text(const Report& report, const Finding& finding);

// Its lines, free of control characters, under a comment that says where they go.
std::string pasteable(const Snippet& snippet);
// The finding's snippet, or the command that applies it where the code is long.
std::optional<Snippet> brief_snippet(const Finding& finding);
std::string tune_command(Precision precision, std::string_view job);

std::string layers_text(const std::vector<std::string>& layers, std::size_t most);  // "a, b (+3 more)"
std::string step_note(const Report& report);                                        // empty without steps
std::string factor_text(double factor);                                             // "1.4x"
std::string speedup_text(const Range& speedup);                                     // "1.6x (1.4 to 1.9)"
std::string time_text(const Range& time);  // "about 2.3 ms (1.2 ms to 3.4 ms)"

std::string describe(const CallSite& site);  // "model.py:88 in forward"
std::string describe(const Device& device);  // its name, or as much as is known
std::string describe(const Source& source);  // "rank 3", else its process or file
std::string describe(const Exit& exit);      // "exited with code 3"

}  // namespace tcwatch
