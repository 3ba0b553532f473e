// NCCL's communicators and groups.
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <vector>

#include "base/error.hpp"
#include "base/text.hpp"
#include "dryrun/device/api/nccl.hpp"
#include "dryrun/device/model/work.hpp"

namespace tcwatch::dryrun {

struct UniqueId {
  std::array<char, 128> bytes;
};

namespace {

struct Group {
  int depth = 0;
  std::vector<std::function<void()>> receiving;
};

// Leaked, since a thread's destructors run before the program's static ones.
Group& open_group() {
  thread_local auto* const group = new Group;
  return *group;
}

NcclResult attempt(const std::function<void()>& work) {
  try {
    work();
    return kNcclSuccess;
  } catch (const Error& error) {
    refuse_once(formatted("NCCL: {}", error.what()));
    return kNcclSystemError;
  }
}

NcclResult join(Communicator** result, std::string_view id, int size, int rank, int device) {
  if (result == nullptr || rank < 0 || rank >= size) return kNcclInvalidArgument;
  return attempt([&] { *result = new Communicator{rank, size, device, Mailbox(stable_digest(id), rank)}; });
}

struct Placement {
  int color;
  int key;
  int rank;
  auto operator<=>(const Placement&) const = default;
};

// The ranks that chose the same color as `own`, in their new order.
std::vector<Placement> fellows(Communicator& parent, const Placement& own) {
  std::vector<Placement> result;
  for (int peer = 0; peer < parent.size; ++peer) {
    Placement placement{};
    parent.mailbox.receive(peer, Mailbox::Channel::collective)
        .copy(reinterpret_cast<char*>(&placement), sizeof placement);
    if (placement.color == own.color) result.push_back(placement);
  }
  std::ranges::sort(result);
  return result;
}

}  // namespace

NcclResult communicate(const std::function<void()>& sending, std::function<void()> receiving) {
  if (const NcclResult status = attempt(sending); status != kNcclSuccess) return status;
  if (open_group().depth == 0) return attempt(receiving);
  open_group().receiving.push_back(std::move(receiving));
  return kNcclSuccess;
}

TCWATCH_EXPORT NcclResult ncclGroupStart() {
  ++open_group().depth;
  return kNcclSuccess;
}

TCWATCH_EXPORT NcclResult ncclGroupEnd() {
  Group& group = open_group();
  if (group.depth == 0) return kNcclInvalidUsage;
  if (--group.depth > 0) return kNcclSuccess;
  return attempt([&] {
    for (const auto& receive : std::exchange(group.receiving, {})) receive();
  });
}

TCWATCH_EXPORT NcclResult ncclGetUniqueId(UniqueId* id) {
  *id = {};
  const auto now = std::chrono::system_clock::now().time_since_epoch().count();
  formatted("{} {} {}", getpid(), now, new_id()).copy(id->bytes.data(), id->bytes.size());
  return kNcclSuccess;
}

TCWATCH_EXPORT NcclResult ncclCommInitRank(Communicator** result, int size, UniqueId id, int rank) {
  return join(result, {id.bytes.data(), id.bytes.size()}, size, rank, current_device());
}

TCWATCH_EXPORT NcclResult ncclCommInitRankScalable(Communicator** result, int size, int rank,
                                                   int /*id_count*/, const UniqueId* ids) {
  return ncclCommInitRank(result, size, *ids, rank);
}

TCWATCH_EXPORT NcclResult ncclCommInitAll(Communicator** results, int size, const int* devices) {
  UniqueId id{};
  NcclResult status = ncclGetUniqueId(&id);
  for (int rank = 0; rank < size && status == kNcclSuccess; ++rank) {
    status = join(&results[rank], id.bytes.data(), size, rank, devices != nullptr ? devices[rank] : rank);
  }
  return status;
}

TCWATCH_EXPORT NcclResult ncclCommSplit(Communicator* parent, int color, int key, Communicator** result) {
  if (parent == nullptr) return kNcclInvalidArgument;
  const Placement own{color, key, parent->rank};
  const auto id = formatted("{} {} {}", parent->mailbox.group(), parent->splits++, color);
  store(result, nullptr);
  return communicate(
      [&] {
        for (int peer = 0; peer < parent->size; ++peer) {
          parent->mailbox.send(peer, Mailbox::Channel::collective,
                               {reinterpret_cast<const char*>(&own), sizeof own});
        }
      },
      [=] {
        const auto members = fellows(*parent, own);
        const auto rank = static_cast<int>(std::ranges::find(members, own) - members.begin());
        if (color < 0) return;
        *result = new Communicator{rank, static_cast<int>(members.size()), parent->device,
                                   Mailbox(stable_digest(id), rank)};
      });
}

// A watchdog thread may abort a communicator that another still waits on, so it is never freed.
TCWATCH_EXPORT NcclResult ncclCommAbort(Communicator* /*communicator*/) {
  return kNcclSuccess;
}

TCWATCH_EXPORT NcclResult ncclCommDestroy(Communicator* communicator) {
  delete communicator;
  return kNcclSuccess;
}

#define QUESTION(name, value)                                                     \
  TCWATCH_EXPORT NcclResult name(const Communicator* communicator, int* result) { \
    if (communicator == nullptr) return kNcclInvalidArgument;                     \
    store(result, value);                                                         \
    return kNcclSuccess;                                                          \
  }
QUESTION(ncclCommCount, communicator->size)
QUESTION(ncclCommCuDevice, communicator->device)
QUESTION(ncclCommGetAsyncError, kNcclSuccess)
QUESTION(ncclCommUserRank, communicator->rank)

TCWATCH_EXPORT const char* ncclGetLastError() {
  return "";
}

TCWATCH_EXPORT NcclResult ncclCommRegister(Communicator* /*communicator*/, void* buffer, std::size_t /*size*/,
                                           void** handle) {
  store(handle, buffer);
  return kNcclSuccess;
}

// The remaining functions that take a communicator.
#define REFUSED(name)          \
  TCWATCH_EXPORT int name() {  \
    return refuse_nccl(#name); \
  }
REFUSED(ncclCommGetUniqueId)
REFUSED(ncclCommGrow)
REFUSED(ncclCommMemStats)
REFUSED(ncclCommResume)
REFUSED(ncclCommRevoke)
REFUSED(ncclCommShrink)
REFUSED(ncclCommSuspend)
REFUSED(ncclDevCommCreate)
REFUSED(ncclDevCommDestroy)
REFUSED(ncclGroupSimulateEnd)
REFUSED(ncclPutSignal)
REFUSED(ncclSignal)
REFUSED(ncclWaitSignal)
REFUSED(ncclWinGetUserPtr)

}  // namespace tcwatch::dryrun
