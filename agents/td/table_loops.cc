#include "agents/td/table_loops.h"

#include <array>
#include <type_traits>

#include "agents/greedy.h"

namespace rlserve {
namespace {

// The rows done in one turn at the lock. A first pass over them finds their rates, so that the
// second calls nothing and its numbers stay in registers.
constexpr int kTurn = 128;
constexpr int kWidestUnrolled = 8;

// Calls `run` with the width, as a constant if it is small, which unrolls the loops over actions.
template <int kWidth = 2, class Run>
void WithWidth(int width, Run run) {
  if constexpr (kWidth > kWidestUnrolled) {
    run(static_cast<size_t>(width));
  } else if (width == kWidth) {
    run(std::integral_constant<size_t, kWidth>());
  } else {
    WithWidth<kWidth + 1>(width, run);
  }
}

// A Discrete column, counted from 0.
class Indices {
 public:
  explicit Indices(const Batch& batch)
      : numbers_(batch.leaf<int64_t>().data()), first_(FirstOf(batch)) {}

  static int64_t FirstOf(const Batch& batch) {
    return static_cast<int64_t>(batch.space().low()[0]);
  }
  size_t operator[](int row) const { return numbers_[row] - first_; }

 private:
  const int64_t* numbers_;
  int64_t first_;
};

std::span<const uint8_t> MaskRow(const uint8_t* flags, int row, size_t width) {
  return flags ? std::span(flags + row * width, width) : std::span<const uint8_t>();
}

const uint8_t* FlagsOf(const Masks& masks) { return masks.empty() ? nullptr : masks.legal.data(); }

template <class Width>
[[gnu::noinline, gnu::flatten]] void ActTurn(Width width, const ValueFunction& values,
                                             const Schedule epsilon, const Query& query, int begin,
                                             int end, Random& shared_random, Decisions& decisions) {
  const Indices states(query.observations);
  const double* const visits = values.table_visits().data();
  const int64_t now = values.transitions();
  std::array<double, kTurn> epsilons;
  for (int row = begin; row < end; ++row) {
    epsilons[row - begin] = epsilon.At(now, visits[states[row] * (width + 1) + width]);
  }

  const double* const table = values.table()->values().data();
  const uint8_t* const masks = FlagsOf(query.masks);
  const int64_t first_action = Indices::FirstOf(decisions.actions);
  int64_t* const actions = decisions.actions.leaf<int64_t>().data();
  double* const probabilities = decisions.probabilities.data();
  Random random = shared_random;
  for (int row = begin; row < end; ++row) {
    const EpsilonGreedy<double> choice({table + states[row] * width, width},
                                       MaskRow(masks, row, width), epsilons[row - begin]);
    const int action = choice.Sample(random);
    actions[row] = first_action + action;
    probabilities[row] = choice.Probability(action);
  }
  shared_random = random;
}

template <class Width>
[[gnu::noinline, gnu::flatten]] void LearnTurn(Width width, const Transitions& transitions,
                                               int begin, int end, double discount,
                                               const Schedule learning_rate, ValueFunction& values,
                                               TargetMonitor& shared_monitor) {
  const Indices states(transitions.observations);
  const Indices actions(transitions.actions);
  double* const visits = values.table_visits().data();
  const int64_t now = values.transitions();
  std::array<double, kTurn> rates;
  for (int row = begin; row < end; ++row) {
    double* const counts = visits + states[row] * (width + 1);
    rates[row - begin] = learning_rate.At(now + row - begin, counts[actions[row]]++);
    ++counts[width];
  }
  values.CountTransitions(end - begin);

  double* const table = values.table()->values().data();
  const Indices next_states(transitions.next_observations);
  const uint8_t* const masks = FlagsOf(transitions.next_masks);
  const double* const rewards = transitions.rewards.data();
  const uint8_t* const terminated = transitions.terminated.data();
  TargetMonitor monitor = shared_monitor;
  for (int row = begin; row < end; ++row) {
    monitor.AllowReward(rewards[row]);
    // Indexed, since a branch on the end of an episode would be mispredicted every time.
    const std::array<double, 2> next_values = {
        BestValue<double>({table + next_states[row] * width, width}, MaskRow(masks, row, width)),
        0};
    const double target = rewards[row] + discount * next_values[terminated[row]];
    double& value = table[states[row] * width + actions[row]];
    value += rates[row - begin] * monitor.Error(target, value);
  }
  shared_monitor = monitor;
}

}  // namespace

bool IsPlainTable(const ValueFunction& values, const Space& observations, const Space& actions) {
  return values.table() && !values.table()->grows() &&
         observations.kind() == Space::Kind::kDiscrete &&
         actions.kind() == Space::Kind::kDiscrete && values.outputs() == actions.mask_width();
}

void ActOnPlainTable(const ValueFunction& values, const Schedule& epsilon, const Query& query,
                     Random& random, Decisions& decisions) {
  const int rows = query.observations.rows();
  WithWidth(values.outputs(), [&](auto width) {
    for (int begin = 0; begin < rows; begin += kTurn) {
      const ShortLock::Reading hold(values.lock());
      ActTurn(width, values, query.greedy ? Schedule() : epsilon, query, begin,
              std::min(begin + kTurn, rows), random, decisions);
    }
  });
}

void QLearnOnPlainTable(const Transitions& transitions, double discount,
                        const Schedule& learning_rate, ValueFunction& values,
                        TargetMonitor& monitor) {
  const int rows = transitions.rows();
  WithWidth(values.outputs(), [&](auto width) {
    for (int begin = 0; begin < rows; begin += kTurn) {
      const ShortLock::Writing hold(values.lock());
      LearnTurn(width, transitions, begin, std::min(begin + kTurn, rows), discount, learning_rate,
                values, monitor);
    }
  });
}

}  // namespace rlserve
