tcwatch_library(read_json tcwatch_model dep::json)
