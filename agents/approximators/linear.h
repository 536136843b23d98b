// Functions that are linear in their weights.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "agents/approximators/approximator.h"

namespace rlserve {

// The most weights that a table or a linear function holds.
inline constexpr int64_t kMaxWeights = 1 << 24;

// What an overflowing prediction becomes.
inline double KeepFinite(double value) {
  constexpr double kLargest = 1e300;
  return value < kLargest ? std::max(value, -kLargest) : kLargest;
}

// The sum of `Input::features`, each times its row of weights. A subclass supplies the features.
class Linear : public Approximator {
 public:
  Kind kind() const final { return kind_; }
  int64_t parameters() const final { return std::ssize(weights_); }
  // Grows whenever the features of an observation may have changed.
  virtual int64_t refits() const { return 0; }

  std::span<const double> Predict(Input& input) const override;
  void Step(Input& input, int output, double error, double rate) override;
  void Step(Input& input, std::span<const double> direction, double rate) override;
  void Accumulate(Input& input, std::span<const double> direction, double decay, bool replace,
                  Trace& trace) override;
  void Follow(const Trace& trace, double error, double rate) final;

  void Serialize(Archive& archive) override;
  void SerializeTrace(Trace& trace, Archive& archive) const final;

 protected:
  Linear(const ApproximatorOptions& options, const Outputs& outputs, int64_t features);

  // Call it on each visited input, so that rates can be divided by its squared length.
  void Measure(const Input& input);

  // Predict in an exported model: for [rows, features] of them all, and for [rows, count] indices
  // of the features that are not zero, with their values unless all are 1.
  Symbol ExportDense(Symbol features) const;
  Symbol ExportSparse(Symbol indices, const std::optional<Symbol>& values) const;

  const int outputs_;
  const double initial_;
  std::vector<double> weights_;  // [features, outputs]

 private:
  double Scaled(double rate) const { return squared_length_ > 0 ? rate / squared_length_ : rate; }

  const Kind kind_;
  const bool raw_steps_;
  double squared_length_ = 0;
  // For each weight, 1 + its place in the trace being added to. All 0 between calls.
  std::vector<int32_t> places_;
};

// In these, `options.kind` is never kAutomatic.
// The observation's own numbers, or polynomial, Fourier, coarse, tile or radial features.
absl::StatusOr<std::unique_ptr<Approximator>> MakeFeatureSum(const ApproximatorOptions& options,
                                                             const Space& observations,
                                                             const Outputs& outputs);
// Nearest-neighbour or kernel estimates.
absl::StatusOr<std::unique_ptr<Approximator>> MakeMemory(const ApproximatorOptions& options,
                                                         const Space& observations,
                                                         const Outputs& outputs);

// Reserves their memory. RESOURCE_EXHAUSTED past kMaxWeights.
absl::Status CheckWeightCount(int64_t features, const Outputs& outputs, Allowance allowance);

}  // namespace rlserve
