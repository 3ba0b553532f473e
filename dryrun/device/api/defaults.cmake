# Gives every function in NVIDIA's headers that could be passed a fake handle a default, so that none reaches the real
# library. A call that only computes does nothing, and any other is refused by name. The defaults are weak: a
# definition in this folder or a line in aliases.ld replaces one.

set(name "[A-Za-z0-9_]+")

# functions_in(RESULT PREFIX PATTERN HEADER...): the names starting with PREFIX in each match of PATTERN.
function(functions_in result prefix pattern)
  set(names "")
  foreach(header IN LISTS ARGN)
    file(READ "${header}" text)
    string(REGEX MATCHALL "${pattern}" matches "${text}")
    list(TRANSFORM matches REPLACE "\\([ \n]*(const )?${prefix}(Lt)?Handle_t$" "")
    list(TRANSFORM matches REPLACE ".*[ (\n](${prefix}${name}).*" "\\1")
    list(APPEND names ${matches})
  endforeach()
  list(REMOVE_DUPLICATES names)
  set(${result} ${names} PARENT_SCOPE)
endfunction()

# write_defaults(SOURCE LINKER_SCRIPT)
function(write_defaults source linker_script)
  set(runtime_headers "${TCWATCH_INCLUDE_cuda_h}/cuda_runtime_api.h")
  set(driver_headers "${TCWATCH_INCLUDE_cuda_h}/cuda.h")
  file(GLOB cudnn_headers "${TCWATCH_INCLUDE_cudnn_h}/cudnn_*.h")

  functions_in(runtime cuda "CUDARTAPI[ \n]+cuda${name}" ${runtime_headers})
  # These work without a driver.
  list(REMOVE_ITEM runtime cudaCreateChannelDesc cudaRuntimeGetVersion)
  functions_in(driver cu "CUDAAPI[ \n]+cu${name}|[ (]cu${name}_v[0-9]" ${driver_headers})
  list(FILTER driver EXCLUDE REGEX "^cuda")
  functions_in(cublas cublas "[ \n]cublas${name}\\([ \n]*cublas(Lt)?Handle_t"
               "${TCWATCH_INCLUDE_cublasLt_h}/cublas_api.h" "${TCWATCH_INCLUDE_cublasLt_h}/cublasLt.h")
  functions_in(cudnn cudnn "[ \n]cudnn${name}\\([ \n]*(const )?cudnnHandle_t" ${cudnn_headers})
  list(APPEND cudnn cudnnGetDropoutDescriptor)

  # Among the calls that take a handle, those that return data to the host.
  set(cublas_questions "Get|Algo|[Dd]ot|[Nn]rm2|[Aa]sum|[Aa]max|[Aa]min|[Rr]otm?g|ge(qrf|ls|trs)")
  set(cudnn_questions "Get|Find|Query|Make|CudaGraph")

  set(code "#include \"dryrun/device/api/export.hpp\"\nusing namespace tcwatch::dryrun;\n")
  foreach(library runtime driver cublas cudnn)
    foreach(function IN LISTS ${library})
      string(APPEND code "TCWATCH_EXPORT __attribute__((weak)) int ${function}")
      if(DEFINED ${library}_questions AND NOT function MATCHES "${${library}_questions}")
        string(APPEND code "(const void* handle) { return skip_${library}(handle, __func__); }\n")
      else()
        string(APPEND code "() { return refuse_${library}(__func__); }\n")
      endif()
    endforeach()
  endforeach()
  file(CONFIGURE OUTPUT "${source}" CONTENT "${code}" @ONLY)

  # The forms for a per-thread default stream.
  set(aliases "")
  foreach(suffix PTSZ PTDS)
    functions_in(functions cu "_API_${suffix}\\(cu${name}" ${runtime_headers} ${driver_headers})
    string(TOLOWER ${suffix} suffix)
    foreach(function IN LISTS functions)
      if(function IN_LIST runtime OR function IN_LIST driver)
        string(APPEND aliases "${function}_${suffix} = ${function};\n")
      endif()
    endforeach()
  endforeach()
  file(CONFIGURE OUTPUT "${linker_script}" CONTENT "${aliases}" @ONLY)
endfunction()
