#include "base/text.hpp"

#include "base/demangle.hpp"
#include "base/named_enum.hpp"
#include "base/path.hpp"
#include "base/units.hpp"
#include "tests/support/catch.hpp"

namespace tcwatch {
namespace {

TCWATCH_ENUM(Colour, red, dark_green, blue)

TEST_CASE("an enumerator is its own name") {
  CHECK(name_of(Colour::dark_green) == "dark_green");
  CHECK(parse_enum<Colour>("blue") == Colour::blue);
  CHECK_FALSE(parse_enum<Colour>("green"));
  CHECK(name_of(static_cast<Colour>(9)) == "unknown");
}

TEST_CASE("printable text cannot steer a terminal") {
  CHECK(printable("a\x1b[31m\nb") == "a\\x1b[31m\\x0ab");
  CHECK(printable("\xc2\x9b") == "\\x9b");
  CHECK(printable("gr\u00f6\u00dfe") == "gr\u00f6\u00dfe");
}

TEST_CASE("invalid UTF-8 is replaced") {
  CHECK(valid_utf8("a\xff\n") == "a\ufffd\n");
  CHECK(valid_utf8("\xed\xa0\x80") == "\ufffd");
  CHECK(valid_utf8("\xe2\x82") == "\ufffd");
}

TEST_CASE("shortening keeps characters whole") {
  CHECK(shortened("abcdef", 6) == "abcdef");
  CHECK(shortened("ab\u00f6\u00f6\u00f6", 6) == "ab...");
}

TEST_CASE("numbers are parsed whole or not at all") {
  CHECK(parse_integer("-12") == -12);
  CHECK_FALSE(parse_integer("12x"));
  CHECK(parse_number("1.5e3") == 1500);
  CHECK_FALSE(parse_number("nan"));
}

TEST_CASE("only a near misspelling gets a suggestion") {
  CHECK(nearest("dark_gren", kEnumNames<Colour>) == "dark_green");
  CHECK_FALSE(nearest("purple", kEnumNames<Colour>));
}

TEST_CASE("code points of every length are encoded") {
  std::string text;
  for (const char32_t code_point : {0x41U, 0xe9U, 0x20acU, 0x1f600U, 0x110000U})
    append_utf8(code_point, text);
  CHECK(text == "A\u00e9\u20ac\U0001f600\ufffd");
}

TEST_CASE("only mangled names are demangled") {
  CHECK(demangled("_Z4fillPf") == "fill(float*)");
  CHECK(demangled("f") == "f");
  CHECK(demangled("_Z4fi") == "_Z4fi");
}

TEST_CASE("a path is its folder and its base name") {
  CHECK(base_name("/usr/lib/libc.so") == "libc.so");
  CHECK(folder_prefix("/usr/lib/libc.so") == "/usr/lib/");
  CHECK(base_name("libc.so") == "libc.so");
  CHECK(folder_prefix("libc.so").empty());
}

TEST_CASE("digests never change, since ids in saved baselines derive from them") {
  CHECK(stable_digest("") == "9ce48422e8d7");
}

TEST_CASE("quantities are rounded without misleading") {
  CHECK(duration_text(1'670'000) == "1.67 ms");
  CHECK(duration_text(999'900) == "1.00 ms");
  CHECK(percent_text(0.0001) == "<0.1%");
  CHECK(percent_text(0.996) == "99.6%");
  CHECK(counted(1651, "launch") == "1,651 launches");
  CHECK(counted(1, "call") == "1 call");
}

}  // namespace
}  // namespace tcwatch
