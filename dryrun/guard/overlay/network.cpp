#include "dryrun/guard/overlay/network.hpp"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <optional>
#include <tuple>

#include "dryrun/guard/overlay/paths.hpp"

namespace tcwatch::guard {
namespace {

constexpr int kNameService = 53;

// An IPv4 address is in its mapped form.
struct Endpoint {
  in6_addr host{};
  int port = 0;

  bool is_v4() const { return IN6_IS_ADDR_V4MAPPED(&host); }
  bool is_loopback() const {
    return is_v4() ? host.s6_addr[12] == IN_LOOPBACKNET || host.s6_addr32[3] == INADDR_ANY
                   : IN6_IS_ADDR_LOOPBACK(&host) || IN6_IS_ADDR_UNSPECIFIED(&host);
  }
};

std::optional<Endpoint> endpoint_of(const void* address, std::size_t size) {
  if (address == nullptr) return std::nullopt;
  sockaddr_in6 v6{};
  sockaddr_in v4{};
  std::memcpy(&v4, address, std::min(size, sizeof v4));
  if (v4.sin_family == AF_INET6) {
    std::memcpy(&v6, address, std::min(size, sizeof v6));
    return Endpoint{v6.sin6_addr, ntohs(v6.sin6_port)};
  }
  if (v4.sin_family != AF_INET) return std::nullopt;
  Endpoint mapped{.port = ntohs(v4.sin_port)};
  mapped.host.s6_addr16[5] = UINT16_MAX;
  mapped.host.s6_addr32[3] = v4.sin_addr.s_addr;
  return mapped;
}

bool is_this_machine(const Endpoint& endpoint) {
  bool own = endpoint.is_loopback();
  ifaddrs* all = nullptr;
  if (own || getifaddrs(&all) != 0) return own;
  for (const ifaddrs* each = all; each != nullptr; each = each->ifa_next) {
    const auto address = endpoint_of(each->ifa_addr, sizeof(sockaddr_in6));
    own |= address && IN6_ARE_ADDR_EQUAL(&address->host, &endpoint.host);
  }
  freeifaddrs(all);
  return own;
}

std::string text_of(const Endpoint& endpoint) {
  std::array<char, INET6_ADDRSTRLEN> host{};
  inet_ntop(endpoint.is_v4() ? AF_INET : AF_INET6, &endpoint.host.s6_addr[endpoint.is_v4() ? 12 : 0],
            host.data(), host.size());
  return host.data() + (" port " + std::to_string(endpoint.port));
}

}  // namespace

int Network::close() const {
  return error_of(mkdir(refused_.c_str(), S_IRWXU));
}

// Also for a process that can no longer see the folder, having become another user.
bool Network::is_closed() const {
  return type_of(refused_) != 0 || errno != ENOENT || type_of(parent_of(refused_)) == 0;
}

int Network::error_of_reaching(const void* address, std::size_t size) const {
  const std::optional<Endpoint> endpoint = endpoint_of(address, size);
  if (!endpoint || !is_closed() || is_this_machine(*endpoint)) return 0;
  // A name server says little, and the names that were sought are noted.
  if (endpoint->port != kNameService) note_refused(text_of(*endpoint));
  return ENETUNREACH;
}

void Network::note_refused(const std::string& host) const {
  std::ignore =
      symlink(host.c_str(), child_of(refused_, std::to_string(std::hash<std::string>{}(host))).c_str());
}

std::vector<std::string> Network::refused() const {
  std::vector<std::string> hosts;
  for (const Listed& link : list_folder(refused_)) hosts.push_back(link_text(child_of(refused_, link.name)));
  std::ranges::sort(hosts);
  return hosts;
}

}  // namespace tcwatch::guard
