// Matrix products that element-wise kernels compute: a broadcast and a sum, or cdist's direct kernel.
#pragma once

#include <span>

#include "report/import/operators/traffic.hpp"

namespace tcwatch {

// Whether a call may start one. Its kernels must then be operations apart from the same kernels' other work.
bool may_hide_product(std::string_view name);
bool may_hide_product(std::string_view name, const ArgumentList& arguments);

// Of all of a process's operators. Turns the operations of those that do start one into GEMMs.
void reveal_products(std::span<const OperatorCalls> operators);

}  // namespace tcwatch
