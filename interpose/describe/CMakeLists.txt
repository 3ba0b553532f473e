tcwatch_library(describe_calls tcwatch_live dep::cuda_headers)
