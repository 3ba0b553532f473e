tcwatch_library(read_inputs tcwatch_gpus tcwatch_read_capture tcwatch_read_counters tcwatch_read_json
                tcwatch_read_kineto tcwatch_read_nsys Threads::Threads)
