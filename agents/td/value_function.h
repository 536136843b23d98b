// What a value-based agent has learned.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "agents/approximators/approximator.h"
#include "agents/approximators/short_lock.h"
#include "agents/approximators/table.h"
#include "agents/schedule.h"

namespace rlserve {

// An approximator, with the counts by which its rates decay and the lock that guards both. A table
// counts visits to each entry and is reached without a virtual call. Any other approximator has one
// count: the transitions.
class ValueFunction {
 public:
  ValueFunction(std::unique_ptr<Approximator> approximator, int outputs);
  ValueFunction(const ValueFunction& other);
  ValueFunction& operator=(const ValueFunction&) = delete;

  const ShortLock& lock() const { return lock_; }
  Approximator& approximator() const { return *approximator_; }
  Table* table() const { return table_; }  // Null if it is not one.
  int outputs() const { return outputs_; }

  void Encode(const Batch& observations, int row, Input& input) const {
    table_ ? table_->Encode(observations, row, input)
           : approximator_->Encode(observations, row, input);
  }
  void Visit(const Batch& observations, int row, Input& input) {
    if (!table_) return approximator_->Visit(observations, row, input);
    table_->Visit(observations, row, input);
    if (table_->grows()) FitCounts();
  }
  std::span<const double> Predict(Input& input) const {
    return table_ ? table_->Predict(input) : approximator_->Predict(input);
  }
  void Step(Input& input, int output, double error, double rate) {
    table_ ? table_->Step(input, output, error, rate)
           : approximator_->Step(input, output, error, rate);
  }

  int64_t transitions() const { return transitions_; }
  void CountTransitions(int count) { transitions_ += count; }

  // The updates made so far to one output, and to all those of an observation.
  double visits(const Input& input, int output) const {
    return table_ ? visits_[input.row * (outputs_ + 1) + output]
                  : static_cast<double>(transitions_);
  }
  double visits(const Input& input) const { return visits(input, outputs_); }
  void CountVisit(const Input& input, int output) {
    if (!table_) return;
    double* counts = &visits_[input.row * (outputs_ + 1)];
    ++counts[output];
    ++counts[outputs_];
  }

  // [table rows, outputs + 1], each row's total last.
  std::span<double> table_visits() { return visits_; }
  std::span<const double> table_visits() const { return visits_; }

  void Serialize(Archive& archive);

 private:
  void FitCounts();

  std::unique_ptr<Approximator> approximator_;
  Table* table_;
  int outputs_;
  ShortLock lock_;
  int64_t transitions_ = 0;
  std::vector<double> visits_;
};

}  // namespace rlserve
