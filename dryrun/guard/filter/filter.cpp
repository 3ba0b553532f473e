#include "dryrun/guard/filter/filter.hpp"

#include <elf.h>
#include <fcntl.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstring>
#include <vector>

#include "dryrun/guard/filter/system_calls.hpp"
#include "dryrun/guard/overlay/overlay.hpp"

namespace tcwatch::guard {
namespace {

// These constants are copied here, since a portable build's kernel headers lack them.
constexpr std::uint32_t kNotify = 0x7fc00000;
constexpr unsigned kNewListener = 1 << 3;
constexpr unsigned kKeepSpeculation = 1 << 2;       // older kernels otherwise slow the process down
constexpr unsigned kFinishDespiteSignals = 1 << 5;  // from Linux 5.19
constexpr std::uint32_t kIoUringSetup = 425, kClone3 = 435, kOpenat2 = 437;

#ifdef __x86_64__
constexpr std::uint32_t kArchitecture = AUDIT_ARCH_X86_64;
#else
constexpr std::uint32_t kArchitecture = AUDIT_ARCH_AARCH64;
#endif

// The first rule that applies decides.
class Filter {
 public:
  // A program for another architecture has other numbers, so it cannot run where writes are a gap.
  explicit Filter(Gaps gaps) {
    const std::uint32_t foreign = gaps.writes ? SECCOMP_RET_ERRNO | ENOSYS : SECCOMP_RET_ALLOW;
    program_ = {load(offsetof(seccomp_data, arch)), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, kArchitecture, 1, 0),
                BPF_STMT(BPF_RET | BPF_K, foreign)};
    // These keep their arguments out of sight. Callers fall back on the older calls.
    if (gaps.writes) add(kOpenat2, SECCOMP_RET_ERRNO | ENOSYS);
    if (gaps.writes || gaps.network) add(kIoUringSetup, SECCOMP_RET_ERRNO | ENOSYS);
  }

  // `test` is BPF_JEQ or BPF_JSET, on the low half of the argument.
  void add(std::uint32_t call, std::uint32_t result, int argument = kNone, std::uint16_t test = 0,
           int value = 0) {
    const std::uint8_t rest = argument == kNone ? 1 : 3;
    program_.push_back(load(offsetof(seccomp_data, nr)));
    program_.push_back(BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, rest));
    if (argument != kNone) {
      program_.push_back(load(offsetof(seccomp_data, args) + sizeof(std::uint64_t) * argument));
      program_.push_back(BPF_JUMP(BPF_JMP | test | BPF_K, static_cast<std::uint32_t>(value), 0, 1));
    }
    program_.push_back(BPF_STMT(BPF_RET | BPF_K, result));
  }

  void add(const FileCall& call, std::uint32_t result) {
    if (call.action != Action::open) return add(call.number, result);
    add(call.number, result, call.flags, BPF_JSET, O_ACCMODE | O_CREAT | O_TRUNC);
  }

  sock_fprog finished() {
    program_.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW));
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    return {static_cast<unsigned short>(program_.size()), program_.data()};
  }

 private:
  static sock_filter load(std::size_t offset) {
    return BPF_STMT(BPF_LD | BPF_W | BPF_ABS, static_cast<std::uint32_t>(offset));
  }

  std::vector<sock_filter> program_;
};

// SECCOMP_USER_NOTIF_FLAG_CONTINUE came in Linux 5.5 with clone3's set_tid, which is easier to probe for.
bool can_go_ahead() {
  std::array<std::uint64_t, 10> arguments{};
  arguments.back() = UINT64_MAX;
  return syscall(kClone3, arguments.data(), sizeof arguments) < 0 && errno != E2BIG;
}

bool has_interpreter(const Descriptor& file, const Elf64_Ehdr& header) {
  for (int i = 0; i < header.e_phnum; ++i) {
    Elf64_Phdr segment{};
    const auto offset = static_cast<off_t>(header.e_phoff + i * sizeof segment);
    if (pread(file.get(), &segment, sizeof segment, offset) > 0 && segment.p_type == PT_INTERP) return true;
  }
  return false;
}

}  // namespace

Descriptor hand_calls_over(Gaps gaps) {
  if (!can_go_ahead()) return Descriptor();
  Filter filter(gaps);
  filter.add(SYS_openat, kNotify, 0, BPF_JEQ, kAtSupervisor);
  for (const FileCall& call : kFileCalls) {
    if (call.is_diverted() || gaps.writes) filter.add(call, kNotify);
  }
  if (gaps.network) {
    filter.add(SYS_sendto, kNotify, 5, BPF_JSET, -1);  // the size of its address
    for (const std::uint32_t call : {SYS_connect, SYS_sendmsg, SYS_sendmmsg}) {
      filter.add(call, SECCOMP_RET_ALLOW, 4, BPF_JEQ, kUnfiltered);
      filter.add(call, kNotify);
    }
  }
  const sock_fprog program = filter.finished();
  const auto install = [&](unsigned flags) {
    return static_cast<int>(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, kNewListener | flags, &program));
  };
  const int listener = install(kKeepSpeculation | kFinishDespiteSignals);
  return Descriptor(listener >= 0 ? listener : install(kKeepSpeculation));
}

void record_gaps(const std::string& scratch, Gaps gaps) {
  if (gaps.writes) mkdir(child_of(scratch, "open-to-writes").c_str(), S_IRWXU);
  if (gaps.network) mkdir(child_of(scratch, "open-to-network").c_str(), S_IRWXU);
}

Gaps recorded_gaps(const std::string& scratch) {
  return {type_of(child_of(scratch, "open-to-writes")) != 0,
          type_of(child_of(scratch, "open-to-network")) != 0};
}

bool runs_unguarded(const std::string& program) {
  const std::vector<std::string> interpreter = interpreter_of(program);
  const Descriptor file(
      open((interpreter.empty() ? program : interpreter.front()).c_str(), O_NONBLOCK | O_CLOEXEC));
  Elf64_Ehdr header{};
  if (pread(file.get(), &header, sizeof header, 0) <= 0 || std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
    return false;
  return header.e_ident[EI_CLASS] != ELFCLASS64 || !has_interpreter(file, header);
}

bool close_gaps(Gaps gaps) {
  Filter filter(gaps);
  for (const FileCall& call : kFileCalls) {
    if (gaps.writes) filter.add(call, SECCOMP_RET_ERRNO | EACCES);
  }
  for (const int family : {AF_INET, AF_INET6}) {
    if (gaps.network) filter.add(SYS_socket, SECCOMP_RET_ERRNO | ENETUNREACH, 0, BPF_JEQ, family);
  }
  const sock_fprog program = filter.finished();
  return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
}

}  // namespace tcwatch::guard
