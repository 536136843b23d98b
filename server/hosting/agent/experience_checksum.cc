#include "server/hosting/agent/experience_checksum.h"

#include <array>
#include <cstring>
#include <span>
#include <vector>

#include "absl/container/fixed_array.h"
#include "agents/games/game_record.h"
#include "envs/snapshot.h"

namespace rlserve {
namespace {

template <class T>
absl::string_view BytesOf(const T* values, size_t count) {
  return {reinterpret_cast<const char*>(values), count * sizeof(T)};
}

constexpr size_t kWordBytes = sizeof(uint32_t);
using WordTables = std::array<std::array<uint32_t, 256>, kWordBytes>;

// What each byte of a word makes of a CRC's register, which holds the complement of the checksum.
const WordTables& Tables() {
  static const WordTables tables = [] {
    WordTables made{};
    for (size_t place = 0; place < kWordBytes; ++place) {
      for (uint32_t byte = 0; byte < 256; ++byte) {
        const uint32_t word = byte << 8 * place;
        made[place][byte] = ~Checksum(BytesOf(&word, 1), ~0U);
      }
    }
    return made;
  }();
  return tables;
}

// Takes each row of a column into that row's register.
void Extend(absl::string_view column, std::span<uint32_t> registers) {
  // zlib takes anything shorter a byte at a time, each waiting for the last.
  constexpr size_t kLongRow = 48;
  const size_t stride = column.size() / registers.size();
  if (stride >= kLongRow || stride % kWordBytes != 0) {
    for (size_t row = 0; uint32_t& crc : registers) {
      crc = ~Checksum(column.substr(row++ * stride, stride), ~crc);
    }
    return;
  }
  const WordTables& tables = Tables();
  for (size_t offset = 0; offset < stride; offset += kWordBytes) {
    for (size_t row = 0; uint32_t& crc : registers) {
      uint32_t word = 0;
      std::memcpy(&word, &column[row++ * stride + offset], kWordBytes);
      word ^= crc;
      crc = tables[0][word & 0xff] ^ tables[1][word >> 8 & 0xff] ^ tables[2][word >> 16 & 0xff] ^
            tables[3][word >> 24];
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
