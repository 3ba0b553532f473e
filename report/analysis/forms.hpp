// Whether an operation would be faster in an equivalent form.
#pragma once

#include "report/facts/facts.hpp"

namespace tcwatch {

// `judgement` is that of the facts' own operation. The first form that wins becomes its cause.
void try_other_forms(const Facts& f, Judgement& judgement);

}  // namespace tcwatch
