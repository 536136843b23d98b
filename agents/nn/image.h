// Which parts of an observation are images.
#pragma once

#include <vector>

#include "core/space.h"

namespace rlserve {

// A leaf of a space, seen as an array [frames, height, width, depth]. Channels that are stored
// first count as frames, and those stored last as depth.
struct Image {
  // The least that the Nature network can take.
  static constexpr int kLargeSide = 36;

  int channels() const { return frames * depth; }
  int size() const { return height * width * channels(); }
  // A picture, as opposed to a small grid or a board.
  bool large() const { return height >= kLargeSide && width >= kLargeSide; }

  int leaf = 0;
  int frames = 1;
  int height = 1;
  int width = 1;
  int depth = 1;
};

// An image is a Box or MultiBinary of two to four axes, at least 5 high and wide, that holds bytes
// or whose numbers all have the same bounds, within -255 to 255. With two axes it must hold bytes
// or be large and run from 0 to 1 or 255, since a stack of vectors has two axes too.
std::vector<Image> ImagesOf(const Space& space);

}  // namespace rlserve
