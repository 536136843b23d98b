#include "agents/approximators/approximator.h"

#include <cmath>
#include <numeric>

#include "core/archive.h"
#include "core/random.h"
#include "tests/status_matchers.h"

namespace rlserve {
namespace {

using Kind = Approximator::Kind;
using Numbers = std::vector<double>;

// An approximator that takes observations as plain numbers.
class Fit {
 public:
  Fit(const ApproximatorOptions& options, const Space& space,
      const Outputs& outputs = {.are_values = true})
      : batch_(space, 1), function_(Must(MakeApproximator(options, space, outputs, 1))) {}

  Approximator* operator->() const { return function_.get(); }
  Approximator& operator*() const { return *function_; }

  Input& Visit(const Numbers& point) {
    batch_.Write(0, point);
    function_->Visit(batch_, 0, input_);
    return input_;
  }
  void Move(const Numbers& point, double target, double rate) {
    Input& input = Visit(point);
    function_->Step(input, 0, target - function_->Predict(input)[0], rate);
  }
  double At(const Numbers& point, int output = 0) {
    batch_.Write(0, point);
    function_->Encode(batch_, 0, input_);
    return function_->Predict(input_)[output];
  }

 private:
  Batch batch_;
  Input input_;
  std::unique_ptr<Approximator> function_;
};

const Space kSquare = Space::Box({0, 0}, {1, 1});

class EveryKind : public ::testing::TestWithParam<Kind> {};
INSTANTIATE_TEST_SUITE_P(, EveryKind,
                         ::testing::Values(Kind::kPolynomial, Kind::kFourier, Kind::kCoarse,
                                           Kind::kTiles, Kind::kRadial, Kind::kNetwork,
                                           Kind::kNearest, Kind::kKernel));

TEST_P(EveryKind, FitsAFunctionInItsOwnUnits) {
  const Space space = Space::Dict({{"price", Space::Box({-HUGE_VAL}, {HUGE_VAL})},
                                   {"shift", Space::Discrete(2, -1)},
                                   {"stock", Space::Box({0}, {1e6})}});
  Random random(1);
  const auto draw = [&] {
    return Numbers{random.Uniform(4000, 6000), random.Below(2) - 1.0, random.Uniform(100, 300)};
  };
  const auto truth = [](const Numbers& x) {
    return 1e6 * (std::sin((x[0] - 5000) / 600) + (x[1] == 0 ? 1 : -1) * (x[2] - 200) / 100);
  };
  Fit fit({.kind = GetParam()}, space);
  for (int step = 0; step < 20'000; ++step) {
    const Numbers point = draw();
    fit.Move(point, truth(point), GetParam() == Kind::kNetwork ? 5e-4 : 0.5);
  }
  double squares = 0;
  for (int i = 0; i < 200; ++i) {
    const Numbers point = draw();
    squares += std::pow(fit.At(point) - truth(point), 2) / 200;
  }
  // The function's own deviation is 0.9e6.
  EXPECT_LT(std::sqrt(squares), 0.15e6);
}

TEST_P(EveryKind, StaysFiniteOnWildObservations) {
  Fit fit({.kind = GetParam()}, Space::Box({-HUGE_VAL, 0}, {HUGE_VAL, 0}, DType::kFloat64));
  for (int step = 0; step < 100; ++step) {
    fit.Move({step % 7 == 0 ? 1.7e308 : -1.0 * step, step % 5 == 0 ? -1e308 : 0}, 1, 1e-3);
  }
  EXPECT_LT(std::abs(fit.At({-1.7e308, 1e308})), 10);
}

TEST_P(EveryKind, FollowsATraceAsItWouldStep) {
  const Numbers direction = {1, -2};
  Fit stepped({.kind = GetParam()}, kSquare, {.count = 2, .initial = 3});
  Fit traced({.kind = GetParam()}, kSquare, {.count = 2, .initial = 3});
  EXPECT_EQ(stepped.At({0.2, 0.7}, 1), 3);
  stepped->Step(stepped.Visit({0.2, 0.7}), direction, 0.01);
  Trace trace;
  traced->Accumulate(traced.Visit({0.2, 0.7}), direction, 0, false, trace);
  traced->Accumulate(traced.Visit({0.2, 0.7}), direction, 0.25, false, trace);
  traced->Follow(trace, 1 / 1.25, 0.01);
  EXPECT_GT(stepped.At({0.2, 0.7}, 0), 3);
  EXPECT_LT(stepped.At({0.2, 0.7}, 1), 3);
  if (GetParam() == Kind::kNetwork) return;  // Each visit also moves its inputs' statistics.
  EXPECT_NEAR(traced.At({0.2, 0.7}, 1), stepped.At({0.2, 0.7}, 1), 1e-12);
}

TEST(Linear, KeepsAnyNumberOfOutputsApart) {
  for (const int count : {3, 17, 47}) {
    Fit fit({.kind = Kind::kLinear, .raw_steps = true}, kSquare, {.count = count, .initial = 1});
    Numbers direction(count);
    std::iota(direction.begin(), direction.end(), -1);
    fit->Step(fit.Visit({1, 0.5}), direction, 2);
    // 1 + 2 * direction * (1 * 0.25 + 0.5 * 1)
    for (int i = 0; i < count; ++i) EXPECT_EQ(fit.At({0.25, 1}, i), 1 + 1.5 * (i - 1));
  }
}

TEST(Tiles, GeneraliseByTheShareOfTilesInCommon) {
  Fit fit({.kind = Kind::kTiles, .tilings = 4, .tiles = 10}, Space::Box({0}, {100}));
  fit.Move({51}, 8, 1);
  EXPECT_EQ(fit.At({51}), 8);
  EXPECT_EQ(fit.At({53}), 6);
  EXPECT_EQ(fit.At({58}), 2);
  EXPECT_EQ(fit.At({61}), 0);
}

TEST(Tiles, AggregateStatesWithOneTiling) {
  Fit fit({.kind = Kind::kTiles, .tilings = 1, .tiles = 10}, Space::Discrete(1000, 1));
  fit.Move({101}, 8, 1);
  EXPECT_EQ(fit.At({100}), 0);
  EXPECT_EQ(fit.At({200}), 8);
  EXPECT_EQ(fit.At({201}), 0);
}

TEST(Bases, HaveATermForEachVectorOfDegrees) {
  EXPECT_EQ(Fit({.kind = Kind::kFourier, .order = 5}, kSquare)->parameters(), 36);
  // Ten dimensions are coupled only in pairs.
  const Space wide = Space::Box(Numbers(10, 0), Numbers(10, 1));
  EXPECT_EQ(Fit({.kind = Kind::kPolynomial, .order = 3}, wide)->parameters(), 1 + 30 + 45 * 9);
}

TEST(Memory, AnswersFromItsNeighbours) {
  Fit nearest({.kind = Kind::kNearest, .centers = 2, .width = 0.1, .neighbors = 1}, kSquare);
  nearest.Move({0, 0}, 2, 1);
  nearest.Move({1, 0}, 6, 1);
  EXPECT_EQ(nearest.At({0.4, 0.9}), 2);
  EXPECT_EQ(nearest.At({0.6, 0.9}), 6);
  nearest.Move({0.9, 0.9}, 7, 1);
  EXPECT_EQ(nearest->parameters(), 2);

  Fit kernel({.kind = Kind::kKernel, .width = 0.125}, kSquare);
  kernel.Move({0, 0}, 2, 1);
  kernel.Move({0.75, 0}, 6, 1);
  const double weight = std::exp(-(0.4 * 0.4 - 0.35 * 0.35) / (2 * 0.125 * 0.125));
  EXPECT_NEAR(kernel.At({0.35, 0}), (2 + 6 * weight) / (1 + weight), 1e-5);
}

TEST(Table, HoldsOnlyWhatItHasSeenOfAHugeSpace) {
  const Space space = Space::MultiDiscrete({1 << 30, 1 << 30, 1 << 30});
  Fit fit({}, space, {.initial = -1});
  for (double i = 0; i < 100; ++i) fit.Move({i, 5, 1000 - i}, i, 1);
  EXPECT_EQ(fit->parameters(), 101);
  Fit loaded({}, space, {.initial = -1});
  ASSERT_OK(LoadFromBytes(SaveToBytes(*fit), *loaded));
  for (double i = 0; i < 100; ++i) EXPECT_EQ(loaded.At({i, 5, 1000 - i}), i);
  EXPECT_EQ(loaded.At({5, 0, 1000}), -1);
}

TEST(Approximator, SuitsTheSpaceUnlessTold) {
  const ApproximatorOptions options;
  EXPECT_EQ(options.KindFor(Space::MultiBinary({40})), Kind::kTable);
  EXPECT_EQ(options.KindFor(Space::Box({0, 0}, {9, 9}, DType::kInt32)), Kind::kTable);
  EXPECT_EQ(options.KindFor(Space::Box({0, 0}, {999, 999}, DType::kInt32)), Kind::kTiles);
  EXPECT_EQ(options.KindFor(Space::Tuple({Space::Discrete(3), kSquare})), Kind::kTiles);
  EXPECT_EQ(options.KindFor(Space::Box(Numbers(99, 0), Numbers(99, 1))), Kind::kNetwork);
}

TEST(Approximator, RefusesWhatItCannotBe) {
  constexpr auto kInvalid = absl::StatusCode::kInvalidArgument;
  EXPECT_THAT(MakeApproximator({.kind = Kind::kTable}, kSquare, {}, 0), Fails(kInvalid, "tiles"));
  EXPECT_THAT(MakeApproximator({.low = {0}, .high = {1}}, kSquare, {}, 0),
              Fails(kInvalid, "2 entries"));
  EXPECT_THAT(MakeApproximator({.low = {0, 1}, .high = {1, 1}}, kSquare, {}, 0),
              Fails(kInvalid, "low[1]"));
  EXPECT_THAT(
      MakeApproximator({.kind = Kind::kRadial, .centers = 16384}, kSquare, {.count = 65536}, 0),
      Fails(absl::StatusCode::kResourceExhausted, "limit"));
}

}  // namespace
}  // namespace rlserve
