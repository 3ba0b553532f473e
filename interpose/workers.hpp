// A worker that its parent ends with SIGTERM or SIGINT, as a pool or a server does, has not failed. It cannot
// say so itself, so the shim wraps kill, and a parent that then exits with 0 marks those workers' captures
// complete.
#pragma once

namespace tcwatch::interpose {

// To be called at start-up.
void watch_workers();
// Does now what is otherwise done at exit.
void mark_terminated_workers();

}  // namespace tcwatch::interpose
