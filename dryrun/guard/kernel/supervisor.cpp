#include "dryrun/guard/kernel/supervisor.hpp"

#include <fcntl.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstring>

#include "base/error.hpp"
#include "base/files.hpp"
#include "dryrun/guard/filter/system_calls.hpp"
#include "dryrun/guard/kernel/stopped_call.hpp"

namespace tcwatch::guard {
namespace {

// These constants are copied here, since a portable build's kernel headers lack them.
struct Request {
  std::uint64_t id;
  std::uint32_t pid, flags;
  seccomp_data call;
};
struct Answer {
  std::uint64_t id;
  std::int64_t value;
  std::int32_t error;
  std::uint32_t flags;
};
struct NewDescriptor {
  std::uint64_t id;
  std::uint32_t flags, source, number, open_flags;
};
constexpr unsigned long kReceive = _IOWR('!', 0, Request), kSend = _IOWR('!', 1, Answer),
                        kAddDescriptor = _IOW('!', 3, NewDescriptor);
constexpr std::uint32_t kGoAhead = 1;

// A message of one byte with room for one descriptor.
struct DescriptorMessage {
  char byte = 0;
  iovec content{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr message{
      .msg_iov = &content, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
};

// 0 or an errno value, or kUnaffected.
int divert(const FileCall& call, const StoppedCall& stopped, const Overlay& overlay) {
  const std::string from = stopped.path_to_divert(call.from_at, call.from, overlay);
  const std::string to = stopped.path_to_divert(call.to_at, call.to, overlay);
  const int flags = stopped.integer(call.flags);
  return from.empty() || to.empty()      ? kUnaffected
         : call.action == Action::remove ? overlay.remove(from, flags)
         : call.action == Action::rename ? overlay.rename(from, to, flags)
                                         : overlay.link(from, to, flags);
}

bool is_harmless(const FileCall& call, const StoppedCall& stopped, const Overlay& overlay) {
  const bool opens = call.action == Action::open || call.action == Action::truncate;
  const Links of_open = (stopped.integer(call.flags) & O_NOFOLLOW) != 0 ? Links::keep : Links::follow;
  if (opens && stopped.has_no_contents(call.from_at, call.from, of_open)) return true;
  const bool follows =
      opens || (call.action == Action::link && (stopped.integer(call.flags) & AT_SYMLINK_FOLLOW) != 0);
  return stopped.may_change(call.from_at, call.from, follows ? Links::follow : Links::keep, overlay) &&
         (call.to == call.from || stopped.may_change(call.to_at, call.to, Links::keep, overlay));
}

int outcome_of(const StoppedCall& stopped, const Overlay& overlay, Gaps gaps) {
  const auto* call = std::ranges::find(kFileCalls, stopped.number(), &FileCall::number);
  if (call == kFileCalls.end()) {
    const int error = stopped.error_of_sending(overlay);
    return error != 0 ? error : kUnaffected;
  }
  const int error = call->is_diverted() ? divert(*call, stopped, overlay) : kUnaffected;
  return error == kUnaffected && gaps.writes && !is_harmless(*call, stopped, overlay) ? EACCES : error;
}

// Opens a FIFO in place of the caller, whom Landlock has refused, and gives it the descriptor.
Answer open_fifo(const Request& request, const StoppedCall& stopped, const Descriptor& listener,
                 const Overlay& overlay) {
  const std::string path = stopped.path_to_divert(0, 1, overlay);
  if (type_of(path) != S_IFIFO) return {request.id, 0, -EACCES};
  const auto flags = static_cast<std::uint32_t>(request.call.args[2]);
  const Descriptor fifo(open(path.c_str(), static_cast<int>(flags & O_ACCMODE) | O_NONBLOCK | O_CLOEXEC));
  if (!fifo || fcntl(fifo.get(), F_SETFL, flags) != 0) return {request.id, 0, -errno};
  const NewDescriptor given{request.id, 0, static_cast<std::uint32_t>(fifo.get()), 0, flags & O_CLOEXEC};
  const int number = ioctl(listener.get(), kAddDescriptor, &given);
  return {request.id, number, -error_of(number)};
}

}  // namespace

Supervisor::Supervisor(Overlay overlay, Gaps gaps) : overlay_(std::move(overlay)), gaps_(gaps) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw Error("cannot make a socket: {}", last_system_error());
  }
  parent_end_ = Descriptor(ends[0]);
  child_end_ = Descriptor(ends[1]);
}

Supervisor::~Supervisor() {
  shutdown(child_end_.get(), SHUT_RDWR);
  if (thread_.joinable()) thread_.join();
}

bool Supervisor::submit() const {
  const Descriptor listener = hand_calls_over(gaps_);
  if (!listener) return false;
  DescriptorMessage passed;
  cmsghdr* header = CMSG_FIRSTHDR(&passed.message);
  *header = {CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
  const int number = listener.get();
  std::memcpy(CMSG_DATA(header), &number, sizeof number);
  return syscall(SYS_sendmsg, child_end_.get(), &passed.message, 0, 0, kUnfiltered) > 0;
}

void Supervisor::start() {
  thread_ = std::thread([this] { serve(); });
}

void Supervisor::serve() const {
  DescriptorMessage passed;
  if (recvmsg(parent_end_.get(), &passed.message, MSG_CMSG_CLOEXEC) <= 0) return;
  int number = -1;
  std::memcpy(&number, CMSG_DATA(reinterpret_cast<cmsghdr*>(passed.control.data())), sizeof number);
  const Descriptor listener(number);

  std::array<pollfd, 2> watched{{{listener.get(), POLLIN}, {parent_end_.get(), POLLIN}}};
  while (true) {
    if (poll(watched.data(), watched.size(), -1) < 0) continue;
    if (watched[0].revents != POLLIN || watched[1].revents != 0) return;
    Request request{};
    if (ioctl(listener.get(), kReceive, &request) != 0) continue;
    const StoppedCall stopped(request.pid, request.call);
    Answer answer{request.id, 0, 0, kGoAhead};
    if (stopped.number() == SYS_openat && stopped.integer(0) == kAtSupervisor) {
      answer = open_fifo(request, stopped, listener, overlay_);
    } else if (const int error = outcome_of(stopped, overlay_, gaps_); error != kUnaffected) {
      answer = {request.id, 0, -error};
    }
    ioctl(listener.get(), kSend, &answer);
  }
}

}  // namespace tcwatch::guard
