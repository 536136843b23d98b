// A row of outputs for each observation of a finite space.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "agents/approximators/linear.h"
#include "agents/enumeration.h"

namespace rlserve {

// A hash of one observation, the same in every process: the sum over its bytes, taken leaf by leaf
// as words of eight, of Scramble(word + kFingerprintSalt * the word's place, counting from 1).
inline constexpr uint64_t kFingerprintSalt = 0x9e3779b97f4a7c15;
uint64_t Fingerprint(const Batch& observations, int row);

// A small space is enumerated. In a large one, rows are added as observations are visited and found
// by their fingerprints; row 0 stands for all the others, even once the table is full.
//
// It is final and inline so that a loop written for it makes no calls.
class Table final : public Linear {
 public:
  static absl::StatusOr<std::unique_ptr<Approximator>> Make(const Space& observations,
                                                            const Outputs& outputs,
                                                            Allowance allowance);

  Table(std::optional<Enumeration> enumeration, const Outputs& outputs);

  bool grows() const { return !enumeration_; }
  int64_t rows() const { return parameters() / outputs_; }
  std::span<double> values() { return weights_; }  // [rows, outputs]
  std::span<double> values(const Input& input) {
    return values().subspan(input.row * outputs_, outputs_);
  }

  void Encode(const Batch& observations, int row, Input& input) const override {
    input.row = enumeration_ ? static_cast<int32_t>(enumeration_->Index(observations, row))
                             : Find(observations, row);
  }
  void Visit(const Batch& observations, int row, Input& input) override {
    Encode(observations, row, input);
    if (grows() && input.row == 0) input.row = Add(observations, row);
  }

  std::span<const double> Predict(Input& input) const override {
    return std::span(weights_).subspan(input.row * outputs_, outputs_);
  }
  Symbol Export(const SymbolBatch& observations) const override;

  void Step(Input& input, int output, double error, double rate) override {
    weights_[input.row * outputs_ + output] += rate * error;
  }
  using Linear::Step;
  void Accumulate(Input& input, std::span<const double> direction, double decay, bool replace,
                  Trace& trace) override;

  std::unique_ptr<Approximator> Clone() const override;
  void Serialize(Archive& archive) override;

 private:
  int32_t Find(const Batch& observations, int row) const;
  int32_t Add(const Batch& observations, int row);

  std::optional<Enumeration> enumeration_;
  std::vector<uint64_t> keys_;  // Of the rows from 1.
  absl::flat_hash_map<uint64_t, int32_t> rows_by_key_;
};

}  // namespace rlserve
