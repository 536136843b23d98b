// Agents on a disk that fails and loses power. RLSERVE_LONG_TESTS asks for the full number of
// tries.
#include <array>
#include <atomic>
#include <cstdlib>
#include <functional>
#include <thread>

#include "core/archive.h"
#include "envs/snapshot.h"
#include "google/protobuf/util/json_util.h"
#include "server/hosting/experience/interaction.h"
#include "server/hosting/experience/staged_log.h"
#include "server/hosting/host.h"
#include "tests/server/faulty_disk.h"
#include "tests/status_matchers.h"

namespace rlserve {
namespace {

const bool kIsLong = std::getenv("RLSERVE_LONG_TESTS") != nullptr;
const Spaces kLake{Space::Discrete(16), Space::Discrete(4)};

// Some experience, as AgentInfo sums it up.
struct Tally {
  Tally operator+(const Tally& other) const {
    return {transitions + other.transitions, checksum + other.checksum};
  }
  bool operator==(const Tally&) const = default;

  int64_t transitions = 0;
  uint64_t checksum = 0;
};

Tally TallyOf(int64_t state, double reward, int64_t next_state) {
  Archive bytes;
  bytes(state, reward, next_state);
  return {1, Checksum(bytes.Take())};
}

Transitions RandomRows(int count, Random& random, Tally& tally) {
  Transitions rows(kLake);
  for (Batch* batch : {&rows.observations, &rows.actions, &rows.next_observations}) {
    batch->Resize(count);
  }
  rows.terminated = rows.truncated = Flags(count);
  for (int row = 0; row < count; ++row) {
    const int64_t state = rows.observations.leaf<int64_t>()[row] = random.Below(16);
    const int64_t next = rows.next_observations.leaf<int64_t>()[row] = random.Below(16);
    tally = tally + TallyOf(state, rows.rewards.emplace_back(random.Uniform(0, 1)), next);
  }
  return rows;
}

// A client of numbered requests, which sends the last one again until it is acknowledged.
struct Caller {
  absl::Status Settle() {
    if (!pending) return absl::OkStatus();
    RETURN_IF_ERROR(pending());
    pending = nullptr;
    acknowledged = acknowledged + std::exchange(in_doubt, {});
    return absl::OkStatus();
  }

  std::string name;
  Random random{Checksum(name)};
  uint64_t number = 0;
  std::function<absl::Status()> pending;
  Tally acknowledged, in_doubt;
};

// A client of streams. A power cut may take its last steps, but none from before a sync.
struct Simulator {
  Interaction::Options options;
  Random random{options.real_time};
  std::unique_ptr<Interaction> stream;
  int64_t state = 0;
  std::vector<Tally> sums = {{}};  // Of the first steps, for each number of them.
  std::atomic<size_t> steps = 0;
};

class Cluster {
 public:
  explicit Cluster(uint64_t seed) : disk(seed) { Restart(); }

  // Nothing is saved first.
  void Restart(const std::function<void()>& meanwhile = [] {}) {
    for (Simulator& simulator : simulators) simulator.stream.reset();
    host_.reset();
    meanwhile();
    host_.reset(new Host{.envs = BuiltinEnvs(),
                         .algorithms = BuiltinAlgorithms(),
                         .team = Team(1),
                         .store = Store(disk.root(), disk),
                         .journal_bytes = 6000});
  }

  absl::Status Create(const std::string& name) {
    const bool plays = name == "player";
    v1::EnvConfig env;
    env.set_id(plays ? "TicTacToe-v0" : "FrozenLake-v1");
    google::protobuf::Struct settings;
    EXPECT_TRUE(google::protobuf::util::JsonStringToMessage(
                    plays ? R"({"blocks": 1, "channels": 16})"
                          : R"({"hidden": [4], "warmup_steps": 5, "batch_size": 2, "n_step": 2})",
                    &settings)
                    .ok());
    Blueprint blueprint =
        Must(Blueprint::New(*Must(host_->algorithms.Find(plays ? "alphazero" : "dqn")),
                            Must(MakeEnv(host_->envs, env))->spec().spaces, settings));
    blueprint.env = env;
    RETURN_IF_ERROR(blueprint.FindGame(host_->envs));
    const absl::Status status = host_->agents.Create(name, blueprint).status();
    return absl::IsAlreadyExists(status) ? absl::OkStatus() : status;
  }

  absl::Status Save(const std::string& name) {
    ASSIGN_OR_RETURN(const std::shared_ptr<Agent> agent, host_->agents.Find(name));
    return agent->Save();
  }

