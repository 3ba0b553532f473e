// The shim from start-up to exit.
#pragma once

namespace tcwatch::interpose {

// To be called before any GPU work. Cheap after the first time.
void start_watching();

}  // namespace tcwatch::interpose
