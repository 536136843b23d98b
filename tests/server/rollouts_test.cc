// Workers' parcels, made by hand, and the pacing that no client can time.
#include <algorithm>
#include <deque>

#include "client/cpp/work.h"
#include "rlserve/v1/rollout_service.pb.h"
#include "server/hosting/workers/pacer.h"
#include "tests/server/server_fixture.h"

namespace rlserve {
namespace {

using absl::StatusCode;
using std::chrono::milliseconds;
using std::chrono::seconds;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

const Pacer::Clock::time_point kStart(seconds(100));

TEST(Pacer, KeepsEveryParcelWithinTheWindowInWhateverOrderTheyArrive) {
  constexpr int64_t kWindow = 2000;
  struct Held {
    uint64_t sequence;
    int32_t transitions;
    int64_t weights_position;
  };
  Pacer pacer({.window = kWindow, .largest = 10'000, .lane_count = 3});
  pacer.Time(1'000'000, seconds(1));
  std::vector<std::deque<Held>> held(5);
  Random random(1);
  int64_t position = 0, worst = 0;
  std::vector<uint64_t> sequences(held.size(), 1);
  for (int event = 0; event < 20'000; ++event) {
    // The last worker is far slower than the first.
    const uint32_t worker = random.Below(random.Below(held.size()) + 1);
    const std::string id = absl::StrCat(worker);
    if (random.Below(2) == 0) {
      const int64_t weights = position - random.Below(100);
      const int32_t granted =
          pacer.Grant({id, sequences[worker], static_cast<uint32_t>(held[worker].size())},
                      {kStart, position, weights});
      ASSERT_EQ(granted % 3, 0);
      if (granted > 0) held[worker].push_back({sequences[worker]++, granted, weights});
    } else if (!held[worker].empty()) {
      const Held parcel = held[worker].front();
      held[worker].pop_front();
      position += parcel.transitions;
      worst = std::max(worst, position - parcel.weights_position);
      pacer.Release(id, parcel.sequence);
    }
  }
  EXPECT_LE(worst, kWindow);
  EXPECT_GT(worst, kWindow * 9 / 10);
  EXPECT_GT(std::ranges::min(sequences), 100);
}

TEST(Pacer, StopsWaitingForASilentWorkerButNotForOneThatItKeepsWaiting) {
  for (const bool calling : {false, true}) {
    Pacer pacer({.window = 64, .largest = 1000});
    EXPECT_EQ(pacer.Grant({"slow", 1}, {kStart}), 64);
    if (calling) pacer.BeginCall("slow");
    EXPECT_EQ(pacer.Grant({"quick", 1}, {kStart + milliseconds(1900)}), 0);
    EXPECT_EQ(pacer.Grant({"quick", 1}, {kStart + milliseconds(2100)}), calling ? 0 : 64);
    EXPECT_EQ(pacer.Attended(kStart + seconds(5)), calling);
  }
}

TEST(Pacer, SeatsAsManyWorkersAsTheLearnerCanUse) {
  Pacer pacer({.window = 1'000'000, .largest = 1000});
  EXPECT_TRUE(pacer.Seat({"a", 1}, kStart) && pacer.Seat({"b", 1}, kStart));
  // In a second it learns two parcels of 64 for each of three.
  pacer.Time(400, seconds(1));
  EXPECT_TRUE(pacer.Seat({"c", 1}, kStart));
  EXPECT_FALSE(pacer.Seat({"d", 1}, kStart + seconds(1)));
  EXPECT_TRUE(pacer.Seat({"d", 1}, kStart + seconds(3)));
}

TEST(Pacer, GrantsOnlyWhatTheRunStillWantsAndNothingToAWorkerThatWasLate) {
  Pacer pacer({.window = 1000, .largest = 1000, .lane_count = 4});
  EXPECT_EQ(pacer.Grant({"a", 1}, {.now = kStart, .room = 10}), 12);
  EXPECT_EQ(pacer.Grant({"b", 1}, {.now = kStart, .room = 10}), 0);
  pacer.Release("a", 1);
  pacer.Rest("a", kStart);
  EXPECT_EQ(pacer.Grant({"a", 2}, {kStart + milliseconds(900)}), 0);
  EXPECT_EQ(pacer.Grant({"a", 2}, {kStart + milliseconds(1100)}), 64);
}

// The spy has a new version every two rows.
class RolloutsTest : public ServerTest {
 protected:
  RolloutsTest() {
    spy_->workers = WorkerTraits{.max_lag = 3, .steps_per_version = 2};
    CreateFor("a", "spy", R"({"id": "FrozenLake-v1"})");
  }

  void StartRun(int steps = 1000) {
    auto request = About<v1::StartRunRequest>("a");
    request.set_steps(steps);
    request.set_workers_only(true);
    request.set_eval_episodes(0);
    ASSERT_OK(client().Call(request));
  }

  // Two steps of two lanes: 1 2 3, and 4 and then the end, 5, followed by 0 6.
  static v1::SubmitRolloutsRequest Parcel(int sequence, int version, bool continues = false) {
    auto request = FromJson<v1::SubmitRolloutsRequest>(R"({
      "agent": "a", "worker": "w", "batches": [{
        "laneCount": 2, "steps": 2, "observations": [{"values": [1, 4, 2, 0, 3, 6]}],
        "actions": [{"values": [0, 1, 2, 3]}], "behaviorProbabilities": [0.5, 0.5, 0.5, 0.5],
        "rewards": {"values": [1, 2, 3, 4]}, "truncated": {"values": [0, 1, 0, 0]},
        "finalObservations": [{"values": [5]}]}]})");
    request.set_sequence(sequence);
    request.set_version(version);
    request.set_continues(continues);
    return request;
  }

  // Such as "4 stored, 0 refused".
  std::string Send(const v1::SubmitRolloutsRequest& request) {
    const v1::SubmitRolloutsResponse response = Must(client().Call(request));
    return absl::StrCat(response.stored(), " stored, ", response.refused(), " refused",
                        response.has_refusal() ? ": " : "", response.refusal().message());
  }

  double Statistic(const std::string& name) { return Must(Info("a")).statistics().at(name); }

  static constexpr char kStored[] = "4 stored, 0 refused";
};

TEST_F(RolloutsTest, LanesGoOnAcrossParcelsUntilAWorkerStartsAfresh) {
  StartRun();
  EXPECT_EQ(Send(Parcel(1, 0)), kStored);
  EXPECT_THAT(spy_->Take(),
              ElementsAre("1>2 pays 1", "4>5 pays 2 truncated", "2>3 pays 3", "0>6 pays 4"));
  EXPECT_EQ(Send(Parcel(2, 0, true)), kStored);
  EXPECT_THAT(spy_->Take(), testing::Not(testing::Contains("cut")));
  // The second lane's episodes paid 2, and 4 + 2.
  EXPECT_EQ(Must(Info("a")).episode_return(), 4);
  EXPECT_EQ(Statistic("policy_lag"), 1);
  EXPECT_EQ(Send(Parcel(3, 4)), kStored);
  EXPECT_THAT(spy_->Take(), ElementsAre("cut", "cut", "1>2 pays 1", "4>5 pays 2 truncated",
                                        "2>3 pays 3", "0>6 pays 4"));
}

TEST_F(RolloutsTest, BatchesAndWorkersHaveLanesOfTheirOwn) {
  StartRun();
  v1::SubmitRolloutsRequest parcel = Parcel(1, 0);
  *parcel.add_batches() = Parcel(1, 0).batches(0);
  EXPECT_EQ(Send(parcel), "8 stored, 0 refused");
  parcel.set_worker("other");
  parcel.set_version(4);
  EXPECT_EQ(Send(parcel), "8 stored, 0 refused");
  EXPECT_EQ(Must(Info("a")).lanes(), 8);
  ASSERT_OK(client().Call(About<v1::StopRunRequest>("a")));
  EXPECT_EQ(Must(Info("a")).lanes(), 0);
}

TEST_F(RolloutsTest, AGapCutsTheLanesAndWhatContinuesThemIsRefused) {
  StartRun();
  EXPECT_EQ(Send(Parcel(1, 0)), kStored);
  spy_->Take();
  EXPECT_THAT(Send(Parcel(3, 2, true)), HasSubstr("0 stored, 4 refused: the parcel continues"));
  EXPECT_THAT(spy_->Take(), ElementsAre("cut", "cut"));
  EXPECT_THAT(Send(Parcel(4, 2, true)), HasSubstr("0 stored"));
  EXPECT_EQ(Send(Parcel(5, 2)), kStored);
  EXPECT_EQ(Statistic("refused_transitions_lanes_cut"), 8);
  EXPECT_THAT(client().Call(Parcel(2, 2)), Fails(StatusCode::kAborted, "overtaken"));
}

TEST_F(RolloutsTest, AStaleParcelIsRefusedAndCountedOnce) {
  StartRun();
  EXPECT_EQ(Send(Parcel(1, 0)), kStored);
  EXPECT_EQ(Send(Parcel(2, 0, true)), kStored);
  EXPECT_EQ(Send(Parcel(3, 1, true)), kStored);
  spy_->Take();
  for (int tries = 0; tries < 2; ++tries) {
    EXPECT_THAT(Send(Parcel(4, 2, true)),
                HasSubstr("0 stored, 4 refused: version is 2, which is too old"));
  }
  EXPECT_THAT(spy_->Take(), ElementsAre("cut", "cut"));
  EXPECT_THAT(Send(Parcel(5, 10)), HasSubstr("had not published"));
  EXPECT_EQ(Statistic("refused_transitions_too_old"), 4);
  EXPECT_EQ(Statistic("refused_transitions_future_version"), 4);
  EXPECT_EQ(Statistic("worker_transitions"), 12);
}

TEST_F(RolloutsTest, ARunEndsAtItsBudgetAndARepeatGetsItsFirstAnswerAfterARestart) {
  EXPECT_EQ(Send(Parcel(1, 0)), "0 stored, 4 refused: the run is over");
  StartRun(7);
  EXPECT_EQ(Send(Parcel(2, 0)), kStored);
  EXPECT_EQ(Send(Parcel(2, 0)), kStored);
  EXPECT_EQ(Send(Parcel(3, 0, true)), "3 stored, 1 refused: the run is over");
  const v1::Run run = Await("a");
  EXPECT_EQ(run.state(), v1::RUN_STATE_FINISHED);
  EXPECT_EQ(run.steps(), 7);
  Restart();
  EXPECT_EQ(Send(Parcel(3, 0, true)), "3 stored, 1 refused: the run is over");
  EXPECT_EQ(Must(Info("a")).transitions(), 7);
  EXPECT_EQ(Statistic("refused_transitions_run_over"), 5);
}

TEST_F(RolloutsTest, AParcelForAnotherRunIsRefusedWhateverItHolds) {
  StartRun();
  v1::SubmitRolloutsRequest parcel = Parcel(1, 0);
  parcel.set_run(12345);
  parcel.mutable_batches(0)->clear_actions();
  EXPECT_EQ(Send(parcel), "0 stored, 4 refused: the run is over");
}

TEST_F(RolloutsTest, AFaultInAnyBatchChangesNothing) {
  StartRun();
  const std::string legal = "1,1,1,1, 1,1,1,1, 1,1,1,1, 1,1,1,1, 1,1,1,1";
  const std::pair<std::string, const char*> faults[] = {
      {R"({"steps": 3})", "batches[1]: observations has 6 numbers"},
      {R"({"steps": -1})", "at least 1"},
      {R"({"behaviorProbabilities": [0.5]})", "behavior_probabilities has 5"},
      {R"({"terminated": {"values": [1, 0, 0, 0]}})", "final_observations has 1 number"},
      {R"({"masks": {"values": [0,1,1,1, )" + legal + "]}}", "actions[0] is ruled out"},
      {R"({"masks": {"values": [)" + legal + ", 0,0,0,0]}}", "masks[5] leaves no legal action"},
      {R"({"masks": {"values": [1,1,1,1, )" + legal + "]}}", "both masks and final_masks"},
  };
  const auto spoiled = [](const auto& spoil) {
    v1::SubmitRolloutsRequest parcel = Parcel(1, 0);
    spoil(*parcel.add_batches() = Parcel(1, 0).batches(0));
    return parcel;
  };
  const auto expect_invalid = [&](const char* message, const auto& spoil) {
    EXPECT_THAT(client().Call(spoiled(spoil)), Fails(StatusCode::kInvalidArgument, message));
  };
  using Batch = v1::Trajectories;
  for (const auto& fault : faults) {
    expect_invalid(fault.second, [&](Batch& it) { it.MergeFrom(FromJson<Batch>(fault.first)); });
  }
  expect_invalid("rewards[2] is nan", [](Batch& it) { it.mutable_rewards()->set_values(2, NAN); });
  expect_invalid("probabilities[1] is nan",
                 [](Batch& it) { it.set_behavior_probabilities(1, NAN); });
  expect_invalid("final_observations[0] is 16",
                 [](Batch& it) { it.mutable_final_observations(0)->set_values(0, 16); });
  EXPECT_THAT(client().Call(spoiled([](Batch& it) { it.set_steps(INT32_MAX); })),
              Fails(StatusCode::kResourceExhausted, "65536"));
  EXPECT_THAT(spy_->Take(), IsEmpty());
  EXPECT_EQ(Send(Parcel(1, 0)), kStored);
}

TEST_F(RolloutsTest, WorkIsGrantedOnlyWhileARunTrains) {
  auto request = About<v1::GetRolloutWorkRequest>("a");
  request.set_worker("w");
  request.set_sequence(1);
  EXPECT_EQ(Must(Download(client(), request)).work.run(), 0);
  StartRun();
  const v1::RolloutWork work = Must(Download(client(), request)).work;
  EXPECT_EQ(work.setup().env().id(), "FrozenLake-v1");
  EXPECT_EQ(work.transitions(), 6);
  request.set_run(work.run());
  EXPECT_FALSE(Must(Download(client(), request)).work.has_setup());
  ASSERT_OK(client().Call(About<v1::StopRunRequest>("a")));
  EXPECT_EQ(Must(Download(client(), request)).work.run(), 0);
}

}  // namespace
}  // namespace rlserve
