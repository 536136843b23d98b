// The images of a replay memory.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/node_hash_map.h"
#include "agents/nn/image.h"

namespace rlserve {

class Archive;

// How an image is cut into the frames that it may share with others.
struct FrameCut {
  FrameCut(const Image& image, DType dtype);

  int count;
  int bytes;  // Of each.
  // If the frames take turns, as the channels of a pixel do, the bytes in a turn; otherwise 0.
  int turn = 0;
};

// A set of frames, compressed with LZ4, each kept once for as long as something refers to it.
// Frames are told apart by their whole contents, so nothing is assumed about how images overlap.
class Frames {
 public:
  // A frame's compressed bytes, and how many references there are to it.
  using Reference = std::pair<const std::string, int64_t>*;

  // The frames that an archive holds so far. It holds each once, and from then on its number.
  struct Catalog {
    absl::flat_hash_map<Reference, uint64_t> written;
    std::vector<std::pair<std::string, int>> read;  // With their bytes before compression.
  };

  Frames() = default;
  Frames(Frames&&) = default;
  Frames& operator=(Frames&&) = default;

  // The memory taken, with an allowance for the allocator.
  int64_t bytes() const { return bytes_; }

  // `references` has one element for each of the image's frames.
  void Add(const char* image, const FrameCut& cut, std::span<Reference> references);
  void Read(std::span<const Reference> references, const FrameCut& cut, char* image);
  void Release(Reference reference);

  // Writes a reference to a frame of `bytes` bytes, or adds the one that it reads. After a failure
  // that is an empty frame, fit only to be released.
  void Serialize(Reference& reference, int bytes, Catalog& catalog, Archive& archive);

 private:
  Reference Refer(absl::string_view compressed);

  absl::node_hash_map<std::string, int64_t> frames_;
  int64_t bytes_ = 0;
  std::string plain_;
  std::string compressed_;
};

}  // namespace rlserve
