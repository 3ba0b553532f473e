// The two things that C++ cannot say: a jump that leaves the arguments, and the return address, as they are.
#pragma once

#define TCWATCH_EXPORT_ASSEMBLY(name, body)                                               \
  asm(".pushsection .text\n.p2align 4\n.globl " name "\n.type " name ", %function\n" name \
      ":\n.cfi_startproc\n" body ".cfi_endproc\n.size " name ", .-" name "\n.popsection\n")

// TCWATCH_EXPORT_JUMP exports `name`, which jumps to the function in the variable `pointer`.
// TCWATCH_EXPORT_CHOICE exports `name`, of two parameters, which jumps to the function that
// `chooser(first, second, return address)` returns.
// clang-format off
#if defined(__x86_64__)
#define TCWATCH_EXPORT_JUMP(name, pointer) TCWATCH_EXPORT_ASSEMBLY(name, "endbr64\njmp *" pointer "(%rip)\n")
#define TCWATCH_EXPORT_CHOICE(name, chooser)                 \
  TCWATCH_EXPORT_ASSEMBLY(name,                              \
      "endbr64\n"                                            \
      "mov (%rsp), %rdx\n"                                   \
      "sub $24, %rsp\n.cfi_adjust_cfa_offset 24\n"           \
      "mov %rdi, (%rsp)\nmov %rsi, 8(%rsp)\n"                \
      "call " chooser "\n"                                   \
      "mov (%rsp), %rdi\nmov 8(%rsp), %rsi\n"                \
      "add $24, %rsp\n.cfi_adjust_cfa_offset -24\n"          \
      "jmp *%rax\n")
#elif defined(__aarch64__)
#define TCWATCH_EXPORT_JUMP(name, pointer) \
  TCWATCH_EXPORT_ASSEMBLY(name, "hint 34\nadrp x16, " pointer "\nldr x16, [x16, :lo12:" pointer "]\nbr x16\n")
#define TCWATCH_EXPORT_CHOICE(name, chooser)                                                        \
  TCWATCH_EXPORT_ASSEMBLY(name,                                                                     \
      "hint 34\n"                                                                                   \
      "stp x29, x30, [sp, -32]!\n.cfi_def_cfa_offset 32\n.cfi_offset 29, -32\n.cfi_offset 30, -24\n" \
      "stp x0, x1, [sp, 16]\n"                                                                      \
      "mov x2, x30\n"                                                                               \
      "bl " chooser "\n"                                                                            \
      "mov x16, x0\n"                                                                               \
      "ldp x0, x1, [sp, 16]\n"                                                                      \
      "ldp x29, x30, [sp], 32\n.cfi_def_cfa_offset 0\n.cfi_restore 29\n.cfi_restore 30\n"            \
      "br x16\n")
#else
#error "libtcwatch.so supports x86-64 and aarch64"
#endif
// clang-format on
