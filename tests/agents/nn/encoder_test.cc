#include "agents/nn/encoder.h"

#include <cmath>
#include <limits>
#include <vector>

#include "core/archive.h"
#include "tests/status_matchers.h"

namespace rlserve {
namespace {

using ::testing::ElementsAre;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

Batch Rows(const Space& space, const std::vector<std::vector<double>>& rows) {
  Batch batch(space, static_cast<int>(rows.size()));
  for (int row = 0; row < batch.rows(); ++row) batch.Write(row, rows[row]);
  return batch;
}

// An encoder of one unbounded number.
class Scalar {
 public:
  void See(double value) { encoder.Observe(Rows(space_, {{value}}), 0); }
  // Values with this mean and deviation.
  void SeeMany(int pairs, double mean, double deviation) {
    for (int i = 0; i < 2 * pairs; ++i) See(i % 2 ? mean + deviation : mean - deviation);
  }
  float Encode(double value) const {
    float input = 0;
    encoder.Encode(Rows(space_, {{value}}), {&input, 1});
    return input;
  }

 private:
  Space space_ = Space::Box({-kInfinity}, {kInfinity}, DType::kFloat64);

 public:
  ObservationEncoder encoder = Must(ObservationEncoder::Make(space_));
};

TEST(ObservationEncoder, LaysOutEveryKindOfLeaf) {
  const Space space = Space::Dict(
      {{"day", Space::Discrete(3, -1)},
       {"rest", Space::Tuple({Space::Box({0}, {900}, DType::kInt32), Space::MultiBinary({2}),
                              Space::MultiDiscrete({2, 2}, {0, 5}), Space::Box({0}, {9})})}});
  const Batch batch = Rows(space, {{-1, 100, 1, 0, 0, 6, 5}, {1, 300, 0, 1, 1, 5, 4}});
  ObservationEncoder encoder = Must(ObservationEncoder::Make(space));
  ASSERT_EQ(encoder.width(), 11);
  encoder.Observe(batch, 0);
  encoder.Observe(batch, 1);
  std::vector<float> inputs(22, 7);
  encoder.Encode(batch, inputs);
  EXPECT_THAT(inputs, ElementsAre(1, 0, 0, -1, 1, 0, 1, 0, 0, 1, 1,  //
                                  0, 0, 1, 1, 0, 1, 0, 1, 1, 0, -1));

  inputs.resize(11);
  Must(ObservationEncoder::Make(space, /*normalize=*/false)).Encode(batch, inputs, 1);
  EXPECT_THAT(inputs, ElementsAre(0, 0, 1, 300, 0, 1, 0, 1, 1, 0, 4));
}

TEST(ObservationEncoder, StandardisesAnyUnits) {
  for (const double unit : {1e-30, 1.0, 1e30}) {
    Scalar scalar;
    scalar.SeeMany(50, 1e6 * unit, unit);
    EXPECT_NEAR(scalar.Encode((1e6 + 2) * unit), 2, 1e-5);
    EXPECT_EQ(scalar.Encode(-1e308), -ObservationEncoder::kClip);
  }
}

TEST(ObservationEncoder, GivesZeroForAConstant) {
  Scalar scalar;
  scalar.SeeMany(50, 0.1, 0);
  EXPECT_EQ(scalar.Encode(0.1), 0);
}

TEST(ObservationEncoder, IgnoresRareWildValuesEvenAtTheStart) {
  Scalar scalar;
  for (int round = 0; round < 10; ++round) {
    scalar.See(round % 2 ? 1e308 : -std::numeric_limits<float>::max());
    EXPECT_TRUE(std::isfinite(scalar.Encode(5)));
    scalar.SeeMany(50, 5, 2);
  }
  EXPECT_NEAR(scalar.Encode(7), 1, 1e-5);
}

TEST(ObservationEncoder, FollowsALastingChange) {
  Scalar scalar;
  scalar.SeeMany(100, 0, 1);
  scalar.SeeMany(100, 2e6, 1);
  EXPECT_NEAR(scalar.Encode(2e6), 1, 1e-5);
}

TEST(ObservationEncoder, GoesOnAfterBeingSaved) {
  for (const int pairs : {0, 3, 30}) {
    Scalar original, restored;
    original.SeeMany(pairs, 3, 2);
    ASSERT_OK(LoadFromBytes(SaveToBytes(original.encoder), restored.encoder));
    EXPECT_EQ(restored.Encode(4), original.Encode(4));
    for (Scalar* scalar : {&original, &restored}) scalar->SeeMany(20, 1, 1);
    EXPECT_EQ(restored.Encode(4), original.Encode(4));
  }
}

TEST(ObservationEncoder, AnImitationStaysAsItsSourceWas) {
  Scalar source, imitation;
  source.SeeMany(10, 3, 2);
  imitation.encoder.Imitate(source.encoder);
  for (Scalar* scalar : {&source, &imitation}) scalar->SeeMany(10, 9, 1);
  EXPECT_FLOAT_EQ(imitation.Encode(7), 2);
}

TEST(ObservationEncoder, RefusesWhatNoNetworkCouldTake) {
  EXPECT_THAT(ObservationEncoder::Make(Space::Discrete(int64_t{1} << 50)),
              Fails(absl::StatusCode::kResourceExhausted, "Box"));
  EXPECT_THAT(ObservationEncoder::Make(Space()),
              Fails(absl::StatusCode::kInvalidArgument, "at least one number"));
}

}  // namespace
}  // namespace rlserve
