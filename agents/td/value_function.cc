#include "agents/td/value_function.h"

#include "core/archive.h"

namespace rlserve {

ValueFunction::ValueFunction(std::unique_ptr<Approximator> approximator, int outputs)
    : approximator_(std::move(approximator)),
      table_(dynamic_cast<Table*>(approximator_.get())),
      outputs_(outputs),
      lock_(approximator_->kind()) {
  FitCounts();
}

ValueFunction::ValueFunction(const ValueFunction& other)
    : ValueFunction(other.approximator_->Clone(), other.outputs_) {
  transitions_ = other.transitions_;
  visits_ = other.visits_;
}

void ValueFunction::FitCounts() {
  if (table_) visits_.resize(table_->rows() * (outputs_ + 1));
}

void ValueFunction::Serialize(Archive& archive) {
  archive(*approximator_);
  FitCounts();
  archive(transitions_, std::span(visits_));
}

}  // namespace rlserve
