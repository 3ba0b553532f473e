#include "report/render/json/json_report.hpp"

#include <nlohmann/json.hpp>

#include "report/model/fields.hpp"

namespace tcwatch {
namespace {

using Json = nlohmann::ordered_json;

template <class T>
Json encode(const T& value);

class Writer {
 public:
  Json json = Json::object();

  void operator()(std::string_view name, const auto& value) { put(name, encode(value)); }
  void text(std::string_view name, const std::string& value) { put(name, value); }
  void derived(std::string_view name, const auto& value) { put(name, encode(value)); }

  template <class T>
  void known(std::string_view name, const T& value) {
    put(name, value == T{} ? Json() : encode(value));
  }

  void through(std::string_view name, const auto& member, auto write, auto /*read*/) {
    put(name, encode(write(member)));
  }

  void object(std::string_view name, auto visit) {
    Writer nested;
    visit(nested);
    put(name, std::move(nested.json));
  }

  void shape(std::string_view name, const Shape& shape, OpKind /*kind*/) {
    put(name, shape.index() == 0 ? Json() : std::visit([](const auto& s) { return encode(s); }, shape));
  }

  void extents(std::string_view name, const ConvShape::Extents& list, std::size_t count) {
    put(name,
        count == 0 ? Json() : encode(std::vector(list.begin(), list.begin() + std::min(count, list.size()))));
  }

 private:
  void put(std::string_view name, Json value) { json[std::string(name)] = std::move(value); }
};

template <class T>
Json encode(const T& value) {
  if constexpr (std::is_same_v<T, std::string>) {
    return value.empty() ? Json() : Json(value);
  } else if constexpr (std::is_same_v<T, Evidence>) {
    return value == Evidence::none ? Json() : Json(name_of(value));
  } else if constexpr (std::is_enum_v<T>) {
    return name_of(value);
  } else if constexpr (requires { value.has_value(); }) {
    return value ? encode(*value) : Json();
  } else if constexpr (
      std::is_arithmetic_v<T> || requires { value.first; } || requires { typename T::key_type; }) {
    return value;
  } else if constexpr (std::ranges::range<T>) {
    Json list = Json::array();
    for (const auto& element : value) list.push_back(encode(element));
    return list;
  } else {
    Writer writer;
    fields(writer, value);
    return std::move(writer.json);
  }
}

std::string dump(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

// Writes the long lists element by element: the shim does this inside the job, where a whole tree of tens of
// thousands of operations would take hundreds of megabytes.
class DocumentWriter {
 public:
  template <class T>
  void operator()(std::string_view name, const T& value) {
    text_.append(text_.empty() ? "{" : ",").append("\n  \"").append(name).append("\": ");
    if constexpr (std::is_same_v<T, std::vector<Op>> || std::is_same_v<T, std::vector<Signal>>) {
      text_ += '[';
      for (const auto& element : value) {
        text_.append(&element == value.data() ? "\n    " : ",\n    ").append(dump(encode(element), -1));
      }
      text_ += value.empty() ? "]" : "\n  ]";
    } else {
      for (const char letter : dump(encode(value), 2))
        text_.append(1, letter).append(letter == '\n' ? 2 : 0, ' ');
    }
  }
  void derived(std::string_view name, const auto& value) { (*this)(name, value); }
  std::string finish() { return std::move(text_.append("\n}\n")); }

 private:
  std::string text_;
};

}  // namespace

std::string json_report(const Report& report) {
  DocumentWriter writer;
  fields(writer, report);
  return writer.finish();
}

}  // namespace tcwatch
