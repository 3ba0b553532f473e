// Small messages between the ranks of one communicator on this machine, over abstract Unix sockets.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "base/descriptor.hpp"

namespace tcwatch::dryrun {

// It fits in a socket's buffer, so that sending never waits for the receiver.
inline constexpr std::size_t kLargestMessage = std::size_t{128} << 10;

// Messages from one rank on one channel arrive in order. Every member throws Error.
class Mailbox {
 public:
  enum class Channel : std::uint8_t { collective, direct };

  // `group` is a name that only the communicator's ranks share.
  Mailbox(std::string group, int rank);

  void send(int to, Channel channel, std::string_view bytes) const;
  std::string receive(int from, Channel channel);

  const std::string& group() const { return group_; }

 private:
  void accept_one(int awaited);

  std::string group_;
  int rank_;
  Descriptor listener_;
  std::map<std::pair<int, Channel>, std::deque<std::string>> arrived_;
};

}  // namespace tcwatch::dryrun
