#include "server/hosting/experience_checksum.h"

#include <array>
#include <span>
#include <string>
#include <vector>

#include "absl/container/fixed_array.h"
#include "agents/search/game_record.h"
#include "envs/snapshot.h"

namespace rlserve {
namespace {

template <class T>
absl::string_view BytesOf(const T* values, size_t count) {
  return {reinterpret_cast<const char*>(values), count * sizeof(T)};
}

// What each byte makes of a CRC's register, which holds the complement of the checksum.
const std::array<uint32_t, 256>& ByteTable() {
  static const std::array<uint32_t, 256> table = [] {
    std::array<uint32_t, 256> made{};
    for (int byte = 0; byte < made.size(); ++byte) {
      made[byte] = ~Checksum(std::string(1, static_cast<char>(byte)), ~0U);
    }
    return made;
  }();
  return table;
}

// Takes each row of a column into that row's register.
void Extend(absl::string_view column, std::span<uint32_t> registers) {
  // zlib takes anything shorter a byte at a time, each waiting for the last. Rows need not wait for
  // each other.
  constexpr size_t kLongRow = 48;
  const size_t stride = column.size() / registers.size();
  if (stride >= kLongRow) {
    for (size_t row = 0; uint32_t& crc : registers) {
      crc = ~Checksum(column.substr(row++ * stride, stride), ~crc);
    }
    return;
  }
  const std::array<uint32_t, 256>& table = ByteTable();
  for (size_t byte = 0; byte < stride; ++byte) {
    for (size_t row = 0; uint32_t& crc : registers) {
      crc = table[static_cast<uint8_t>(crc ^ column[row++ * stride + byte])] ^ (crc >> 8);
    }
  }
}

void Extend(const Batch& batch, std::span<uint32_t> registers) {
  for (int leaf = 0; leaf < batch.space().leaves().size(); ++leaf) {
    Extend(batch.storage(leaf), registers);
  }
}

}  // namespace

uint64_t ExperienceChecksum(const Transitions& rows) {
  if (rows.rows() == 0) return 0;
  absl::FixedArray<uint32_t, 128> room(rows.rows(), ~0U);
  const std::span registers(room.data(), room.size());
  Extend(rows.observations, registers);
  Extend(BytesOf(rows.rewards.data(), rows.rewards.size()), registers);
  Extend(rows.next_observations, registers);
  uint64_t sum = 0;
  for (const uint32_t crc : registers) sum += ~crc;
  return sum;
}

uint64_t ExperienceChecksum(const GameRecord& game) {
  const std::vector<int32_t> moves(game.moves.begin(), game.moves.end());
  return Checksum(BytesOf(moves.data(), moves.size()));
}

}  // namespace rlserve
