// The dense solvers that PyTorch calls. Their header is not needed to build: every parameter is an integer or
// a pointer, and only the sizes of workspaces are returned to the host.

#include <cstdarg>

#include "dryrun/device/api/export.hpp"
#include "dryrun/device/model/work.hpp"
#include "dryrun/device/process.hpp"

namespace tcwatch::dryrun {
namespace {

thread_local cudaStream_t solver_stream = nullptr;

}  // namespace

// Handles are null, so that a function which is missing here fails in the real library, and does not crash.
#define CREATE(name)                                   \
  TCWATCH_EXPORT int cusolverDn##name(void** handle) { \
    store(handle, nullptr);                            \
    return 0;                                          \
  }
#define IGNORE(name)                      \
  TCWATCH_EXPORT int cusolverDn##name() { \
    return 0;                             \
  }
#define SOLVE(name)                                 \
  TCWATCH_EXPORT int cusolverDn##name() {           \
    launch_library_kernel(__func__, solver_stream); \
    return 0;                                       \
  }

// `last` is the position of the size, from 1. The 64-bit interface has a second size just before it.
#define WORKSPACE(name, Size, last)                                             \
  TCWATCH_EXPORT int cusolverDn##name##_bufferSize(void* handle, ...) {         \
    va_list arguments;                                                          \
    va_start(arguments, handle);                                                \
    for (int position = 2; position <= (last); ++position) {                    \
      auto* size = va_arg(arguments, Size*);                                    \
      if (position + (sizeof(Size) > sizeof(int) ? 1 : 0) >= (last)) *size = 1; \
    }                                                                           \
    va_end(arguments);                                                          \
    return 0;                                                                   \
  }                                                                             \
  SOLVE(name)
#define SIZED(name, last) WORKSPACE(name, int, last)
#define SIZED_64(name, last) WORKSPACE(X##name, std::size_t, last)
#define REAL(MACRO, name, ...) \
  MACRO(S##name __VA_OPT__(, ) __VA_ARGS__) MACRO(D##name __VA_OPT__(, ) __VA_ARGS__)
#define COMPLEX(MACRO, name, ...) \
  MACRO(C##name __VA_OPT__(, ) __VA_ARGS__) MACRO(Z##name __VA_OPT__(, ) __VA_ARGS__)
#define ANY(...) REAL(__VA_ARGS__) COMPLEX(__VA_ARGS__)

TCWATCH_EXPORT int cusolverDnSetStream(void* /*handle*/, cudaStream_t stream) {
  solver_stream = stream;
  return 0;
}

// clang-format off
CREATE(Create) CREATE(CreateGesvdjInfo) CREATE(CreateSyevjInfo) CREATE(CreateParams)
IGNORE(Destroy) IGNORE(DestroyGesvdjInfo) IGNORE(DestroySyevjInfo) IGNORE(DestroyParams)
IGNORE(XgesvdjSetMaxSweeps) IGNORE(XgesvdjSetSortEig) IGNORE(XgesvdjSetTolerance) IGNORE(XsyevjSetSortEig)
ANY(SOLVE, getrs) ANY(SOLVE, potrs) ANY(SOLVE, potrfBatched) ANY(SOLVE, potrsBatched) SOLVE(Xpotrs)
ANY(SIZED, geqrf, 6) ANY(SIZED, getrf, 6) ANY(SIZED, potrf, 6) ANY(SIZED, sytrf, 5)
ANY(SIZED, gesvd, 4) ANY(SIZED, gesvdj, 13) ANY(SIZED, gesvdjBatched, 12)
ANY(SIZED, gesvdaStridedBatched, 17)
REAL(SIZED, orgqr, 8) REAL(SIZED, ormqr, 12) REAL(SIZED, syevd, 8) REAL(SIZED, syevjBatched, 8)
COMPLEX(SIZED, ungqr, 8) COMPLEX(SIZED, unmqr, 12) COMPLEX(SIZED, heevd, 8)
COMPLEX(SIZED, heevjBatched, 8)
SIZED_64(geev, 19) SIZED_64(geqrf, 12) SIZED_64(potrf, 10)
SIZED_64(syevBatched, 13) SIZED_64(syevd, 13) SIZED_64(sytrs, 13)
// clang-format on

}  // namespace tcwatch::dryrun
