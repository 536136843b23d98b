#include "agents/nn/image.h"

#include <algorithm>
#include <functional>
#include <optional>

namespace rlserve {
namespace {

constexpr int kMinSide = 5;
constexpr double kMaxBound = 255;

bool HasPixelBounds(const Space& space, const Space::Leaf& leaf) {
  const auto shared = [&](std::span<const double> all) {
    const auto bounds = all.subspan(leaf.offset, leaf.size);
    return std::ranges::adjacent_find(bounds, std::not_equal_to()) == bounds.end() &&
           bounds[0] >= -kMaxBound && bounds[0] <= kMaxBound;
  };
  return shared(space.low()) && shared(space.high());
}

// Two neighbouring axes of one length are the sides. Failing that, the shorter end is the channels.
bool HasChannelsFirst(int first, int middle, int last) {
  return first != middle && (middle == last || first < last);
}

std::optional<Image> AsImage(const Space& space, int index) {
  const Space::Leaf& leaf = space.leaves()[index];
  const std::vector<int> axes(leaf.shape.begin(), leaf.shape.end());
  const bool numbers = leaf.kind == Space::Kind::kBox || leaf.kind == Space::Kind::kMultiBinary;
  if (!numbers || axes.size() < 2 || axes.size() > 4 || leaf.size == 0) return std::nullopt;

  Image image = {.leaf = index, .height = axes[0], .width = axes[1]};
  if (axes.size() > 2) {
    const int stack = axes.size() == 4 ? axes[0] : 1;
    const int first = axes.end()[-3], middle = axes.end()[-2], last = axes.back();
    image = HasChannelsFirst(first, middle, last) ? Image{index, stack * first, middle, last, 1}
                                                  : Image{index, stack, first, middle, last};
  }
  if (std::min(image.height, image.width) < kMinSide) return std::nullopt;
  if (SizeOf(leaf.dtype) == 1) return image;
  if (!HasPixelBounds(space, leaf)) return std::nullopt;
  const double low = space.low()[leaf.offset], high = space.high()[leaf.offset];
  const bool is_grey_scale = image.large() && low == 0 && (high == 1 || high == kMaxBound);
  return axes.size() > 2 || is_grey_scale ? std::optional(image) : std::nullopt;
}

}  // namespace

std::vector<Image> ImagesOf(const Space& space) {
  std::vector<Image> images;
  for (int index = 0; index < space.leaves().size(); ++index) {
    if (const std::optional<Image> image = AsImage(space, index)) images.push_back(*image);
  }
  return images;
}

}  // namespace rlserve
