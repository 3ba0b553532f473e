#include "report/import/json/read_report.hpp"

#include <nlohmann/json.hpp>
#include "base/error.hpp"
#include "base/huge_pages.hpp"
#include "base/text.hpp"
#include "report/import/json/consistency.hpp"
#include "report/model/fields.hpp"

namespace tcwatch {
namespace {

using JsonValue = nlohmann::json;
constexpr int kDeepestNesting = 32;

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
void decode(const JsonValue& json, T& value, const Place& place);

// The type that a conversion function takes.
template <class Function, class Result, class Argument>
std::remove_cvref_t<Argument> argument_of(Result (Function::*)(Argument) const);

class Reader {
 public:
  Reader(const JsonValue& json, const Place& place) : json_(json), place_(place) {
    place.require(json.is_object(), "an object");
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

 private:
  // Null counts as absent.
  const JsonValue* find(std::string_view name) const {
    const auto found = json_.find(name);
    return found == json_.end() || found->is_null() ? nullptr : &*found;
  }

  const JsonValue& json_;
  const Place& place_;
};

// Tools such as jq rewrite large whole numbers with an exponent.
std::int64_t decode_integer(const JsonValue& json, const Place& place, bool is_signed, double largest) {
  place.require(json.is_number(), "a whole number");
  largest = std::min(largest, 9.2e18);
  place.require(json.get<double>() <= largest && json.get<double>() >= (is_signed ? -largest : 0),
                "in range");
  return json.get<std::int64_t>();
}

std::size_t decode_enum(const JsonValue& json, const Place& place, std::span<const std::string_view> names) {
  const auto found =
      json.is_string() ? std::ranges::find(names, json.get_ref<const std::string&>()) : names.end();
  if (found == names.end()) place.refuse("one of " + join({names.begin(), names.end()}, ", "));
  return found - names.begin();
}

template <class List>
void decode_list(const JsonValue& json, List& list, const Place& place) {
  place.require(json.is_array(), "a list");
  if constexpr (requires { list.resize(0); }) list = List(json.size());
  if (list.size() != json.size()) place.refuse(formatted("a list of {}", list.size()));
  Place element_place{&place};
  for (const JsonValue& element : json) {
    decode(element, list[element_place.index], element_place);
    ++element_place.index;
  }
}

template <class T>
void decode_compound(const JsonValue& json, T& value, const Place& place) {
  if constexpr (requires { value.first; }) {
    place.require(json.is_array() && json.size() == 2, "a pair of numbers");
    decode(json[0], value.first, place);
    decode(json[1], value.second, place);
  } else if constexpr (requires { typename T::key_type; }) {
    place.require(json.is_object(), "an object");
    for (const auto& [name, entry] : json.items()) decode(entry, value[name], {&place, name});
  } else if constexpr (std::ranges::range<T>) {
    decode_list(json, value, place);
  } else {
    if constexpr (std::is_same_v<T, Op>) value.judgement.emplace();
    const Reader reader(json, place);
    fields(reader, value);
  }
}

template <class T>
void decode(const JsonValue& json, T& value, const Place& place) {
  if constexpr (std::is_same_v<T, std::string>) {
    place.require(json.is_string() || json.is_null(), "text");
    if (json.is_string()) json.get_to(value);
  } else if constexpr (std::is_same_v<T, bool>) {
    place.require(json.is_boolean(), "true or false");
    json.get_to(value);
  } else if constexpr (std::is_floating_point_v<T>) {
    place.require(json.is_number(), "a number");
    json.get_to(value);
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

// Operations are decoded as they end, so that the tree never holds them all.
class OpTaker {
 public:
  bool operator()(int depth, JsonValue::parse_event_t event, JsonValue& parsed) {
    using enum JsonValue::parse_event_t;
    if (depth > kDeepestNesting) throw Error("it is nested more than {} levels deep", kDeepestNesting);
    if (depth == 1 && event == key) in_ops_ = parsed == "ops";
    if (!in_ops_ || depth != 2 || event != object_end) return true;
    try {
      const Place root{}, list{&root, "ops"}, place{&list, {}, ops.size()};
      if (!fault) decode(parsed, ops.emplace_back(), place);
    } catch (const Error&) {
      fault = std::current_exception();
    }
    return false;
  }

  std::vector<Op> ops;
  std::exception_ptr fault;  // a newer version, which may be stated last, would explain it

 private:
  bool in_ops_ = false;
};

Report report_from(const std::string& text) {
  const Place root{};
  OpTaker taker;
  reserve_huge_pages(taker.ops,
                     text.size() / sizeof(Op));  // an operation's text is longer than the operation
  const JsonValue json = JsonValue::parse(text, std::ref(taker));
  if (!json.contains("schema_version")) throw Error("it has no schema_version");
  int version = 0;
  decode(json["schema_version"], version, {&root, "schema_version"});
  if (version < 1 || version > kSchemaVersion) {
    throw Error("its schema version is {}, and this tcwatch reads up to {}. Use a newer tcwatch", version,
                kSchemaVersion);
  }
  for (const char* name : {"summary", "ops"}) {
    if (!json.contains(name)) throw Error("it has no {}", name);
  }
  Report report;
  decode(json, report, root);
  if (taker.fault) std::rethrow_exception(taker.fault);
  report.ops = std::move(taker.ops);
  make_consistent(report, json["summary"].contains("basis"));
  return report;
}

}  // namespace

Report read_report(const std::string& json, const std::string& path) {
  try {
    return report_from(json);
  } catch (const JsonValue::exception& error) {
    const std::string_view cause = error.what();  // after the library's own code for it
    throw Error("{} is not valid JSON: {}", path, shortened(cause.substr(cause.find("] ") + 2), 200));
  } catch (const Error& error) {
    throw Error("cannot read the report {}: {}", path, error.what());
  }
}

}  // namespace tcwatch
