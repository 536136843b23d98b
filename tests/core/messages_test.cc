// Spaces, tensors and settings as protobuf messages.
#include <cmath>

#include "core/settings.h"
#include "core/wire.h"
#include "google/protobuf/text_format.h"
#include "rlserve/v1/policy_gradient_settings.pb.h"
#include "tests/status_matchers.h"

namespace rlserve {
namespace {

using ::testing::ElementsAre;
constexpr auto kInvalid = absl::StatusCode::kInvalidArgument;
constexpr auto kTooLarge = absl::StatusCode::kResourceExhausted;

template <class Message>
Message Parse(const std::string& text) {
  Message message;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &message));
  return message;
}

absl::StatusOr<Space> ReadSpace(const std::string& text) {
  return SpaceFromProto(Parse<v1::Space>(text), "space");
}

absl::StatusOr<Batch> Read(const Space& space, const std::vector<std::string>& leaves,
                           int rows = kAnyRows) {
  Tensors tensors;
  for (const std::string& leaf : leaves) *tensors.Add() = Parse<v1::Tensor>(leaf);
  Batch batch(space);
  const absl::Status status = ReadBatch(tensors, "actions", "Toy-v0", rows, batch);
  return status.ok() ? absl::StatusOr<Batch>(batch) : status;
}

Space Mixed() {
  return Space::Dict(
      {{"gear", Space::Discrete(3, -1)},
       {"rest", Space::Tuple({Space::Box({0, -INFINITY}, {0.1, 5}),
                              Space::MultiDiscrete({2, 3}, {1, 0}), Space::MultiBinary({1, 2})})}});
}

TEST(Space, RoundTripsThroughItsMessage) {
  EXPECT_EQ(Must(SpaceFromProto(SpaceToProto(Mixed()), "space")), Mixed());
  EXPECT_NE(Space::Discrete(3), Space::Discrete(3, 1));
  EXPECT_EQ(Mixed().size(), 7);
  EXPECT_EQ(Mixed().mask_width(), 3 + 5 + 4);
  EXPECT_EQ(Mixed().leaves()[2].path, ".rest[1]");
}

TEST(Space, RefusesWhatIsNotASpace) {
  EXPECT_THAT(ReadSpace(""), Fails(kInvalid, "must be one of"));
  EXPECT_THAT(ReadSpace("discrete {n: 0}"), Fails(kInvalid, "0 choices"));
  EXPECT_THAT(ReadSpace("box {shape: 2 low: 1 high: 0}"), Fails(kInvalid, "low 1 and high 0"));
  EXPECT_THAT(ReadSpace("box {shape: 2 low: nan}"), Fails(kInvalid, "low nan"));
  EXPECT_THAT(ReadSpace("box {shape: 3 low: [1, 2]}"), Fails(kInvalid, "space.low has 2"));
  EXPECT_THAT(ReadSpace("box {shape: [-1]}"), Fails(kInvalid, "axis of -1"));
  EXPECT_THAT(ReadSpace("box {shape: [4294967296, 4294967296]}"), Fails(kTooLarge, "at most"));
  EXPECT_THAT(ReadSpace("multi_discrete {nvec: [2, 2] start: 1}"), Fails(kInvalid, "nvec"));
  EXPECT_THAT(ReadSpace("tuple {}"), Fails(kInvalid, "at least one"));
  const std::string entry = "entries {key: 'a' space {discrete {n: 2}}}";
  EXPECT_THAT(ReadSpace("dict {" + entry + entry + "}"), Fails(kInvalid, "'a' twice"));
}

TEST(Wire, CarriesABatchInBothForms) {
  const std::vector<double> row = {-1, 0.0625, -3, 2, 1, 0, 1};
  for (const v1::TensorForm form : {v1::TENSOR_FORM_DATA, v1::TENSOR_FORM_VALUES}) {
    Batch sent(Mixed(), 1);
    sent.Write(0, row);
    Tensors tensors;
    MoveBatch(sent, form, tensors);
    EXPECT_THAT(tensors[3].shape(), ElementsAre(1, 1, 2));
    Batch received(Mixed());
    ASSERT_OK(ReadBatch(tensors, "observations", "", kAnyRows, received));
    std::vector<double> numbers(row.size());
    received.Read(0, numbers);
    EXPECT_EQ(numbers, row);
  }
}

TEST(Wire, ConvertsANarrowerType) {
  const Batch batch = Must(Read(Space::Discrete(9), {R"(dtype: DATA_TYPE_UINT8 data: "\1\10")"}));
  EXPECT_EQ(batch.leaf<int64_t>()[1], 8);
}

