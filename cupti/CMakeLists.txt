tcwatch_library(cupti tcwatch_live tcwatch_sass dep::cuda_headers)
