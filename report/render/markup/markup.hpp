// Users' text, kept as text in markup. Each result is one line.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tcwatch {

// For an element or a quoted attribute, in XML and in HTML.
std::string xml_text(std::string_view text);

// For GitHub's and GitLab's Markdown, in a paragraph or a table's cell.
std::string markdown_text(std::string_view text);

// The same for tcwatch's own advice in a paragraph, where backticks mark code.
std::string markdown_prose(std::string_view text);

// The cells are Markdown already. A title that ends in ':' is aligned to the right, without it.
std::string markdown_table(const std::vector<std::string>& titles,
                           const std::vector<std::vector<std::string>>& rows);

}  // namespace tcwatch
