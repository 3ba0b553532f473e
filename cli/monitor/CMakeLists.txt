tcwatch_library(monitor tcwatch_read_counters Threads::Threads ${CMAKE_DL_LIBS})
target_link_libraries(tcwatch PRIVATE tcwatch_monitor)
