// The GRU against its equations, written out in doubles.
#include "agents/nn/gru.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "tests/agents/nn/allocation_counter.h"
#include "tests/status_matchers.h"

namespace rlserve {
namespace {

using Numbers = std::vector<double>;

constexpr int kInputs = 3;
// Sequences of 4, 4, 3, 1, 1, 1 and 1 steps.
const std::vector<int> kWidths = {7, 3, 3, 2};
constexpr int kRows = 15;

// Sizes below a vector, between vectors and of several.
class EachSize : public ::testing::TestWithParam<int> {
 protected:
  std::vector<float> Draw(size_t count) {
    std::vector<float> numbers(count);
    for (float& number : numbers) number = static_cast<float>(random_.Uniform(-0.6, 0.6));
    return numbers;
  }

  Gru::Unrolling Forward() {
    const Gru::Unrolling steps = {kWidths, gru_.Prepare(kRows, workspace_), before_, after_};
    std::ranges::copy(inputs_, steps.pass.inputs.begin());
    gru_.Forward(parameters_, steps);
    return steps;
  }

  Numbers SlowStep(const Numbers& parameters, int row, const Numbers& state) const {
    const Network::Layer& layer = gru_.drive().layers()[0];
    const double* own = &parameters[gru_.drive().parameter_count()];
    const auto drive = [&](int gate) {
      double sum = parameters[layer.biases + gate];
      for (int i = 0; i < kInputs; ++i)
        sum += inputs_[row * kInputs + i] * parameters[layer.Weight(i, gate)];
      return sum;
    };
    const auto echo = [&](int gate) {
      double sum = own[size_ * 3 * size_ + gate];
      for (int i = 0; i < size_; ++i) sum += state[i] * own[i * 3 * size_ + gate];
      return sum;
    };
    Numbers next;
    for (int unit = 0; unit < size_; ++unit) {
      const double reset = 1 / (1 + std::exp(-drive(unit) - echo(unit)));
      const double keep = 1 / (1 + std::exp(-drive(size_ + unit) - echo(size_ + unit)));
      const double candidate = std::tanh(drive(2 * size_ + unit) + reset * echo(2 * size_ + unit));
      next.push_back((1 - keep) * candidate + keep * state[unit]);
    }
    return next;
  }

  Numbers SlowStates(const Numbers& parameters) const {
    Numbers states(kRows * size_);
    for (int sequence = 0; sequence < kWidths[0]; ++sequence) {
      Numbers state(&before_[sequence * size_], &before_[(sequence + 1) * size_]);
      for (int row = sequence; const int width : kWidths) {
        if (sequence >= width) break;
        state = SlowStep(parameters, row, state);
        std::ranges::copy(state, &states[row * size_]);
        row += width;
      }
    }
    return states;
  }

  const int size_ = GetParam();
  const Gru gru_ = Must(Gru::Make(kInputs, size_));
  Random random_{1};
  const std::vector<float> parameters_ = Draw(gru_.parameter_count());
  const std::vector<float> inputs_ = Draw(kRows * kInputs);
  std::vector<float> before_ = Draw(kRows * size_);
  std::vector<float> after_ = Draw(kRows * size_);
  std::vector<float> workspace_;
};
INSTANTIATE_TEST_SUITE_P(Gru, EachSize, ::testing::Values(1, 11, 32));

TEST_P(EachSize, FollowsItsEquations) {
  const Numbers expected = SlowStates({parameters_.begin(), parameters_.end()});
  Forward();
  EXPECT_THAT(after_, ::testing::Pointwise(::testing::DoubleNear(2e-6), expected));
}

TEST_P(EachSize, HasTheGradientOfFiniteDifferencesAndAllocatesNothing) {
  const std::vector<float> slopes = Draw(kRows * size_);
  std::vector<float> gradient = Draw(gru_.parameter_count()), spoiled = slopes;
  Floats room;
  const auto differentiate = [&] {
    spoiled = slopes;
    gru_.Backward(parameters_, Forward(), spoiled, gradient, room);
  };
  differentiate();
  EXPECT_EQ(AllocationsDuring(differentiate), 0);

  for (int i = 0; i < gru_.parameter_count(); i += size_ < 16 ? 1 : 29) {
    const auto loss = [&](double step) {
      Numbers moved(parameters_.begin(), parameters_.end());
      moved[i] += step;
      return std::inner_product(slopes.begin(), slopes.end(), SlowStates(moved).begin(), 0.0);
    };
    ASSERT_NEAR(gradient[i], (loss(1e-5) - loss(-1e-5)) / 2e-5, 2e-5) << i;
  }
}

TEST_P(EachSize, StaysWithinOneOnHugeInputs) {
  const std::vector<int> widths = {2};
  const std::span<float> state = std::span(before_).first(2 * size_);
  const Gru::Unrolling step = {widths, gru_.Prepare(2, workspace_), state, state};
  std::ranges::copy(std::vector{1e30F, 0.F, 0.F, -1e30F, 5.F, 1e9F}, step.pass.inputs.begin());
  gru_.Forward(parameters_, step);
  EXPECT_THAT(std::vector(state.begin(), state.end()), ::testing::Each(::testing::FloatNear(0, 1)));
}

}  // namespace
}  // namespace rlserve
