tcwatch_library(render_json tcwatch_model dep::json)
