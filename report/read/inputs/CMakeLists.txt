tcwatch_library(read_inputs tcwatch_gpus tcwatch_read_counters tcwatch_read_json tcwatch_read_kineto tcwatch_read_nsys
                Threads::Threads)
if(EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/../capture/CMakeLists.txt")
  target_link_libraries(tcwatch_read_inputs PUBLIC tcwatch_read_capture)
  target_compile_definitions(tcwatch_read_inputs PRIVATE HAVE_capture)
endif()
