// The process's own CUPTI, found at run time.
#pragma once

#include <cupti.h>

#include <cstdint>
#include <optional>
#include <string>

#include "capture/host/loader.hpp"

namespace tcwatch::cupti {

// Newer than the oldest headers that tcwatch builds with.
inline constexpr auto kStateDomain = static_cast<CUpti_CallbackDomain>(6);
inline constexpr CUpti_CallbackId kFatalError = 1;

struct Library {
  host::Scope scope;
  TCWATCH_IMPORT(cuptiGetVersion);
  TCWATCH_IMPORT(cuptiGetResultString);
  TCWATCH_IMPORT(cuptiSubscribe);
  TCWATCH_IMPORT(cuptiUnsubscribe);
  TCWATCH_IMPORT(cuptiEnableCallback);
  TCWATCH_IMPORT(cuptiGetDeviceId);
  TCWATCH_IMPORT(cuptiGetGraphNodeId);
  TCWATCH_IMPORT(cuptiActivityRegisterCallbacks);
  TCWATCH_IMPORT(cuptiActivitySetAttribute);
  TCWATCH_IMPORT(cuptiActivityEnable);
  TCWATCH_IMPORT(cuptiActivityDisable);
  TCWATCH_IMPORT(cuptiActivityFlushAll);
  TCWATCH_IMPORT(cuptiActivityGetNextRecord);
  TCWATCH_IMPORT(cuptiActivityGetNumDroppedRecords);

  std::uint32_t version() const;              // 0 if not known
  std::string version_text() const;           // "13.0.1"
  std::string status_text(int status) const;  // "CUPTI_ERROR_NOT_INITIALIZED (15)"
  int device_of(CUcontext context) const;     // 0 if not known
};

// A copy that is already loaded, else the one that the job would load itself. A Python job gets no other: a
// loaded copy takes the soname, and a later `import torch` would bind to it, and fail if it is older.
std::optional<host::Scope> find_library();

}  // namespace tcwatch::cupti
