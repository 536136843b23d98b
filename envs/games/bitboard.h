// A set of points on a board.
#pragma once

#include <array>
#include <bit>
#include <cstdint>

namespace rlserve {

// Unlike std::bitset, it finds its members quickly, and shifts without a branch.
template <int kWords>
class Bitboard {
 public:
  static constexpr int kWordBits = 64;
  static constexpr int kCapacity = kWords * kWordBits;

  static Bitboard Only(unsigned point) {
    return Build([=](int i) { return uint64_t{point / kWordBits == i} << point % kWordBits; });
  }

  bool operator==(const Bitboard&) const = default;
  explicit operator bool() const {
    uint64_t any = 0;
    for (const uint64_t word : words_) any |= word;
    return any != 0;
  }
  bool Has(unsigned point) const { return words_[point / kWordBits] >> point % kWordBits & 1; }

  int Count() const {
    int count = 0;
    for (const uint64_t word : words_) count += std::popcount(word);
    return count;
  }

  // The member with `rank` lower ones, which must exist.
  int Member(int rank = 0) const {
    for (int i = 0;; ++i) {
      for (uint64_t word = words_[i]; word != 0; word &= word - 1) {
        if (rank-- == 0) return i * kWordBits + std::countr_zero(word);
      }
    }
  }

  // In rising order.
  template <class Visit>
  void ForEach(Visit visit) const {
    for (int i = 0; i < kWords; ++i) {
      for (uint64_t word = words_[i]; word != 0; word &= word - 1) {
        visit(i * kWordBits + std::countr_zero(word));
      }
    }
  }

  Bitboard operator|(const Bitboard& other) const {
    return Build([&](int i) { return words_[i] | other.words_[i]; });
  }
  Bitboard operator&(const Bitboard& other) const {
    return Build([&](int i) { return words_[i] & other.words_[i]; });
  }
  Bitboard operator-(const Bitboard& other) const {
    return Build([&](int i) { return words_[i] & ~other.words_[i]; });
  }
  Bitboard& operator|=(const Bitboard& other) { return *this = *this | other; }
  Bitboard& operator-=(const Bitboard& other) { return *this = *this - other; }

  // `step` is from 1 to 63.
  Bitboard operator<<(int step) const {
    return Build([&](int i) {
      return words_[i] << step | (i > 0 ? words_[i - 1] >> (kWordBits - step) : 0);
    });
  }
  Bitboard operator>>(int step) const {
    return Build([&](int i) {
      return words_[i] >> step | (i + 1 < kWords ? words_[i + 1] << (kWordBits - step) : 0);
    });
  }

 private:
  template <class Word>
  static Bitboard Build(Word word) {
    Bitboard result;
    for (int i = 0; i < kWords; ++i) result.words_[i] = word(i);
    return result;
  }

  std::array<uint64_t, kWords> words_ = {};
};

}  // namespace rlserve
