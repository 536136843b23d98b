#include "core/limits.h"

#include <fstream>
#include <map>
#include <optional>
#include <thread>

#include "core/machine.h"
#include "core/quota.h"
#include "core/random.h"
#include "tests/status_matchers.h"

namespace rlserve {
namespace {

constexpr auto kInvalid = absl::StatusCode::kInvalidArgument;
constexpr auto kTooLarge = absl::StatusCode::kResourceExhausted;

absl::StatusOr<Limits> Parse(const std::vector<std::string>& texts) { return Limits::Parse(texts); }

TEST(Limits, TakeSizesAndCounts) {
  const Limits limits = Must(Parse({"memory=1.5GiB", "request_bytes=4mb", "agents=1e5", "runs=2",
                                    "runs=1_000", "upload_bytes=77"}));
  EXPECT_EQ(limits.memory, 3 << 29);
  EXPECT_EQ(limits.memory_per_client, 3 << 28);
  EXPECT_EQ(limits.request_bytes, 4'000'000);
  EXPECT_EQ(limits.agents, 100'000);
  EXPECT_EQ(limits.runs, 1000);
  EXPECT_EQ(limits.upload_bytes, 77);
  EXPECT_EQ(Must(Parse({"memory_per_client=3 KiB", "memory=1GiB"})).memory_per_client, 3072);
}

TEST(Limits, RefuseWhatIsNoLimit) {
  EXPECT_THAT(Parse({"memory"}), Fails(kInvalid, "NAME=VALUE"));
  EXPECT_THAT(Parse({"memroy=1"}), Fails(kInvalid, "did you mean 'memory'"));
  for (const char* text : {"memory=", "memory=8G", "memory=nan", "memory=0", "runs=-1", "runs=1.5",
                           "runs=1KiB", "request_bytes=2GiB", "space_depth=31"}) {
    EXPECT_THAT(Parse({text}), Fails(kInvalid, "from 1 to")) << text;
  }
}

TEST(Quota, BindsEachClientAndAllTogether) {
  const Limits limits = {.handles = 5, .handles_per_client = 3};
  Quota quota(limits, &Limits::handles, &Limits::handles_per_client);
  std::optional<Claim> first(std::in_place, quota, "a");
  Claim second(quota, "a");
  Claim other(quota, "b");
  ASSERT_OK(first->Add(3, "it"));
  EXPECT_THAT(second.Add(1, "it"), Fails(kTooLarge, "--limit handles_per_client="));
  EXPECT_THAT(other.Add(3, "it"), Fails(kTooLarge, "it needs 3 on top of the 3 in use"));
  EXPECT_THAT(other.Add(1e300, "it"), Fails(kTooLarge, "--limit handles="));
  EXPECT_OK(other.Add(2, "it"));
  first.reset();
  EXPECT_OK(second.Add(3, "it"));
  EXPECT_EQ(quota.used(), 5);
}

TEST(Quota, BlamesGrowthPastTheLimitUntilThereIsRoom) {
  const Limits limits = {.memory = 100};
  Quota quota(limits, &Limits::memory);
  Claim grower(quota);
  Claim steady(quota);
  ASSERT_OK(steady.Add(50, "it"));
  grower.Follow(50);
  EXPECT_OK(grower.CheckGrowth("it"));
  grower.Follow(51);
  EXPECT_THAT(grower.CheckGrowth("it"), Fails(kTooLarge, "grown to 51 bytes"));
  EXPECT_OK(steady.CheckGrowth("it"));
  steady.Release();
  EXPECT_OK(grower.CheckGrowth("it"));
}

TEST(Quota, GivesATurnToWhoeverStillWaits) {
  const Limits limits = {.computations_per_client = 1};
  Quota quota(limits, nullptr, &Limits::computations_per_client);
  Claim first(quota, "a");
  Claim second(quota, "a");
  const auto never = [] { return false; };
  ASSERT_OK(first.Await(1, never));
  EXPECT_OK(Claim(quota, "b").Await(1, never));
  int asked = 0;
  EXPECT_THAT(second.Await(1, [&] { return ++asked > 1; }),
              Fails(absl::StatusCode::kCancelled, ""));
  const std::jthread finisher([&] { first.Release(); });
  EXPECT_OK(second.Await(1, never));
}

ControlGroup GroupWith(const std::string& memberships, std::map<std::string, std::string> files) {
  const auto root = std::filesystem::temp_directory_path() / std::to_string(Entropy());
  files["../../../proc/self/cgroup"] = memberships;
  for (const auto& [name, text] : files) {
    const std::filesystem::path path = (root / "sys/fs/cgroup" / name).lexically_normal();
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << text << "\n";
  }
  const ControlGroup group = ControlGroup::Read(root);
  std::filesystem::remove_all(root);
  return group;
}

TEST(ControlGroup, IsBoundByItsTightestAncestor) {
  const ControlGroup group = GroupWith("0::/pods/one", {{"pods/cpu.max", "150000 100000"},
                                                        {"pods/memory.max", "max"},
                                                        {"pods/one/cpu.max", "max 100000"},
                                                        {"pods/one/memory.max", "4096"}});
  EXPECT_EQ(group.cores, 1.5);
  EXPECT_EQ(group.memory_bytes, 4096);
}

TEST(ControlGroup, ReadsVersionOneFromInsideAContainer) {
  const ControlGroup group = GroupWith("4:memory:/docker/1\n2:cpu,cpuacct:/docker/1",
                                       {{"cpu,cpuacct/cpu.cfs_quota_us", "50000"},
                                        {"cpu,cpuacct/cpu.cfs_period_us", "100000"},
                                        {"memory/memory.limit_in_bytes", "8192"}});
  EXPECT_EQ(group.cores, 0.5);
  EXPECT_EQ(group.memory_bytes, 8192);
}

TEST(ControlGroup, MayHaveNoLimits) {
  const ControlGroup group =
      GroupWith("1:cpu:/", {{"cpu/cpu.cfs_quota_us", "-1"}, {"cpu/cpu.cfs_period_us", "100000"}});
  EXPECT_EQ(group.cores, HUGE_VAL);
  EXPECT_EQ(group.memory_bytes, HUGE_VAL);
}

}  // namespace
}  // namespace rlserve
