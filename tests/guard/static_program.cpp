// static_program WHAT A B: makes one call that the preloaded guard cannot see, and prints its errno.
#include <arpa/inet.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <string>

namespace {

long reach(const std::string& how, const char* host, const char* port) {
  sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(std::stoi(port))};
  inet_pton(AF_INET, host, &address.sin_addr);
  auto* to = reinterpret_cast<sockaddr*>(&address);
  const int end = socket(AF_INET, how == "connect" ? SOCK_STREAM : SOCK_DGRAM, 0);
  if (end < 0) return end;
  if (how == "connect") return connect(end, to, sizeof address);
  if (how == "sendto") return sendto(end, "x", 1, 0, to, sizeof address);
  iovec content{&address, 1};
  mmsghdr message{{.msg_name = to, .msg_namelen = sizeof address, .msg_iov = &content, .msg_iovlen = 1}};
  return how == "sendmsg" ? sendmsg(end, &message.msg_hdr, 0) : sendmmsg(end, &message, 1, 0);
}

long call(const std::string& what, const char* a, const char* b) {
  if (what == "read") return open(a, O_RDONLY);
  if (what == "write") return open(a, O_WRONLY | O_CREAT | O_TRUNC, 0666);
  if (what == "empty") return open(a, O_RDONLY | O_TRUNC);
  if (what == "truncate") return truncate(a, 0);
  if (what == "mkdir") return mkdir(a, 0777);
  if (what == "symlink") return symlink(b, a);
  if (what == "rename") return std::rename(a, b);
  if (what == "link") return link(a, b);
  return reach(what, a, b);
}

}  // namespace

int main(int count, char** words) {
  std::printf("%d\n", call(words[1], words[2], words[count - 1]) < 0 ? errno : 0);
}
