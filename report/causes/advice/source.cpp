#include "report/causes/advice/source.hpp"

#include <algorithm>
#include <cctype>
#include <set>
#include <tuple>
#include <utility>
#include <vector>

#include "base/error.hpp"
#include "base/text.hpp"

namespace tcwatch::causes {
namespace {

constexpr std::string_view kFixesSource =
#include "fixes_source.inc"
    ;

// A statement at the top level of a file.
struct Definition {
  enum class Kind : std::uint8_t { import, constant, block } kind;
  std::vector<std::string_view> names;
  std::string text;
};

std::vector<std::string_view> words_of(std::string_view code) {
  const auto in_word = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
  std::vector<std::string_view> words;
  for (auto at = code.begin(); (at = std::find_if(at, code.end(), in_word)) != code.end();) {
    const auto start = std::exchange(at, std::find_if_not(at, code.end(), in_word));
    words.emplace_back(start, at);
  }
  return words;
}

// One that has no names, such as a comment, is never used.
Definition started_by(std::string_view line) {
  using enum Definition::Kind;
  const auto words = words_of(line);
  if (line.starts_with("def ") || line.starts_with("class ")) return {block, {words[1]}};
  if (line.starts_with("from tcwatch") || std::isalpha(line[0]) == 0) return {constant};
  if (!line.starts_with("import ") && !line.starts_with("from ")) return {constant, {words[0]}};
  return {import, {std::ranges::find(words, "import") + 1, words.end()}};
}

const std::vector<Definition>& all_definitions() {
  static const auto kAll = [] {
    std::vector<Definition> all;
    for (const std::string_view line : split(trim(kFixesSource), '\n')) {
      if (!line.empty() && line[0] != ' ' && line[0] != ')') all.push_back(started_by(line));
      all.back().text += formatted("{}\n", line);
    }
    std::ranges::stable_sort(all, {}, [](const Definition& one) {
      const bool is_import = one.kind == Definition::Kind::import;
      return std::tuple(one.kind, one.text.starts_with("from"), is_import ? trim(one.text) : "");
    });
    return all;
  }();
  return kAll;
}

}  // namespace

std::string definitions_for(std::string_view code) {
  std::set<std::string_view> seen;
  std::set<const Definition*> used;
  for (auto wanted = words_of(code); !wanted.empty();) {
    const std::string_view word = wanted.back();
    wanted.pop_back();
    if (!seen.insert(word).second) continue;
    const auto& all = all_definitions();
    const auto found =
        std::ranges::find_if(all, [&](auto& one) { return std::ranges::count(one.names, word) > 0; });
    if (found == all.end() || !used.insert(&*found).second || found->kind == Definition::Kind::import)
      continue;
    std::ranges::copy(words_of(found->text), std::back_inserter(wanted));
  }
  std::string text;
  auto last = Definition::Kind::import;
  for (const Definition* one : used) {
    const bool follows_other_kind = std::exchange(last, one->kind) != one->kind;
    text += formatted("{}{}\n",
                      one->kind == Definition::Kind::block ? "\n\n"
                      : follows_other_kind                 ? "\n"
                                                           : "",
                      trim(one->text));
  }
  return last == Definition::Kind::block ? text + "\n\n" : text;
}

std::string body_of(std::string_view function) {
  const auto& all = all_definitions();
  const auto found = std::ranges::find(all, std::vector{function}, &Definition::names);
  if (found == all.end()) throw Error("there is no fix named {}", function);
  std::string body;
  const auto lines = split(trim(found->text), '\n');
  for (std::string_view line : std::span(lines).subspan(1)) {
    line.remove_prefix(std::min<std::size_t>(line.size(), 4));
    body += line.starts_with("return ") ? formatted("y ={}\n", line.substr(line.find(' ')))
                                        : formatted("{}\n", line);
  }
  return definitions_for(body) + body;
}

}  // namespace tcwatch::causes
