#include "base/json_tree.hpp"

#include <rapidjson/error/en.h>
#include <rapidjson/reader.h>

#include <algorithm>
#include <deque>

#include "base/text.hpp"

namespace tcwatch {
namespace {

class TreeBuilder : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, TreeBuilder> {
 public:
  using Kind = JsonValue::Kind;
  using Size = rapidjson::SizeType;

  TreeBuilder(std::vector<JsonValue>& values, const JsonTree::StreamedList& list)
      : values_(values), list_(list) {}

  // NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): RapidJSON's handlers override by name
  bool Key(const char* text, Size size, bool /*copy*/) {
    name_ = {text, size};
    return true;
  }
  bool Null() { return add(Kind::null); }
  bool Bool(bool truth) { return add(Kind::boolean, truth ? "true" : "false"); }
  bool RawNumber(const char* text, Size size, bool /*copy*/) { return add(Kind::number, {text, size}); }
  bool String(const char* text, Size size, bool /*copy*/) { return add(Kind::string, {text, size}); }
  bool StartArray() { return open(Kind::list); }
  bool StartObject() { return open(Kind::object); }
  bool EndArray(Size count) { return close(count); }
  bool EndObject(Size count) { return close(count); }
  // NOLINTEND(bugprone-derived-method-shadowing-base-method)

 private:
  void append(Kind kind, std::string_view text = {}) {
    values_.push_back({name_.data(), text.data(), static_cast<Size>(name_.size()),
                       static_cast<Size>(text.size()), 0, kind});
  }

  bool add(Kind kind, std::string_view text = {}) {
    append(kind, text);
    return finish(values_.size() - 1);
  }

  bool is_streamed(std::size_t depth, const JsonValue& value) const {
    return list_.take && depth == 1 && values_.front().kind == Kind::object && value.kind == Kind::list &&
           value.name() == list_.name;
  }

  bool finish(std::size_t value) {
    if (open_.empty() || !is_streamed(open_.size() - 1, values_[open_.back()])) return true;
    list_.take(values_[value]);
    values_.resize(value);
    return true;
  }

  bool open(Kind kind) {
    if (open_.size() == JsonTree::kDeepestNesting) {
      throw Error("it is nested more than {} levels deep", JsonTree::kDeepestNesting);
    }
    open_.push_back(values_.size());
    append(kind);
    return true;
  }

  bool close(Size count) {
    const std::size_t start = open_.back();
    open_.pop_back();
    JsonValue& container = values_[start];
    container.size = is_streamed(open_.size(), container) ? 0 : count;
    container.descendants = static_cast<Size>(values_.size() - start - 1);
    return finish(start);
  }

  std::vector<JsonValue>& values_;
  const JsonTree::StreamedList& list_;
  std::vector<std::size_t> open_;
  std::string_view name_;
};

}  // namespace

const JsonValue* JsonValue::find(std::string_view member) const {
  if (kind != Kind::object) return nullptr;
  for (const JsonValue& value : *this) {
    if (value.name() == member) return &value;
  }
  return nullptr;
}

JsonTree::JsonTree(std::string text, const StreamedList& list) : text_(std::move(text)) {
  // For an error's position. Parsing in place turns each `\n` of a string into a line break too.
  std::deque<std::size_t> line_starts{0};
  while (const std::size_t next = text_.find('\n', line_starts.back()) + 1) line_starts.push_back(next);
  const auto error_at = [&](std::size_t offset, const char* cause) {
    const auto next_line = std::ranges::upper_bound(line_starts, offset);
    return InvalidJson("line {}, column {}: {}", next_line - line_starts.begin(), offset - next_line[-1] + 1,
                       offset >= text_.size() ? "The text ends too early." : cause);
  };
  if (const std::size_t valid = valid_utf8_size(text_); valid < text_.size())
    throw error_at(valid, "It is not UTF-8.");

  constexpr unsigned kFlags = rapidjson::kParseInsituFlag | rapidjson::kParseNumbersAsStringsFlag;
  rapidjson::InsituStringStream input(text_.data());
  TreeBuilder builder(values_, list);
  const rapidjson::ParseResult result = rapidjson::Reader().Parse<kFlags>(input, builder);
  if (result.IsError()) throw error_at(result.Offset(), rapidjson::GetParseError_En(result.Code()));
}

}  // namespace tcwatch
