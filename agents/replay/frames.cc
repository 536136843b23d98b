#include "agents/replay/frames.h"

#include <lz4.h>

#include <cstring>

#include "core/archive.h"

namespace rlserve {
namespace {

// A node, its slot in the table, and the allocator's headers.
constexpr int64_t kBytesPerFrame = 88;
// A smaller frame would cost more to keep track of than sharing it saves.
constexpr int kMinFrameBytes = 512;

// Copies `count` pieces of `bytes` each, which lie at the given strides.
void CopyPieces(const char* from, size_t from_stride, char* to, size_t to_stride, size_t bytes,
                size_t count) {
  if (bytes == 1) {
    for (size_t i = 0; i < count; ++i) to[i * to_stride] = from[i * from_stride];
    return;
  }
  for (size_t i = 0; i < count; ++i) std::memcpy(to + i * to_stride, from + i * from_stride, bytes);
}

bool Decompress(const std::string& compressed, char* frame, int bytes) {
  return compressed.size() <= LZ4_compressBound(bytes) &&
         LZ4_decompress_safe(compressed.data(), frame, static_cast<int>(compressed.size()),
                             bytes) == bytes;
}

}  // namespace

// A stack may lie along the last axis too, so channels there count as frames.
FrameCut::FrameCut(const Image& image, DType dtype)
    : count(image.frames > 1 ? image.frames : image.depth),
      bytes(image.size() * static_cast<int>(SizeOf(dtype))) {
  if (bytes / count < kMinFrameBytes) count = 1;
  bytes /= count;
  if (count > 1 && image.frames == 1) turn = static_cast<int>(SizeOf(dtype));
}

Frames::Reference Frames::Refer(absl::string_view compressed) {
  auto& frame = *frames_.try_emplace(compressed, 0).first;
  if (frame.second++ == 0) bytes_ += kBytesPerFrame + std::ssize(compressed);
  return &frame;
}

void Frames::Release(Reference reference) {
  if (--reference->second > 0) return;
  bytes_ -= kBytesPerFrame + std::ssize(reference->first);
  frames_.erase(frames_.find(reference->first));
}

void Frames::Add(const char* image, const FrameCut& cut, std::span<Reference> references) {
  const int bound = LZ4_compressBound(cut.bytes);
  compressed_.resize(bound);
  plain_.resize(cut.bytes);
  for (size_t i = 0; i < cut.count; ++i) {
    const char* frame = image + i * cut.bytes;
    if (const size_t turn = cut.turn) {
      CopyPieces(image + i * turn, cut.count * turn, plain_.data(), turn, turn, cut.bytes / turn);
      frame = plain_.data();
    }
    const size_t size = LZ4_compress_default(frame, compressed_.data(), cut.bytes, bound);
    references[i] = Refer({compressed_.data(), size});
  }
}

void Frames::Read(std::span<const Reference> references, const FrameCut& cut, char* image) {
  plain_.resize(cut.bytes);
  const size_t turn = cut.turn;
  for (size_t i = 0; i < cut.count; ++i) {
    Decompress(references[i]->first, turn ? plain_.data() : image + i * cut.bytes, cut.bytes);
    if (turn == 0) continue;
    CopyPieces(plain_.data(), turn, image + i * turn, cut.count * turn, turn, cut.bytes / turn);
  }
}

void Frames::Serialize(Reference& reference, int bytes, Catalog& catalog, Archive& archive) {
  if (!archive.reading()) {
    const auto [entry, added] = catalog.written.try_emplace(reference, catalog.written.size());
    archive(entry->second);
    if (added) archive(compressed_ = reference->first);
    return;
  }
  uint64_t number = 0;
  archive(number);
  if (number == catalog.read.size()) {
    std::string& compressed = catalog.read.emplace_back("", bytes).first;
    archive(compressed);
    plain_.resize(bytes);
    archive.Require(Decompress(compressed, plain_.data(), bytes), "a frame in replay");
  }
  archive.Require(number < catalog.read.size() && catalog.read[number].second == bytes,
                  "the number of a frame in replay");
  reference = Refer(archive.ok() ? catalog.read[number].first : absl::string_view());
}

}  // namespace rlserve
