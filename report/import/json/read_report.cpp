#include "report/import/json/read_report.hpp"

#include "base/error.hpp"
#include "base/huge_pages.hpp"
#include "base/json_tree.hpp"
#include "base/text.hpp"
#include "report/import/json/consistency.hpp"
#include "report/model/fields.hpp"

namespace tcwatch {
namespace {

using Kind = JsonValue::Kind;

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
  Reader(const JsonValue& json, const Place& place) : json_(json), place_(place), last_found_(json.begin()) {
    place.require(json.kind == Kind::object, "an object");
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
  // Null counts as absent. Members nearly always come in the order in which they are asked for.
  const JsonValue* find(std::string_view name) const {
    auto next = last_found_;
    while (next != json_.end() && (*next).name() != name) ++next;
    const JsonValue* found = next != json_.end() ? &*next : json_.find(name);
    if (found == nullptr) return nullptr;
    last_found_ = {found};
    return found->kind == Kind::null ? nullptr : found;
  }

  const JsonValue& json_;
  const Place& place_;
  mutable JsonValue::Iterator last_found_;
};

double decode_number(const JsonValue& json, const Place& place, std::string_view expected) {
  place.require(json.kind == Kind::number, expected);
  const auto number = parse_number(json.text());
  place.require(number.has_value(), "in range");
  return *number;
}

// Tools such as jq rewrite large whole numbers with an exponent.
std::int64_t decode_integer(const JsonValue& json, const Place& place, bool is_signed, double largest) {
  const auto exact = json.kind == Kind::number ? parse_integer(json.text()) : std::nullopt;
  const double number = exact ? static_cast<double>(*exact) : decode_number(json, place, "a whole number");
  if (!exact) largest = std::min(largest, 9e18);
  place.require(number <= largest && number >= (is_signed ? -largest : 0), "in range");
  return exact ? *exact : static_cast<std::int64_t>(number);
}

std::size_t decode_enum(const JsonValue& json, const Place& place, std::span<const std::string_view> names) {
  const auto found =
      json.kind == Kind::string ? std::find(names.begin(), names.end(), json.text()) : names.end();
  if (found == names.end()) place.refuse("one of " + join({names.begin(), names.end()}, ", "));
  return found - names.begin();
}

template <class List>
void decode_list(const JsonValue& json, List& list, const Place& place) {
  place.require(json.kind == Kind::list, "a list");
  if constexpr (requires { list.resize(0); }) list = List(json.size);
  if (list.size() != json.size) place.refuse(formatted("a list of {}", list.size()));
  Place element_place{&place};
  for (const JsonValue& element : json) {
    decode(element, list[element_place.index], element_place);
    ++element_place.index;
  }
}

template <class T>
void decode_compound(const JsonValue& json, T& value, const Place& place) {
  if constexpr (requires { value.first; }) {
    place.require(json.kind == Kind::list && json.size == 2, "a pair of numbers");
    auto element = json.begin();
    decode(*element, value.first, place);
    ++element;
    decode(*element, value.second, place);
  } else if constexpr (requires { typename T::key_type; }) {
    place.require(json.kind == Kind::object, "an object");
    for (const JsonValue& entry : json)
      decode(entry, value[std::string(entry.name())], {&place, entry.name()});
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
    place.require(json.kind == Kind::string || json.kind == Kind::null, "text");
    value = json.text();
  } else if constexpr (std::is_same_v<T, bool>) {
    place.require(json.kind == Kind::boolean, "true or false");
    value = json.text() == "true";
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

Report report_from(std::string text) {
  const Place root{};
  const Place list{&root, "ops"};
  std::vector<Op> ops;
  reserve_huge_pages(ops, text.size() / sizeof(Op));  // an operation's text is longer than the operation
  std::exception_ptr bad_op;  // a newer version, which may be stated last, would explain it
  const auto take_op = [&](const JsonValue& op) {
    try {
      const Place place{&list, {}, ops.size()};
      if (!bad_op) decode(op, ops.emplace_back(), place);
    } catch (const Error&) {
      bad_op = std::current_exception();
    }
  };
  const JsonTree tree(std::move(text), {list.name, take_op});
  const JsonValue& json = tree.root();
  const JsonValue* stated_version = json.find("schema_version");
  if (stated_version == nullptr) throw Error("it has no schema_version");
  int version = 0;
  decode(*stated_version, version, {&root, "schema_version"});
  if (version < 1 || version > kSchemaVersion) {
    throw Error("its schema version is {}, and this tcwatch reads up to {}. Use a newer tcwatch", version,
                kSchemaVersion);
  }
  for (const char* name : {"summary", "ops"}) {
    if (json.find(name) == nullptr) throw Error("it has no {}", name);
  }
  Report report;
  decode(json, report, root);
  if (bad_op) std::rethrow_exception(bad_op);
  report.ops = std::move(ops);
  make_consistent(report, json.find("summary")->find("basis") != nullptr);
  return report;
}

}  // namespace

Report read_report(std::string json, const std::string& path) {
  try {
    return report_from(std::move(json));
  } catch (const InvalidJson& error) {
    throw Error("{} is not valid JSON: {}", path, error.what());
  } catch (const Error& error) {
    throw Error("cannot read the report {}: {}", path, error.what());
  }
}

}  // namespace tcwatch
