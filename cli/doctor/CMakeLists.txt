tcwatch_command(tcwatch_analysis tcwatch_render_json tcwatch_host dep::json dep::cuda_headers ${CMAKE_DL_LIBS})
add_subdirectory(workload)
