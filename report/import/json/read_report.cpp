#include "report/import/json/read_report.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "report/import/json/consistency.hpp"
#include "report/import/stream/json_cursor.hpp"
#include "report/model/fields.hpp"

namespace tcwatch {
namespace {

// A value's text, quotes and brackets included.
using JsonValue = std::string_view;

JsonValue next_value(JsonCursor& cursor) {
  cursor.peek();
  const char* start = cursor.position();
  cursor.value();
  return trim({start, cursor.position()});
}

// Where a value stands in the document, built into text only for an error.
struct Place {
  const Place* parent;
  std::string_view name;  // empty for an element of a list
  std::size_t index = 0;

  std::string text() const {
    if (parent == nullptr) return "";
    return parent->text() + (name.empty() ? formatted("[{}]", index) : formatted(".{}", name));
  }
  [[noreturn]] void refuse(std::string_view expected) const {
    throw Error("{} should be {}", text(), expected);
  }
  void require(bool holds, std::string_view expected) const {
    if (!holds) refuse(expected);
  }
};

template <class T>
void decode(JsonValue json, T& value, const Place& place);

// The type that a conversion function takes.
template <class Function, class Result, class Argument>
std::remove_cvref_t<Argument> argument_of(Result (Function::*)(Argument) const);

class Reader {
 public:
  Reader(JsonValue json, const Place& place) : place_(place) {
    place.require(json.starts_with('{'), "an object");
    JsonCursor cursor(json);
    members.reserve(16);
    cursor.members([&](std::string_view name) {
      if (const JsonValue value = next_value(cursor); value != "null") members.emplace_back(name, value);
    });
    if (cursor.position() != json.end()) throw JsonFault(JsonFault::Kind::malformed);
  }

  const JsonValue* find(std::string_view name) const {
    const auto found = std::ranges::find(members, name, &Member::first);
    return found == members.end() ? nullptr : &found->second;
  }

  void operator()(std::string_view name, auto& member) const {
    if (const JsonValue* value = find(name)) decode(*value, member, {&place_, name});
  }
  void text(std::string_view name, std::string& member) const { (*this)(name, member); }
  void known(std::string_view name, auto& member) const { (*this)(name, member); }
  void derived(std::string_view /*name*/, const auto& /*value*/) const {}

  template <class Read>
  void through(std::string_view name, auto& member, auto /*write*/, Read read) const {
    if (find(name) == nullptr) return;
    decltype(argument_of(&Read::operator())) stored{};
    (*this)(name, stored);
    const auto value = read(stored);
    Place{&place_, name}.require(value.has_value(), "a value that the schema allows");
    member = *value;
  }

  void object(std::string_view name, auto visit) const {
    const Place place{&place_, name};
    if (const JsonValue* value = find(name)) {
      const Reader nested(*value, place);
      visit(nested);
    }
  }

  void shape(std::string_view name, Shape& shape, OpKind kind) const {
    if (find(name) == nullptr) return;
    if (kind == OpKind::gemm) (*this)(name, shape.emplace<GemmShape>());
    if (kind == OpKind::conv) (*this)(name, shape.emplace<ConvShape>());
    if (kind == OpKind::attention) (*this)(name, shape.emplace<AttentionShape>());
    if (kind == OpKind::rnn) (*this)(name, shape.emplace<RnnShape>());
  }

  void extents(std::string_view name, ConvShape::Extents& list, std::uint8_t& count) const {
    std::vector<std::int64_t> values;
    (*this)(name, values);
    Place{&place_, name}.require(values.size() <= list.size(), "at most three numbers");
    std::ranges::copy(values, list.begin());
    count = std::max(count, static_cast<std::uint8_t>(values.size()));
  }

  using Member = std::pair<std::string_view, JsonValue>;
  std::vector<Member> members;  // null counts as absent

