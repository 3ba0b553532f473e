tcwatch_command(tcwatch_analysis tcwatch_read_inputs tcwatch_render_json tcwatch_render_text tcwatch_guard_kernel
                tcwatch_capture tcwatch_host)