  absl::Status Update(Caller& caller) {
    if (caller.pending) return caller.Settle();
    WriterRows rows{RandomRows(1 + caller.random.Below(60), caller.random, caller.in_doubt),
                    caller.name, ++caller.number};
    rows.lanes.resize(rows.transitions.rows());
    rows.transitions.lanes.resize(rows.lanes.size());
    caller.pending = [this, rows]() -> absl::Status {
      const std::array<size_t, 2> before = {simulators[0].steps, simulators[1].steps};
      ASSIGN_OR_RETURN(const std::shared_ptr<Agent> agent, host_->agents.Find("learner"));
      WriterRows copy = rows;
      RETURN_IF_ERROR(agent->Transact([&](const Agent::Turn& turn) { return turn.Commit(&copy); }));
      const std::lock_guard lock(mutex_);
      for (int i : {0, 1}) synced_steps_[i] = std::max(synced_steps_[i], before[i]);
      return absl::OkStatus();
    };
    return caller.Settle();
  }

  absl::Status Upload() {
    if (uploader.pending) return uploader.Settle();
    const Transitions rows = RandomRows(5, uploader.random, uploader.in_doubt);
    uploader.pending = [this, rows, id = absl::StrCat(++uploader.number)]() -> absl::Status {
      ASSIGN_OR_RETURN(const std::shared_ptr<Agent> agent, host_->agents.Find("learner"));
      ASSIGN_OR_RETURN(const auto log, StagedLog::Begin(agent, host_->workshop()));
      RETURN_IF_ERROR(log->Add(rows, {}));
      return log->Commit(id).status();
    };
    return uploader.Settle();
  }

  absl::Status Submit() {
    if (worker.pending) return worker.Settle();
    std::array<int32_t, 5> moves = {0, 3, 1, 4, 2};
    if (worker.random.Below(2)) std::swap(moves[0], moves[2]);
    moves[3] += worker.random.Below(5);
    worker.in_doubt = {5, Checksum(SaveToBytes(moves))};
    const GameRecord game{.moves = std::vector<Move>(moves.begin(), moves.end()), .result = 1};
    worker.pending = [this, game, number = ++worker.number]() -> absl::Status {
      ASSIGN_OR_RETURN(const std::shared_ptr<Agent> agent, host_->agents.Find("player"));
      Submission submission{worker.name, number, {Fate::kStored}, {game}};
      RETURN_IF_ERROR(agent->submissions().Store(submission, *agent));
      return agent->Sync();
    };
    return worker.Settle();
  }

  absl::Status Step(Simulator& simulator) {
    Events events(kLake.observation);
    events.observations.Resize(1);
    events.lanes = {0};
    events.terminated = events.truncated = {0};
    events.starts = {simulator.stream == nullptr};
    events.rewards = {simulator.random.Uniform(0, 1)};
    const int64_t next = events.observations.leaf<int64_t>()[0] = simulator.random.Below(16);
    if (events.starts[0]) {
      ASSIGN_OR_RETURN(const std::shared_ptr<Agent> agent, host_->agents.Find("learner"));
      ASSIGN_OR_RETURN(auto stream, Interaction::Open(agent, simulator.options));
      RETURN_IF_ERROR(stream->Apply(events));
      simulator.stream = std::move(stream);
    } else {
      RETURN_IF_ERROR(simulator.stream->Apply(events));
      simulator.sums.push_back(simulator.sums.back() +
                               TallyOf(simulator.state, events.rewards[0], next));
      ++simulator.steps;
    }
    simulator.state = next;
    return absl::OkStatus();
  }

  // What is acknowledged after the power is back, and only that, must be there once.
  void CutPowerAndCheck() {
    disk.Fail(0);
    Restart([&] {
      disk.CutPower();
      disk.Mend();
    });
    const std::array<size_t, 2> synced = synced_steps_;
    for (const char* name : {"learner", "player"}) ASSERT_OK(Create(name));
    for (Caller* caller : {&writers[0], &writers[1], &uploader, &worker}) {
      ASSERT_OK(caller->Settle());
    }
    ASSERT_EQ(Found("player"), worker.acknowledged);
    const Tally found = Found("learner");
    const Tally sure = writers[0].acknowledged + writers[1].acknowledged + uploader.acknowledged;
    std::vector<Tally>& paced = simulators[0].sums;
    std::vector<Tally>& prompt = simulators[1].sums;
    for (size_t first = synced[0]; first < paced.size(); ++first) {
      const size_t second = found.transitions - sure.transitions - first;
      if (second < synced[1] || second >= prompt.size()) continue;
      if (sure + paced[first] + prompt[second] != found) continue;
      paced.resize(first + 1);
      prompt.resize(second + 1);
      synced_steps_ = {simulators[0].steps = first, simulators[1].steps = second};
      return;
    }
    FAIL() << "found " << found.transitions << " transitions, not " << sure.transitions
           << " and at least " << synced[0] + synced[1] << " steps";
  }

  FaultyDisk disk;
  std::array<Caller, 2> writers = {Caller{"first"}, Caller{"second"}};
  Caller uploader{"uploader"};
  Caller worker{"worker"};
  std::array<Simulator, 2> simulators = {Simulator{{.reward_delay = 2}},
                                         Simulator{{.real_time = true}}};

