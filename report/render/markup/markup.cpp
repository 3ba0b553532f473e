#include "report/render/markup/markup.hpp"

#include <cctype>

#include "base/format.hpp"
#include "base/text.hpp"

namespace tcwatch {
namespace {

std::string_view entity_for(char letter) {
  switch (letter) {
    case '&':
      return "&amp;";
    case '<':
      return "&lt;";
    case '>':
      return "&gt;";
    default:
      return {};
  }
}

bool is_word(std::string_view line, std::size_t at) {
  return at < line.size() && std::isalnum(static_cast<unsigned char>(line[at])) != 0;
}

// Escapes only what could act as markup, so that the source stays readable in a log.
bool needs_backslash(std::string_view line, std::size_t at) {
  const char letter = line[at];
  if (contains("\\`*[]|~$#", {&letter, 1})) return true;
  if (letter == '_') return !is_word(line, at - 1) || !is_word(line, at + 1);
  if (letter == '-' || letter == '+' || letter == '=') return at == 0;
  const bool ends_list_number =
      at > 0 && line.find_first_not_of("0123456789") == at && !is_word(line, at + 1);
  return (letter == '.' || letter == ')') && ends_list_number;
}

// The sites turn addresses into links and @name into a mention after reading escapes, but not across a
// comment.
bool starts_link(std::string_view line, std::size_t at) {
  return (line[at] == '@' && is_word(line, at + 1)) || line.substr(at).starts_with("://") ||
         line.substr(at).starts_with("ww.");
}

std::string escaped_markdown(std::string_view line) {
  std::string result;
  for (std::size_t i = 0; i < line.size(); ++i) {
    if (const auto entity = entity_for(line[i]); !entity.empty()) {
      result += entity;
      continue;
    }
    if (needs_backslash(line, i)) result += '\\';
    result += line[i];
    if (starts_link(line, i)) result += "<!---->";
  }
  return result;
}

std::string table_row(const std::vector<std::string>& cells) {
  return formatted("| {} |\n", join(cells, " | "));
}

}  // namespace

std::string xml_text(std::string_view text) {
  const std::string line = printable(text);
  std::string result;
  for (std::size_t i = 0; i < line.size(); ++i) {
    if (line.compare(i, 3, "\uFFFE") == 0 || line.compare(i, 3, "\uFFFF") == 0) {
      result += "\uFFFD";  // XML forbids these two
      i += 2;
    } else if (const auto entity = line[i] == '"' ? "&quot;" : entity_for(line[i]); !entity.empty()) {
      result += entity;
    } else {
      result += line[i];
    }
  }
  return result;
}

std::string markdown_text(std::string_view text) {
  return escaped_markdown(printable(trim(text)));
}

std::string markdown_prose(std::string_view text) {
  const auto parts = split(text, '`');
  if (parts.size() % 2 == 0 || contains(text, "``")) return markdown_text(text);
  std::string result;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    result += i % 2 == 1 ? formatted("`{}`", printable(parts[i])) : escaped_markdown(printable(parts[i]));
  }
  return std::string(trim(result));
}

std::string markdown_table(const std::vector<std::string>& titles,
                           const std::vector<std::vector<std::string>>& rows) {
  std::vector<std::string> head;
  std::vector<std::string> rule;
  for (const std::string& title : titles) {
    const bool right = title.ends_with(':');
    head.push_back(title.substr(0, title.size() - (right ? 1 : 0)));
    rule.emplace_back(right ? "--:" : "---");
  }
  std::string table = table_row(head) + table_row(rule);
  for (const auto& row : rows) table += table_row(row);
  return table + "\n";
}

}  // namespace tcwatch