 private:
  const Place& place_;
};

double decode_number(JsonValue json, const Place& place, std::string_view expected) {
  const auto number = parse_number(json);
  place.require(number.has_value(), expected);
  return *number;
}

// Tools such as jq rewrite large whole numbers with an exponent.
std::int64_t decode_integer(JsonValue json, const Place& place, bool is_signed, double largest) {
  const auto exact = parse_integer(json);
  const double number = exact ? static_cast<double>(*exact) : decode_number(json, place, "a whole number");
  if (!exact) largest = std::min(largest, 9e18);
  place.require(number <= largest && number >= (is_signed ? -largest : 0), "in range");
  return exact ? *exact : static_cast<std::int64_t>(number);
}

std::string decode_text(JsonValue json) {
  return json.starts_with('"') ? unescaped(json.substr(1, json.size() - 2)) : "";
}

std::size_t decode_enum(JsonValue json, const Place& place, std::span<const std::string_view> names) {
  const auto found = std::ranges::find(names, decode_text(json));
  if (found == names.end()) place.refuse("one of " + join({names.begin(), names.end()}, ", "));
  return found - names.begin();
}

std::vector<JsonValue> elements_of(JsonValue json, const Place& place) {
  place.require(json.starts_with('['), "a list");
  std::vector<JsonValue> elements;
  JsonCursor cursor(json);
  cursor.elements([&] { elements.push_back(next_value(cursor)); });
  return elements;
}

template <class T>
void decode_compound(JsonValue json, T& value, const Place& place) {
  if constexpr (requires { value.first; }) {
    const auto elements = elements_of(json, place);
    place.require(elements.size() == 2, "a pair of numbers");
    decode(elements[0], value.first, place);
    decode(elements[1], value.second, place);
  } else if constexpr (requires { typename T::key_type; }) {
    for (const auto& [name, entry] : Reader(json, place).members)
      decode(entry, value[unescaped(name)], {&place, name});
  } else if constexpr (std::ranges::range<T>) {
    const auto elements = elements_of(json, place);
    if constexpr (requires { value.resize(0); }) value = T(elements.size());
    if (value.size() != elements.size()) place.refuse(formatted("a list of {}", value.size()));
    for (std::size_t i = 0; i < elements.size(); ++i) decode(elements[i], value[i], {&place, {}, i});
  } else {
    if constexpr (std::is_same_v<T, Op>) value.judgement.emplace();
    const Reader reader(json, place);
    fields(reader, value);
  }
}

template <class T>
void decode(JsonValue json, T& value, const Place& place) {
  if constexpr (std::is_same_v<T, std::string>) {
    place.require(json.starts_with('"') || json == "null", "text");
    value = decode_text(json);
  } else if constexpr (std::is_same_v<T, bool>) {
    place.require(json == "true" || json == "false", "true or false");
    value = json == "true";
  } else if constexpr (std::is_floating_point_v<T>) {
    value = static_cast<T>(decode_number(json, place, "a number"));
  } else if constexpr (std::is_integral_v<T>) {
    constexpr auto kLargest = static_cast<double>(std::numeric_limits<T>::max());
    value = static_cast<T>(decode_integer(json, place, std::is_signed_v<T>, kLargest));
  } else if constexpr (std::is_enum_v<T>) {
    value = static_cast<T>(decode_enum(json, place, kEnumNames<T>));
  } else if constexpr (requires { value.has_value(); }) {
    decode(json, value.emplace(), place);
  } else {
    decode_compound(json, value, place);
  }
}

Report report_from(std::string_view text) {
  const Place root{};
  const Reader json(trim(text), root);
  if (json.find("schema_version") == nullptr) throw Error("it has no schema_version");
  int version = 0;
  json("schema_version", version);
  if (version < 1 || version > kSchemaVersion) {
    throw Error("its schema version is {}, and this tcwatch reads up to {}. Use a newer tcwatch", version,
                kSchemaVersion);
  }
  for (const char* name : {"summary", "ops"}) {
    if (json.find(name) == nullptr) throw Error("it has no {}", name);
  }
  Report report;
  fields(json, report);
  make_consistent(report, Reader(*json.find("summary"), root).find("basis") != nullptr);
  return report;
}

}  // namespace

// nlohmann/json would take five times as long over a large report, so it is asked only what is wrong.
Report read_report(const std::string& json, const std::string& path) {
  try {
    return report_from(json);
  } catch (const JsonFault& fault) {
    if (fault.kind == JsonFault::Kind::too_deep)
      throw Error("cannot read the report {}: it is nested more than {} levels deep", path,
                  JsonCursor::kMaxDepth);
    throw Error("{} is not valid JSON: {}", path, syntax_error_in(json));
  } catch (const Error& error) {
    throw Error("cannot read the report {}: {}", path, error.what());
  }
}

}  // namespace tcwatch