TEST(Wire, NamesTheRowAndWhatWouldBeAccepted) {
  const Space two = Space::Discrete(2);
  const Space plane = Space::Box({0, 0}, {1, 1});
  EXPECT_THAT(Read(two, {"values: [0, 5]"}),
              Fails(kInvalid, "actions[1] is 5, but Toy-v0 takes 0 or 1"));
  EXPECT_THAT(Read(two, {"values: 0.5"}), Fails(kInvalid, "actions[0] is 0.5"));
  EXPECT_THAT(Read(two, {"values: 0"}, 2), Fails(kInvalid, "must have shape [2]"));
  EXPECT_THAT(Read(two, {"data: 'abc'"}), Fails(kInvalid, "3 bytes"));
  EXPECT_THAT(Read(two, {}), Fails(kInvalid, "has 0 tensors"));
  EXPECT_THAT(Read(plane, {"values: [0, 0, 0, nan]"}), Fails(kInvalid, "actions[1][1] is nan"));
  EXPECT_THAT(Read(plane, {"values: [0, 1e300]"}), Fails(kInvalid, "must be finite"));
  EXPECT_THAT(Read(plane, {"values: [0, 0] shape: [2, 1]"}), Fails(kInvalid, "shape [rows, 2]"));
  EXPECT_OK(Read(plane, {"values: [7, -7]"}));
}

TEST(Wire, NeedsALegalChoiceInEveryPartOfAMask) {
  const Space space = Space::MultiDiscrete({2, 2});
  const auto tensor = Parse<v1::Tensor>("values: [1, 0, 0, 1, 1, 1, 0, 0]");
  Masks masks;
  EXPECT_THAT(ReadMasks(tensor, "masks", space, 2, {}, masks),
              Fails(kInvalid, "masks[1] leaves no"));
  EXPECT_OK(ReadMasks(tensor, "masks", space, 2, Flags{0, 1}, masks));
}

TEST(Settings, RefusesUnknownKeysAndWrongValues) {
  v1::Schedule schedule;
  EXPECT_THAT(OverlayJson(R"({"stepz": 1})", schedule), Fails(kInvalid, "did you mean 'steps'?"));
  EXPECT_THAT(OverlayJson(R"({"steps": 1.5})", schedule), Fails(kInvalid, "a whole number"));
  EXPECT_THAT(OverlayJson(R"({"steps": -1})", schedule), Fails(kInvalid, "at least 0"));
  EXPECT_THAT(OverlayJson(R"({"steps": 1e30})", schedule), Fails(kInvalid, "steps is 1e+30"));
  EXPECT_THAT(OverlayJson(R"({"start": "nan"})", schedule), Fails(kInvalid, "takes a number"));
  EXPECT_THAT(OverlayJson(R"({"start": null})", schedule), Fails(kInvalid, "start is null"));
}

TEST(Settings, RefusesAScheduleThatWouldNotDoWhatItSays) {
  const auto overlay = [](const char* json) {
    auto settings = Preset<v1::PolicyGradientSettings>(R"({"entropy_bonus": 0.5})");
    return OverlayJson(json, settings);
  };
  EXPECT_THAT(overlay(R"({"learning_rate.power": 1})"), Fails(kInvalid, "needs a start"));
  EXPECT_THAT(overlay(R"({"entropy_bonus.end": 0.1})"), Fails(kInvalid, "would stay at 0.5"));
  EXPECT_OK(overlay(R"({"learning_rate": 0.1, "learning_rate.power": 1})"));
  EXPECT_OK(overlay(R"({"entropy_bonus.end": 0.1, "entropy_bonus.steps": 9})"));
  EXPECT_OK(overlay(R"({"entropy_bonus.start": 0.1})"));
}

TEST(Settings, RoundTripsThroughAStruct) {
  const auto space = Preset<v1::Space>(
      R"({"box.shape": [2, "9007199254740993"], "box.dtype": "Float64", "box.low": 3})");
  EXPECT_THAT(space.box().shape(), ElementsAre(2, 9007199254740993));
  EXPECT_EQ(space.box().dtype(), v1::DATA_TYPE_FLOAT64);
  v1::Space copy;
  ASSERT_OK(Overlay(ToStruct(space), copy));
  EXPECT_EQ(copy.SerializeAsString(), space.SerializeAsString());
}

TEST(Settings, DescribesFieldsByTheirComments) {
  const v1::SettingInfo first = DescribeSettings(Preset<v1::Schedule>(R"({"start": 2})"))[0];
  EXPECT_EQ(first.name(), "start");
  EXPECT_EQ(first.description(), "The first value.");
  EXPECT_EQ(first.default_value().number_value(), 2);
}

}  // namespace
}  // namespace rlserve
