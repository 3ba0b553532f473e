#include "sass/choice.hpp"

#include <tuple>

namespace tcwatch::sass {
namespace {

// Machine code for a Jetson runs on no other GPU.
bool is_tegra(int sm) {
  return sm == 53 || sm == 62 || sm == 72 || sm == 87 || sm == 101;
}

Fit fit_of(const Image& image, int capability) {
  const auto [sm, suffix] = image.architecture;
  if (image.kind == ImageKind::other || sm > capability) return Fit::nothing;
  const bool same_family = sm == capability || (sm / 10 == capability / 10 && !is_tegra(sm));
  if (suffix == 'a' && sm != capability) return Fit::nothing;
  if (image.kind == ImageKind::ptx) return suffix != 'f' || same_family ? Fit::ptx : Fit::nothing;
  if (!same_family) return Fit::nothing;
  return sm == capability ? Fit::native : Fit::compatible;
}

// Lower is better: the fit, then the newest code, then the most specific.
auto rank(const Choice& choice) {
  const auto [sm, suffix] = choice.image->architecture;
  return std::tuple(choice.fit, -sm, suffix != 'a', suffix != 'f');
}

}  // namespace

Choice choose_image(std::span<const Image> images, int capability) {
  Choice best;
  for (const Image& image : images) {
    const Choice choice{fit_of(image, capability), &image};
    if (choice.fit != Fit::nothing && (best.image == nullptr || rank(choice) < rank(best))) best = choice;
  }
  return best;
}

}  // namespace tcwatch::sass
