// What no registered environment shows of dm_env_rpc. tests/integration has the protocol's own
// suite.
#include <chrono>
#include <cmath>
#include <memory>
#include <string>
#include <vector>

#include "google/protobuf/text_format.h"
#include "server/services/dm_env_rpc/tensors.h"
#include "server/services/dm_env_rpc/worlds.h"
#include "tests/status_matchers.h"

namespace rlserve::dm {
namespace {

using testing::ElementsAre;

template <class Message = pb::Tensor>
Message Parse(const std::string& text) {
  Message message;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &message)) << text;
  return message;
}

std::string Normal(const std::string& spec) { return Parse<pb::TensorSpec>(spec).DebugString(); }

TEST(DmSlots, NameTheLeavesOfNestedSpacesAndBoundThem) {
  const Space space =
      Space::Dict({{"a.b", Space::Discrete(3, -1)},
                   {"c", Space::Tuple({Space::Box({0, -INFINITY}, {INFINITY, INFINITY}),
                                       Space::MultiBinary({2}),
                                       Space::Box({-0x1p63}, {0x1p63}, DType::kInt64)})}});
  std::vector<std::string> specs;
  for (const Slot& slot : SlotsOf(space, "o")) specs.push_back(slot.Spec().DebugString());
  EXPECT_THAT(
      specs,
      ElementsAre(
          Normal("name: 'o.a%2Eb' dtype: INT64 min {int64s {array: -1}} max {int64s {array: 1}}"),
          Normal("name: 'o.c.0' dtype: FLOAT shape: 2 min {floats {array: [0, -inf]}}"),
          Normal("name: 'o.c.1' dtype: INT8 shape: 2 min {int8s {array: '\\0'}} max {int8s {array: "
                 "'\\1'}}"),
          Normal("name: 'o.c.2' dtype: INT64 shape: 1 min {int64s {array: -9223372036854775808}} "
                 "max {int64s {array: 9223372036854775807}}")));
}

TEST(DmSlots, WidenSixteenBits) {
  const Space space = Space::Box({-9, -9}, {9, 9}, DType::kInt16);
  const Slot slot = SlotsOf(space, "o")[0];
  pb::Tensor tensor;
  slot.Write(std::string("\xfe\xff\3\0", 4), tensor);
  EXPECT_THAT(tensor.int32s().array(), ElementsAre(-2, 3));
  EXPECT_THAT(Must(slot.Read(tensor)), ElementsAre(-2, 3));
}

TEST(DmSlots, BroadcastAndInferOneLength) {
  const Space space = Space::Box({0, 0, 0, 0}, {1, 2, 3, 4}, DType::kFloat32, {2, 2});
  const auto read = [&](const std::string& numbers, const std::string& shape) {
    return SlotsOf(space, "action")[0].Read(
        Parse("floats {array: " + numbers + "} shape: " + shape));
  };
  EXPECT_THAT(Must(read("1", "[2, 2]")), ElementsAre(1, 1, 1, 1));
  EXPECT_THAT(Must(read("[1, 2, 3, 4]", "[2, -1]")), ElementsAre(1, 2, 3, 4));
  EXPECT_EQ(read("[1, 2.5, 3, 4]", "[-7, 2]").status().message(),
            "action[1] is 2.5, but must be from 0 to 2");
  EXPECT_FALSE(read("[1, nan, 1, 1]", "[2, 2]").ok());
  for (const char* shape : {"[]", "4", "[-1, -1]", "[2, 2, 1]", "[1, -1]"}) {
    EXPECT_FALSE(read("[1, 1, 1, 1]", shape).ok()) << shape;
  }
  for (const char* numbers : {"[]", "1", "[1, 1]"}) {
    EXPECT_FALSE(read(numbers, "[2, -1]").ok()) << numbers;
  }
}

TEST(DmSettings, AreScalarsOrListsOfBoundedSize) {
  const auto read = [](const std::string& tensor) {
    Settings settings;
    settings["key"] = Parse(tensor);
    return ReadSettings(settings);
  };
  const auto value = [&](const std::string& tensor) {
    return Must(read(tensor)).fields().at("key");
  };
  EXPECT_EQ(value("uint64s {array: 18446744073709551615}").string_value(), "18446744073709551615");
  EXPECT_EQ(value("int8s {array: '\\377'} shape: 3").list_value().values(2).number_value(), -1);
  EXPECT_EQ(value("bools {array: [true, false]} shape: -1").list_value().values_size(), 2);
  EXPECT_TRUE(value("doubles {} shape: 0").has_list_value());
  EXPECT_TRUE(value("").has_null_value());
  for (const char* tensor : {"doubles {}", "doubles {array: [1, 2]}", "doubles {} shape: 2",
                             "doubles {array: 1} shape: [1, 1]", "protos: '' shape: 0"}) {
    EXPECT_TRUE(absl::IsInvalidArgument(read(tensor).status())) << tensor;
  }
  EXPECT_TRUE(absl::IsResourceExhausted(read("strings {array: 'a'} shape: 2000000000").status()));
}

TEST(DmWorlds, LastAMinuteBeyondTheirMakerAndAgent) {
  Worlds worlds;
  auto now = Worlds::Clock::now();
  const auto lives_after = [&](int seconds, const std::string& name) {
    worlds.Expire(now += std::chrono::seconds(seconds));
    return worlds.Find(name).ok();
  };
  auto maker = std::make_shared<const std::string>();
  const std::string idle = worlds.Add(nullptr, maker), played = worlds.Add(nullptr, maker);
  ASSERT_OK(worlds.Join(played).status());
  EXPECT_TRUE(lives_after(1000, idle));
  maker.reset();
  EXPECT_TRUE(lives_after(59, idle));
  EXPECT_FALSE(lives_after(2, idle));
  EXPECT_TRUE(lives_after(1000, played));
  worlds.Leave(played, std::make_shared<const std::string>());
  EXPECT_TRUE(lives_after(59, played));
  EXPECT_FALSE(lives_after(2, played));
}

}  // namespace
}  // namespace rlserve::dm
