tcwatch_library(guard_kernel tcwatch_overlay tcwatch_base Threads::Threads)
