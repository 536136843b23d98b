#include "agents/approximators/table.h"

#include <cstring>

#include "agents/approximators/features.h"
#include "core/archive.h"
#include "core/status.h"

namespace rlserve {
namespace {

constexpr int64_t kMaxEnumeratedWeights = 1 << 20;

}  // namespace

uint64_t Fingerprint(const Batch& observations, int row) {
  uint64_t key = 0;
  uint64_t salt = 0;
  const std::span<const Space::Leaf> leaves = observations.space().leaves();
  for (int leaf = 0; leaf < leaves.size(); ++leaf) {
    const size_t size = leaves[leaf].size * SizeOf(leaves[leaf].dtype);
    const char* bytes = observations.storage(leaf).data() + row * size;
    for (size_t start = 0; start < size; start += sizeof key) {
      uint64_t word = 0;
      std::memcpy(&word, bytes + start, std::min(sizeof word, size - start));
      salt += kFingerprintSalt;
      key += Scramble(word + salt);
    }
  }
  return key;
}

absl::StatusOr<std::unique_ptr<Approximator>> Table::Make(const Space& observations,
                                                          const Outputs& outputs,
                                                          Allowance allowance) {
  if (std::ranges::any_of(observations.leaves(), IsReal, &Space::Leaf::dtype)) {
    return Invalid("a table needs observations without real numbers, not ", observations.ToString(),
                   "; try the kind \"tiles\"");
  }
  if (observations.Count() * outputs.count > kMaxEnumeratedWeights) {
    RETURN_IF_ERROR(CheckWeightCount(1, outputs, allowance));
    return std::make_unique<Table>(std::nullopt, outputs);
  }
  ASSIGN_OR_RETURN(Enumeration enumeration,
                   Enumeration::Of(observations, kMaxEnumeratedWeights, "observations"));
  RETURN_IF_ERROR(CheckWeightCount(enumeration.count(), outputs, allowance));
  return std::make_unique<Table>(std::move(enumeration), outputs);
}

Table::Table(std::optional<Enumeration> enumeration, const Outputs& outputs)
    : Linear({.kind = Kind::kTable}, outputs, enumeration ? enumeration->count() : 1),
      enumeration_(std::move(enumeration)) {
  std::ranges::fill(weights_, initial_);
}

int32_t Table::Find(const Batch& observations, int row) const {
  const auto found = rows_by_key_.find(Fingerprint(observations, row));
  return found == rows_by_key_.end() ? 0 : found->second;
}

int32_t Table::Add(const Batch& observations, int row) {
  if (parameters() + outputs_ > kMaxWeights) return 0;
  weights_.resize(weights_.size() + outputs_, initial_);
  keys_.push_back(Fingerprint(observations, row));
  return rows_by_key_[keys_.back()] = static_cast<int32_t>(keys_.size());
}

void Table::Accumulate(Input& input, std::span<const double> direction, double decay, bool replace,
                       Trace& trace) {
  input.features.assign(1, {input.row, 1});
  Linear::Accumulate(input, direction, decay, replace, trace);
}

std::unique_ptr<Approximator> Table::Clone() const { return std::make_unique<Table>(*this); }

void Table::Serialize(Archive& archive) {
  if (grows()) archive(keys_);
  if (grows() && archive.reading()) {
    const int64_t weights = (std::ssize(keys_) + 1) * outputs_;
    archive.Require(weights <= kMaxWeights, "a table's size");
    if (!archive.ok()) return;
    weights_.resize(weights);
    rows_by_key_.clear();
    for (int32_t row = 1; row <= keys_.size(); ++row) rows_by_key_[keys_[row - 1]] = row;
  }
  Linear::Serialize(archive);
}

}  // namespace rlserve
