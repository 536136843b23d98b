#include "agents/league/view_table.h"

#include <algorithm>
#include <bit>

namespace rlserve {
namespace {

constexpr int32_t kEmpty = -1;
constexpr size_t kFirstSlots = 64;
// A collision costs a mispredicted branch, and a slot only four bytes.
constexpr size_t kSlotsPerKey = 8;
// 2^64 over the golden ratio.
constexpr uint64_t kMultiplier = 0x9e3779b97f4a7c15;

}  // namespace

ViewTable::ViewTable(const GameSpec& game)
    : view_bytes_(game.spaces.observation.size()),
      key_words_((view_bytes_ + game.moves - 1) / sizeof(uint64_t) + 1),
      moves_(game.moves),
      keys_(key_words_),
      slots_(kFirstSlots, kEmpty) {}

void ViewTable::Clear() {
  size_ = 0;
  std::ranges::fill(slots_, kEmpty);
}

int ViewTable::Add(const Position& position) {
  const std::span<uint8_t> draft = Draft();
  position.Observe(position.mover(), draft.first(view_bytes_));
  for (const Move move : position.LegalMoves(moves_)) draft[view_bytes_ + move] = 1;
  return AddDraft();
}

int ViewTable::Add(std::span<const uint8_t> view, std::span<const uint8_t> legal) {
  const std::span<uint8_t> draft = Draft();
  std::ranges::copy(view, draft.begin());
  for (size_t move = 0; move < moves_.size(); ++move) {
    draft[view_bytes_ + move] = legal.empty() || legal[move] != 0;
  }
  return AddDraft();
}

std::span<uint8_t> ViewTable::Draft() {
  uint64_t* const draft = &keys_[size_ * key_words_];
  std::fill_n(draft, key_words_, 0);
  return {reinterpret_cast<uint8_t*>(draft), key_words_ * sizeof(uint64_t)};
}

int ViewTable::AddDraft() {
  int32_t& slot = SlotOf(size_);
  if (slot != kEmpty) [[likely]]
    return slot;
  slot = size_++;
  if (keys_.size() == size_ * key_words_) keys_.resize(2 * keys_.size());
  if (slots_.size() < size_ * kSlotsPerKey) {
    slots_.assign(2 * slots_.size(), kEmpty);
    for (int number = 0; number < size_; ++number) SlotOf(number) = number;
  }
  return size_ - 1;
}

int32_t& ViewTable::SlotOf(int number) {
  const uint64_t* const words = key(number);
  uint64_t hash = 0;
  for (size_t i = 0; i < key_words_; ++i) hash = (std::rotl(hash, 29) ^ words[i]) * kMultiplier;
  const size_t last = slots_.size() - 1;
  for (size_t place = hash >> std::countl_zero(last);; place = (place + 1) & last) {
    int32_t& slot = slots_[place];
    if (slot == kEmpty || std::equal(words, words + key_words_, key(slot))) return slot;
  }
}

}  // namespace rlserve
