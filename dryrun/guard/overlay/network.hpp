// Keeps a dry run from other hosts. The network is closed while SCRATCH/refused exists, and each link in
// that folder names something that the run tried to reach.
#pragma once

#include <sys/socket.h>

#include <string>
#include <vector>

namespace tcwatch::guard {

class Network {
 public:
  explicit Network(const std::string& scratch) : refused_(scratch + "/refused") {}

  // Returns 0 or an errno value.
  int close() const;
  bool is_closed() const;

  // 0, or ENETUNREACH for another host's address, as on a machine that is offline.
  int error_of_reaching(const void* address, std::size_t size) const;
  void note_refused(const std::string& host) const;
  std::vector<std::string> refused() const;

 private:
  std::string refused_;
};

}  // namespace tcwatch::guard
