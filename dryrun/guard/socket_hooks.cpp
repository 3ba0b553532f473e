// Calls that name a socket's address, which may be a file's or another host's.
#include <fcntl.h>
#include <netdb.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <netinet/in.h>
#include <sys/syscall.h>
#include <array>
#include <climits>
#include <cstring>
#include <span>

#include "dryrun/guard/filter/filter.hpp"
#include "dryrun/guard/hook.hpp"
#include "dryrun/guard/overlay/network.hpp"

namespace tcwatch::guard {
namespace {

// Empty unless the address is a file's.
std::string path_in(const sockaddr* address, socklen_t size) {
  constexpr std::size_t kStart = offsetof(sockaddr_un, sun_path);
  if (address == nullptr || size <= kStart || address->sa_family != AF_UNIX) return "";
  const char* path = reinterpret_cast<const sockaddr_un*>(address)->sun_path;
  return {path, strnlen(path, size - kStart)};
}

template <class Call>
int call_with_address(const Call& call, int socket, std::string_view path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.copy(address.sun_path, sizeof address.sun_path) < path.size()) return result_of(ENAMETOOLONG);
  return call(socket, reinterpret_cast<const sockaddr*>(&address), sizeof address);
}

// Sets errno if so.
bool is_refused(const void* address, socklen_t size) {
  int error = 0;
  if (const Session session; session && address != nullptr)
    error = Network(session->scratch()).error_of_reaching(address, size);
  return result_of(error) != 0;
}

int checked_connect(int socket, const sockaddr* address, socklen_t size) {
  return static_cast<int>(syscall(SYS_connect, socket, address, size, 0, kUnfiltered));
}

// Programs connect a datagram socket, which sends nothing, to learn their own address. It is left pointing at
// that address's discard port.
bool connects_to_own_address(int socket, const sockaddr* address, socklen_t size) {
  constexpr std::uint16_t kDiscard = 9;
  int type = 0;
  sockaddr_in6 own{};
  socklen_t type_size = sizeof type, own_size = sizeof own;
  if (getsockopt(socket, SOL_SOCKET, SO_TYPE, &type, &type_size) != 0 || type != SOCK_DGRAM ||
      checked_connect(socket, address, size) != 0) {
    return false;
  }
  getsockname(socket, reinterpret_cast<sockaddr*>(&own), &own_size);
  own.sin6_port = htons(kDiscard);  // at the same place for IPv4
  return checked_connect(socket, reinterpret_cast<sockaddr*>(&own), own_size) == 0 ||
         shutdown(socket, SHUT_WR) == 0;
}

// For a name that was not found, perhaps because its name server is another host. Notes any other name.
bool stands_for_this_machine(const char* name) {
  const Session session;
  if (!session || !Network(session->scratch()).is_closed()) return false;
  std::array<char, HOST_NAME_MAX + 1> own{};
  gethostname(own.data(), own.size() - 1);
  if (std::strcmp(name, own.data()) == 0) return true;
  Network(session->scratch()).note_refused(name);
  return false;
}

}  // namespace

// A diverted path may not fit an address, so the socket gets a short one, and a link stands in its place.
TCWATCH_HOOK(int, bind, (int socket, const sockaddr* address, socklen_t size)) {
  const Target place = with_overlay(AT_FDCWD, path_in(address, size).c_str(), Target{kUnaffected},
                                    [](const Overlay& overlay, const std::string& path) -> Target {
                                      Target link = overlay.to_create(path);
                                      if (link.error != 0) return link;
                                      const std::string brief = overlay.socket_for(link.path);
                                      unlink(brief.c_str());
                                      return {error_of(symlink(brief.c_str(), link.path.c_str())), brief};
                                    });
  if (place.error == kUnaffected) return next_bind()(socket, address, size);
  if (place.error != 0) return result_of(place.error == EEXIST ? EADDRINUSE : place.error);
  return call_with_address(next_bind(), socket, place.path);
}

TCWATCH_HOOK(int, connect, (int socket, const sockaddr* address, socklen_t size)) {
  if (is_refused(address, size))
    return connects_to_own_address(socket, address, size) ? 0 : result_of(ENETUNREACH);
  const std::string given = path_in(address, size);
  const char* path = given.c_str();
  const Diversion diverted = reading(AT_FDCWD, path);
  if (!diverted.apply(path)) return -1;
  return path == given ? checked_connect(socket, address, size)
                       : call_with_address(checked_connect, socket, path);
}

TCWATCH_HOOK(ssize_t, sendto,
             (int socket, const void* data, size_t length, int flags, const sockaddr* address,
              socklen_t size)) {
  return is_refused(address, size) ? -1 : next_sendto()(socket, data, length, flags, address, size);
}

TCWATCH_HOOK(ssize_t, sendmsg, (int socket, const msghdr* message, int flags)) {
  return is_refused(message->msg_name, message->msg_namelen)
             ? -1
             : syscall(SYS_sendmsg, socket, message, flags, 0, kUnfiltered);
}

TCWATCH_HOOK(int, sendmmsg, (int socket, mmsghdr* messages, unsigned count, int flags)) {
  for (const mmsghdr& each : std::span(messages, count)) {
    if (is_refused(each.msg_hdr.msg_name, each.msg_hdr.msg_namelen)) return -1;
  }
  return static_cast<int>(syscall(SYS_sendmmsg, socket, messages, count, flags, kUnfiltered));
}

TCWATCH_HOOK(int, getaddrinfo,
             (const char* name, const char* service, const addrinfo* hints, addrinfo** found)) {
  const int status = next_getaddrinfo()(name, service, hints, found);
  const bool unanswered = status == EAI_AGAIN && name != nullptr;
  return unanswered && stands_for_this_machine(name) ? next_getaddrinfo()("localhost", service, hints, found)
                                                     : status;
}

}  // namespace tcwatch::guard
