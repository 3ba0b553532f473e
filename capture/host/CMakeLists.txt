tcwatch_library(host tcwatch_base Threads::Threads ${CMAKE_DL_LIBS})
# The shim is loaded at start-up, so a thread-local variable can be one instruction away.
target_compile_options(tcwatch_host PUBLIC -ftls-model=initial-exec)
