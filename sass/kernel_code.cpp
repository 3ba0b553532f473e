#include "sass/kernel_code.hpp"

#include "base/text.hpp"

namespace tcwatch::sass {

std::string architecture_name(Architecture architecture) {
  std::string name = "sm_" + std::to_string(architecture.sm);
  if (architecture.suffix != '\0') name += architecture.suffix;
  return name;
}

std::optional<Architecture> parse_architecture(std::string_view name) {
  if (!name.starts_with("sm_")) return std::nullopt;
  name.remove_prefix(3);
  Architecture architecture;
  if (name.ends_with('a') || name.ends_with('f')) {
    architecture.suffix = name.back();
    name.remove_suffix(1);
  }
  const auto sm = parse_integer(name);
  if (!sm || *sm <= 0 || *sm > UINT16_MAX) return std::nullopt;
  architecture.sm = static_cast<std::uint16_t>(*sm);
  return architecture;
}

std::vector<std::string> family_names(const KernelCode& code) {
  std::vector<std::string> names;
  for (const Family family : kEnumValues<Family>) {
    if (code.has(family)) names.emplace_back(name_of(family));
  }
  return names;
}

}  // namespace tcwatch::sass
