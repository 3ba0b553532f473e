tcwatch_library(render_markup tcwatch_base dep::json)
