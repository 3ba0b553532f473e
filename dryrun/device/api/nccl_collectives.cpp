// NCCL's operations. Small values really travel between the ranks, which is how frameworks agree on shapes,
// seeds and objects, and wait at barriers. A larger operation returns at once, with an unknown result.
#include <algorithm>
#include <array>
#include <cstring>
#include <optional>
#include <span>
#include <vector>

#include "dryrun/device/api/nccl.hpp"
#include "dryrun/device/model/contents.hpp"
#include "dryrun/device/model/memory.hpp"

namespace tcwatch::dryrun {
namespace {

enum Reduction : int { kSum, kProduct, kMax, kMin, kAverage };

constexpr int kEveryRank = -1;

// Every operation moves pieces of `count` elements from one rank or all, to one rank or all.
struct Transfer {
  const void* input;
  void* output;
  std::size_t count;
  unsigned type;
  int from = kEveryRank;
  int to = kEveryRank;
  bool scattered = false;        // each receiver gets its own piece of the input
  std::optional<int> reduction;  // without one, the senders' pieces are concatenated
  Mailbox::Channel channel = Mailbox::Channel::collective;
};

std::vector<int> ranks(const Communicator& communicator, int which) {
  std::vector<int> result;
  for (int rank = 0; rank < communicator.size; ++rank) {
    if (which == kEveryRank || which == rank) result.push_back(rank);
  }
  return result;
}

template <class Number>
std::string reduce(const std::vector<std::string>& pieces, int reduction) {
  std::string result = pieces.front();
  for (std::size_t at = 0; at < result.size(); at += sizeof(Number)) {
    const auto of = [at](const std::string& piece) {
      return *reinterpret_cast<const Number*>(piece.data() + at);
    };
    long double value = of(result);
    for (const std::string& piece : std::span(pieces).subspan(1)) {
      const long double other = of(piece);
      value = reduction == kProduct ? value * other
              : reduction == kMax   ? std::max(value, other)
              : reduction == kMin   ? std::min(value, other)
                                    : value + other;
    }
    const auto stored = static_cast<Number>(reduction == kAverage ? value / pieces.size() : value);
    std::memcpy(result.data() + at, &stored, sizeof stored);
  }
  return result;
}

// No job is steered by a sum of narrow floats. All ranks only need to agree on it.
std::string take_first(const std::vector<std::string>& pieces, int /*reduction*/) {
  return pieces.front();
}

struct Element {
  std::size_t size;
  std::string (*reduce)(const std::vector<std::string>& pieces, int reduction) = take_first;
};
template <class Number>
constexpr Element kElement{sizeof(Number), reduce<Number>};

// By ncclDataType_t.
constexpr std::array kElements{kElement<std::int8_t>,
                               kElement<std::uint8_t>,
                               kElement<std::int32_t>,
                               kElement<std::uint32_t>,
                               kElement<std::int64_t>,
                               kElement<std::uint64_t>,
                               Element{2},
                               kElement<float>,
                               kElement<double>,
                               Element{2},
                               Element{1},
                               Element{1}};

void send_pieces(const Communicator& communicator, const Transfer& transfer, std::size_t bytes) {
  std::string piece(bytes, '\0');
  for (const int peer : ranks(communicator, transfer.to)) {
    copy_memory(piece.data(),
                static_cast<const char*>(transfer.input) + (transfer.scattered ? peer * bytes : 0), bytes);
    communicator.mailbox.send(peer, transfer.channel, piece);
  }
}

void receive_pieces(Communicator& communicator, const Transfer& transfer) {
  std::vector<std::string> pieces;
  std::string result;
  for (const int peer : ranks(communicator, transfer.from)) {
    result += pieces.emplace_back(communicator.mailbox.receive(peer, transfer.channel));
  }
  if (transfer.reduction) result = kElements[transfer.type].reduce(pieces, *transfer.reduction);
  copy_memory(transfer.output, result.data(), result.size());
}

NcclResult run(Communicator* communicator, const Transfer& transfer, bool sends, bool receives) {
  if (transfer.type >= kElements.size() || std::max(transfer.from, transfer.to) >= communicator->size) {
    return kNcclInvalidArgument;
  }
  const std::size_t bytes = transfer.count * kElements[transfer.type].size;
  if (bytes > kLargestMessage) {
    // A broadcast in place leaves the root's value, and as a rule the other ranks had the same.
    const bool unchanged = transfer.input == transfer.output && !transfer.reduction;
    if (receives && !unchanged) contents::forget(address_of(transfer.output), bytes);
    return kNcclSuccess;
  }
  return communicate(
      [&] {
        if (sends) send_pieces(*communicator, transfer, bytes);
      },
      [=] {
        if (receives) receive_pieces(*communicator, transfer);
      });
}

NcclResult collective(Communicator* communicator, const Transfer& transfer) {
  if (communicator == nullptr) return kNcclInvalidArgument;
  const auto includes_me = [&](int which) { return which == kEveryRank || which == communicator->rank; };
  return run(communicator, transfer, includes_me(transfer.from), includes_me(transfer.to));
}

}  // namespace

TCWATCH_EXPORT NcclResult ncclAllReduce(const void* input, void* output, std::size_t count, unsigned type,
                                        int reduction, Communicator* communicator) {
  return collective(communicator,
                    {.input = input, .output = output, .count = count, .type = type, .reduction = reduction});
}

TCWATCH_EXPORT NcclResult ncclReduce(const void* input, void* output, std::size_t count, unsigned type,
                                     int reduction, int root, Communicator* communicator) {
  return collective(communicator, {input, output, count, type, kEveryRank, root, false, reduction});
}

TCWATCH_EXPORT NcclResult ncclReduceScatter(const void* input, void* output, std::size_t count, unsigned type,
                                            int reduction, Communicator* communicator) {
  return collective(communicator, {input, output, count, type, kEveryRank, kEveryRank, true, reduction});
}

TCWATCH_EXPORT NcclResult ncclBroadcast(const void* input, void* output, std::size_t count, unsigned type,
                                        int root, Communicator* communicator) {
  return collective(communicator, {input, output, count, type, root});
}

TCWATCH_EXPORT NcclResult ncclBcast(void* buffer, std::size_t count, unsigned type, int root,
                                    Communicator* communicator) {
  return ncclBroadcast(buffer, buffer, count, type, root, communicator);
}

TCWATCH_EXPORT NcclResult ncclAllGather(const void* input, void* output, std::size_t count, unsigned type,
                                        Communicator* communicator) {
  return collective(communicator, {input, output, count, type});
}

TCWATCH_EXPORT NcclResult ncclAlltoAll(const void* input, void* output, std::size_t count, unsigned type,
                                       Communicator* communicator) {
  return collective(communicator, {input, output, count, type, kEveryRank, kEveryRank, true});
}

TCWATCH_EXPORT NcclResult ncclGather(const void* input, void* output, std::size_t count, unsigned type,
                                     int root, Communicator* communicator) {
  return collective(communicator, {input, output, count, type, kEveryRank, root});
}

TCWATCH_EXPORT NcclResult ncclScatter(const void* input, void* output, std::size_t count, unsigned type,
                                      int root, Communicator* communicator) {
  return collective(communicator, {input, output, count, type, root, kEveryRank, true});
}

TCWATCH_EXPORT NcclResult ncclSend(const void* input, std::size_t count, unsigned type, int peer,
                                   Communicator* communicator) {
  if (communicator == nullptr || peer < 0) return kNcclInvalidArgument;
  return run(communicator,
             {.input = input, .count = count, .type = type, .to = peer, .channel = Mailbox::Channel::direct},
             true, false);
}

TCWATCH_EXPORT NcclResult ncclRecv(void* output, std::size_t count, unsigned type, int peer,
                                   Communicator* communicator) {
  if (communicator == nullptr || peer < 0) return kNcclInvalidArgument;
  return run(
      communicator,
      {.output = output, .count = count, .type = type, .from = peer, .channel = Mailbox::Channel::direct},
      false, true);
}

// Frameworks scale gradients this way, and those are unknown in any case.
TCWATCH_EXPORT NcclResult ncclRedOpCreatePreMulSum(int* reduction) {
  store(reduction, kSum);
  return kNcclSuccess;
}

}  // namespace tcwatch::dryrun
