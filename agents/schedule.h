// Rates that change as an agent learns.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace rlserve {

// v1::Schedule as a plain value.
struct Schedule {
  template <class Message>
  static Schedule From(const Message& message) {
    return {message.start(), message.end(), message.steps(), message.power(),
            message.visits() > 0 ? message.visits() : 1};
  }

  bool per_visit() const { return steps == 0 && power > 0; }

  // `visit_count` is how often the thing that the rate applies to was visited before. A learner
  // that counts no visits passes `transitions` again.
  double At(int64_t transitions, double visit_count) const {
    if (steps > 0) {
      const double progress = static_cast<double>(transitions) / static_cast<double>(steps);
      return progress >= 1 ? end : start + (end - start) * progress;
    }
    if (power == 0) return start;
    const double decay = visits / (visits + visit_count);
    const double left = power == 1     ? decay
                        : power == 0.5 ? std::sqrt(decay)
                                       : std::pow(decay, power);
    return end + (start - end) * left;
  }
  double At(int64_t transitions) const { return At(transitions, static_cast<double>(transitions)); }

  double start = 0;
  double end = 0;
  int64_t steps = 0;
  double power = 0;
  double visits = 1;
};

}  // namespace rlserve