  // The streams must go before the host that they use.
  ~Cluster() {
    for (Simulator& simulator : simulators) simulator.stream.reset();
  }

 private:
  Tally Found(const std::string& name) {
    const v1::AgentInfo info = Must(host_->agents.Find(name))->Summary();
    return {info.transitions(), info.experience_checksum()};
  }

  std::unique_ptr<Host> host_;
  std::mutex mutex_;
  std::array<size_t, 2> synced_steps_ = {};
};

// Does a little of everything. If it is `patient`, it tries again after a failure.
absl::Status Live(Cluster& cluster, bool patient) {
  const auto insist = [&](const std::function<absl::Status()>& call) {
    absl::Status status = call();
    for (int tries = 0; patient && !status.ok() && tries < 10'000; ++tries) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
      status = call();
    }
    return status;
  };
  for (const char* name : {"learner", "player"}) {
    RETURN_IF_ERROR(insist([&] { return cluster.Create(name); }));
  }
  for (int round = 0; round < 6; ++round) {
    for (int step = 0; step < 3; ++step) {
      RETURN_IF_ERROR(insist([&] { return cluster.Step(cluster.simulators[0]); }));
    }
    RETURN_IF_ERROR(insist([&] { return cluster.Update(cluster.writers[0]); }));
    RETURN_IF_ERROR(insist([&] { return cluster.Submit(); }));
    if (round == 1) RETURN_IF_ERROR(insist([&] { return cluster.Upload(); }));
    if (round == 2) RETURN_IF_ERROR(insist([&] { return cluster.Save("player"); }));
    if (round == 3) cluster.Restart();
  }
  return absl::OkStatus();
}

TEST(PowerCuts, ADiskThatFailsAtAnyCallLosesNothing) {
  int64_t calls = 0;
  {
    Cluster sound(0);
    ASSERT_OK(Live(sound, /*patient=*/false));
    calls = sound.disk.calls();
  }
  ASSERT_GT(calls, 150);
  RecordProperty("calls", static_cast<int>(calls));
  for (int64_t call = 0; call < calls; call += kIsLong ? 1 : 11) {
    for (const bool for_good : {false, true}) {
      SCOPED_TRACE(absl::StrCat("call ", call, for_good ? " and all later ones" : ""));
      Cluster cluster(call);
      for_good ? cluster.disk.Fail(call) : cluster.disk.Fail(call, call + 1);
      const absl::Status status = Live(cluster, /*patient=*/!for_good);
      if (!for_good) {
        ASSERT_OK(status);
      }
      ASSERT_NO_FATAL_FAILURE(cluster.CutPowerAndCheck());
    }
  }
}

TEST(PowerCuts, ConcurrentWritersLoseNothing) {
  Cluster cluster(1);
  for (const char* name : {"learner", "player"}) ASSERT_OK(cluster.Create(name));
  Random random(2);
  for (int cut = 0; cut < (kIsLong ? 200 : 10); ++cut) {
    SCOPED_TRACE(cut);
    cluster.disk.Fail(random.Below(400));
    const std::function<absl::Status()> calls[] = {
        [&] { return cluster.Update(cluster.writers[0]); },
        [&] { return cluster.Update(cluster.writers[1]); },
        [&] { return cluster.Step(cluster.simulators[0]); },
        [&] { return cluster.Step(cluster.simulators[1]); },
        [&] { return cluster.Upload(); },
        [&] { return cluster.Submit(); }};
    {
      std::vector<std::jthread> clients;
      for (const auto& call : calls) {
        clients.emplace_back([&] {
          while (!cluster.disk.has_failed()) {
            call().IgnoreError();
            std::this_thread::sleep_for(std::chrono::microseconds(100));
          }
        });
      }
    }
    ASSERT_NO_FATAL_FAILURE(cluster.CutPowerAndCheck());
  }
  for (const Caller* caller : {&cluster.writers[1], &cluster.uploader, &cluster.worker}) {
    EXPECT_GT(caller->acknowledged.transitions, 0);
  }
}

TEST(PowerCuts, NothingIsAcknowledgedWhileSyncsFail) {
  Cluster cluster(3);
  ASSERT_OK(cluster.Create("learner"));
  cluster.disk.set_syncs_fail(true);
  EXPECT_THAT(cluster.Update(cluster.writers[0]), Fails(absl::StatusCode::kUnavailable, "again"));
  EXPECT_THAT(cluster.Update(cluster.writers[1]), Fails(absl::StatusCode::kUnavailable, "no more"));
  cluster.disk.set_syncs_fail(false);
  while (!cluster.Update(cluster.writers[0]).ok()) std::this_thread::yield();
  cluster.CutPowerAndCheck();
}

}  // namespace
}  // namespace rlserve
