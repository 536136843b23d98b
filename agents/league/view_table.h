// Merging the positions that look alike to the seat that is to move.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "envs/games/game.h"

namespace rlserve {

// Numbers the distinct pairs of a view and its legal moves, from 0, in the order that they come.
// Adding invalidates the spans that it has returned.
class ViewTable {
 public:
  explicit ViewTable(const GameSpec& game);

  int size() const { return size_; }
  // Keeps its memory.
  void Clear();

  // A seat must be to move.
  int Add(const Position& position);
  // `legal` has a flag for each move, or is empty if all are legal.
  int Add(std::span<const uint8_t> view, std::span<const uint8_t> legal);

  std::span<const uint8_t> view(int number) const { return {bytes(number), view_bytes_}; }
  std::span<const uint8_t> legal(int number) const {
    return {bytes(number) + view_bytes_, moves_.size()};
  }

 private:
  const uint64_t* key(int number) const { return &keys_[number * key_words_]; }
  const uint8_t* bytes(int number) const { return reinterpret_cast<const uint8_t*>(key(number)); }

  // Zeros after the last key, where the next is written before it is looked up.
  std::span<uint8_t> Draft();
  int AddDraft();
  // The slot that holds this key or an equal one, or else the empty slot where it belongs.
  int32_t& SlotOf(int number);

  const size_t view_bytes_;
  const size_t key_words_;
  std::vector<Move> moves_;
  int size_ = 0;
  std::vector<uint64_t> keys_;
  // Open addressing, by a power of two.
  std::vector<int32_t> slots_;
};

}  // namespace rlserve
