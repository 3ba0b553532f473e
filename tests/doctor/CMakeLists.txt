add_library(doctor_libraries SHARED libraries.cpp)
target_link_libraries(doctor_libraries PRIVATE standin cuda::cublasLt)
