#include "server/hosting/experience_checksum.h"

#include <vector>

#include "agents/search/game_record.h"
#include "envs/snapshot.h"

namespace rlserve {
namespace {

template <class T>
absl::string_view BytesOf(const T* values, size_t count) {
  return {reinterpret_cast<const char*>(values), count * sizeof(T)};
}

uint32_t ChecksumRow(const Batch& batch, int row, uint32_t checksum) {
  for (int leaf = 0; leaf < batch.space().leaves().size(); ++leaf) {
    const absl::string_view column = batch.storage(leaf);
    const size_t stride = column.size() / batch.rows();
    checksum = Checksum(column.substr(row * stride, stride), checksum);
  }
  return checksum;
}

}  // namespace

uint64_t ExperienceChecksum(const Transitions& rows) {
  uint64_t sum = 0;
  for (int row = 0; row < rows.rows(); ++row) {
    const uint32_t start = ChecksumRow(rows.observations, row, 0);
    sum +=
        ChecksumRow(rows.next_observations, row, Checksum(BytesOf(&rows.rewards[row], 1), start));
  }
  return sum;
}

uint64_t ExperienceChecksum(const GameRecord& game) {
  const std::vector<int32_t> moves(game.moves.begin(), game.moves.end());
  return Checksum(BytesOf(moves.data(), moves.size()));
}

}  // namespace rlserve
