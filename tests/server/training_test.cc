// Hosted runs, evaluation, and what is stored.
#include <algorithm>
#include <fstream>
#include <thread>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "server/hosting/runs/evaluation.h"
#include "server/store/files.h"
#include "tests/server/server_fixture.h"

namespace rlserve {
namespace {

using absl::StatusCode;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr char kLake[] = R"({"id": "FrozenLake-v1"})";
constexpr char kCartPole[] = R"({"id": "CartPole-v1"})";
constexpr char kTicTacToe[] = R"({"id": "TicTacToe-v0"})";
constexpr char kPendulum[] = R"({"id": "Pendulum-v1"})";

class Training : public ServerTest {
 protected:
  std::vector<std::filesystem::path> Files(const std::string& agent, const std::string& prefix) {
    std::vector<std::filesystem::path> paths;
    for (const std::string& name : Must(Folder{FolderOf(agent)}.List())) {
      if (absl::StartsWith(name, prefix)) paths.push_back(FolderOf(agent) / name);
    }
    return paths;
  }
  std::filesystem::path Newest(const std::string& agent) {
    return Files(agent, "checkpoint-").back();
  }

  static void Overwrite(const std::filesystem::path& path, int offset, char byte) {
    std::fstream(path).seekp(offset).put(byte);
  }

  // What the agent believes about a few observations, whatever its space.
  std::vector<double> Beliefs(const std::string& name) {
    const RemoteAgent agent = Must(RemoteAgent::Open(client(), name));
    const Space& space = agent.spaces().observation;
    Batch observations(space, 16);
    for (int row = 0; row < 16; ++row) {
      const double number = space.kind() == Space::Kind::kBox ? 0.01 * row : row;
      observations.Write(row, std::vector(space.size(), std::min(number, space.high()[0])));
    }
    Estimates estimates = Must(agent.Values(observations));
    for (const auto* part : {&estimates.action_values, &estimates.state_values}) {
      estimates.probabilities.insert(estimates.probabilities.end(), part->begin(), part->end());
    }
    return estimates.probabilities;
  }
};

TEST_F(Training, ARunGivesFinalObservationsAndNoStepFromAnEndToAStart) {
  CreateFor("a", "spy", R"({"options": {"max_episode_steps": 3, "start": [0]}, "mdp": {
      "state_count": 4, "action_count": 1, "states": {"values": [0, 1, 2, 3]},
      "actions": {"values": [0, 0, 0, 0]}, "next_states": {"values": [1, 2, 3, 3]},
      "probabilities": {"values": [1, 1, 1, 1]}, "rewards": {"values": [1, 1, 1, 1]}}})");
  const v1::Run run = Train("a", R"({"steps": 4})");
  EXPECT_THAT(spy_->Take(),
              ElementsAre("0>1 pays 1", "1>2 pays 1", "2>3 pays 1 truncated", "0>1 pays 1"));
  EXPECT_EQ(run.agent().episode_return(), 3);
  EXPECT_EQ(run.evaluation().mean_return(), 3);
}

TEST(Evaluation, DoesNotFavourShortEpisodes) {
  // At even odds, one step that pays 0, or 100 steps of which the last pays 1.
  v1::EnvConfig config = FromJson<v1::EnvConfig>(R"({"options": {"start": [0, 1]}})");
  v1::Mdp& mdp = *config.mutable_mdp();
  mdp.set_state_count(101);
  mdp.set_action_count(1);
  for (int state = 0; state <= 100; ++state) {
    mdp.mutable_states()->add_values(state);
    mdp.mutable_actions()->add_values(0);
    mdp.mutable_next_states()->add_values(std::min(state + 1, 100));
    mdp.mutable_probabilities()->add_values(1);
    mdp.mutable_rewards()->add_values(state == 100);
    mdp.mutable_terminated()->add_values(state % 100 == 0);
  }
  const std::shared_ptr<const Env> env = Must(MakeEnv(BuiltinEnvs(), config));
  const Algorithm algorithm = *Must(BuiltinAlgorithms().Find("q-learning"));
  const auto learner =
      Must(algorithm.make(*algorithm.defaults(env->spec().spaces), {env->spec().spaces}));
  Returns returns;
  for (uint64_t seed = 0; seed < 200; ++seed) {
    ASSERT_OK(Play(learner->policy(), *env, {16, seed}, [] { return false; }, returns));
  }
  EXPECT_EQ(returns.episodes, 3200);
  EXPECT_NEAR(returns.mean, 0.5, 0.03);
}

// An algorithm, and the size of its memory.
using Variant = std::pair<std::string, int>;

class EveryResume : public Training, public ::testing::WithParamInterface<Variant> {};

TEST_P(EveryResume, EqualsAnUnbrokenRunBitForBit) {
  int accepted = 0;
  for (const char* env : {kLake, kCartPole, kPendulum, kTicTacToe}) {
    // The last two are for those that need real actions, or a game.
    if ((env == kPendulum || env == kTicTacToe) && accepted > 0) break;
    auto request = FromJson<v1::CreateAgentRequest>(
        absl::StrCat(R"({"settings": {"seed": 3}, "env":)", env, "}"));
    const auto& [algorithm, memory] = GetParam();
    request.set_algorithm(algorithm);
    if (memory > 0)
      (*request.mutable_settings()->mutable_fields())["memory"].set_number_value(memory);
    const auto created = client().Call(request);
    if (absl::IsInvalidArgument(created.status())) continue;
    ++accepted;
    const std::string whole = Must(created).agent().name();
    const std::string broken = Must(client().Call(request)).agent().name();
    const std::vector<double> untrained = Beliefs(whole);

    EXPECT_EQ(Train(whole, R"({"steps": 5000})").state(), v1::RUN_STATE_FINISHED);
    Train(broken, R"({"steps": 2501})");
    // Neither evaluation nor acting may leave a trace.
    EXPECT_OK(client().Call(About<v1::EvaluateRequest>(broken)));
    for (int restart = 0; restart < 5; ++restart) {
      Restart();
      Beliefs(broken);
    }
    const v1::Run rest = Train(broken, R"({"steps": 2499})");
    EXPECT_EQ(rest.steps(), 2499);
    // Games come in whole rounds.
    EXPECT_EQ(rest.agent().transitions(),
              env == kTicTacToe ? Must(Info(whole)).transitions() : 5000);
    EXPECT_EQ(Beliefs(broken), Beliefs(whole)) << env;
    EXPECT_NE(Beliefs(whole), untrained) << env;
    EXPECT_EQ(Must(Info(broken)).updates(), Must(Info(whole)).updates());
    EXPECT_EQ(Must(Info(broken)).episode_return(), Must(Info(whole)).episode_return());
  }
  EXPECT_GT(accepted, 0);
}

std::vector<Variant> Learners() {
  std::vector<Variant> variants = {{"ppo", 8}, {"impala", 8}};
  const AlgorithmRegistry registry = BuiltinAlgorithms();
  for (const Algorithm& algorithm : registry.entries()) {
    if (algorithm.name != "solution") variants.emplace_back(algorithm.name, 0);
  }
  return variants;
}

INSTANTIATE_TEST_SUITE_P(, EveryResume, ::testing::ValuesIn(Learners()), [](const auto& info) {
  return absl::StrReplaceAll(info.param.first, {{"-", "_"}}) +
         (info.param.second > 0 ? "_memory" : "");
});

TEST_F(Training, AScheduleGoesOnAfterARestart) {
  for (const char* algorithm : {"q-learning", "sarsa", "dqn"}) {
    CreateFor(algorithm, algorithm, kLake,
              R"({"epsilon": {"start": 1, "end": 0.1, "steps": 1000}})");
    Train(algorithm, R"({"steps": 500})");
    Restart();
    EXPECT_NEAR(Must(Info(algorithm)).statistics().at("epsilon"), 0.55, 1e-6) << algorithm;
  }
}

TEST_F(Training, ARunWithoutABudgetStopsAtThePassMark) {
  CreateFor("a", "dqn", kCartPole, R"({"seed": 0})");
  const v1::Run run = Train("a", "{}");
  EXPECT_TRUE(run.solved());
  EXPECT_GE(run.evaluation().mean_return(), 475);
  EXPECT_LT(run.steps(), run.max_steps());
}

TEST_F(Training, TheBestPolicyIsServedUntilMoreIsLearned) {
  CreateFor("a", "dqn", kCartPole, R"({"seed": 0})");
  const v1::Run solved = Train("a", "{}");
  // Paying only for pushing left ruins the latest policy.
  RemoteAgent agent = Must(RemoteAgent::Open(client(), "a"));
  Batch states(agent.spaces().observation, 8000);
  Random random(0);
  for (float& number : states.leaf<float>()) number = static_cast<float>(random.Uniform(-0.2, 0.2));
  RemoteAgent::Experience bribes{
      states, Batch(agent.spaces().action, 8000), {}, states, Flags(8000, 1)};
  for (int64_t& action : bribes.actions.leaf<int64_t>()) {
    action = random.Below(2);
    bribes.rewards.push_back(action == 0 ? 1000 : -1000);
  }
  ASSERT_OK(agent.Update(bribes));
  const auto score = [&] {
    return Must(client().Call(About<v1::EvaluateRequest>("a"))).evaluation().mean_return();
  };
  EXPECT_LT(score(), 200);

  EXPECT_EQ(Train("a", R"({"steps": 1})").agent().best_policy_transitions(), solved.steps());
  Restart();
  EXPECT_GT(score(), 450);
  ASSERT_OK(Must(RemoteAgent::Open(client(), "a")).Update(bribes));
  EXPECT_LT(score(), 200);
}

TEST_F(Training, AStoppedRunIsSavedAndAnAgentHasOneRunAtATime) {
  CreateFor("a", "q-learning", kLake);
  const auto start = FromJson<v1::StartRunRequest>(R"({"agent": "a", "seconds": 1000})");
  ASSERT_OK(client().Call(start));
  EXPECT_THAT(client().Call(start), Fails(StatusCode::kFailedPrecondition, "already training"));
  while (Must(Info("a")).transitions() == 0) std::this_thread::yield();
  const v1::Run run = Must(client().Call(About<v1::StopRunRequest>("a"))).run();
  EXPECT_EQ(run.state(), v1::RUN_STATE_STOPPED);
  // A second server sees only what is on disk.
  const std::unique_ptr<Server> other = StartServer();
  const auto listing = Must(Must(Client::Connect(other->address())).Call(v1::ListAgentsRequest()));
  EXPECT_EQ(listing.agents(0).transitions(), run.steps());
}

TEST_F(Training, ARunNeedsTheAgentsSpaces) {
  CreateFor("a", "q-learning", kLake);
  EXPECT_THAT(
      client().Call(FromJson<v1::StartRunRequest>(R"({"agent": "a", "env": {"id": "Taxi-v4"}})")),
      Fails(StatusCode::kInvalidArgument, "Discrete(500)"));
}

TEST_F(Training, HistoryHoldsGradesAndSurvivesARestart) {
  CreateFor("a", "q-learning", kLake);
  const v1::Run run = Train("a", R"({"steps": 3000})");
  Restart();
  std::vector<v1::HistoryPoint> points;
  ASSERT_OK(client().ForEach(About<v1::GetHistoryRequest>("a"), [&](const auto& chunk) {
    points.insert(points.end(), chunk.points().begin(), chunk.points().end());
  }));
  ASSERT_GT(points.size(), 5);
  EXPECT_TRUE(std::ranges::is_sorted(points, {}, &v1::HistoryPoint::transitions));
  EXPECT_EQ(points.back().transitions(), 3000);
  EXPECT_EQ(points.back().values().at("optimality_gap"), run.grade().at("optimality_gap"));
}

TEST_F(Training, ABorrowedPolicyOutlivesItsLender) {
  CreateFor("teacher", "q-learning", R"({"id": "CliffWalking-v1"})", R"({"seed": 0})");
  Train("teacher", R"({"steps": 300000})");
  CreateFor("pupil", "td", R"({"id": "CliffWalking-v1"})", R"({"policy": "teacher"})");
  ASSERT_OK(client().Call(About<v1::DeleteAgentRequest>("teacher")));
  Restart();
  EXPECT_EQ(Train("pupil", R"({"steps": 100})").evaluation().mean_return(), -13);
}

TEST_F(Training, ACheckpointWritesOnlyNewReplay) {
  CreateFor("a", "dqn", kLake);
  Train("a", R"({"steps": 2000})");
  const std::filesystem::path first = Files("a", "replay-")[0];
  const auto written = std::filesystem::last_write_time(first);
  for (int run = 0; run < 6; ++run) Train("a", R"({"steps": 50, "eval_episodes": 0})");
  EXPECT_EQ(std::filesystem::last_write_time(first), written);
  EXPECT_EQ(Files("a", "replay-").size(), 3);
  EXPECT_EQ(Files("a", "checkpoint-").size(), 2);
}

TEST_F(Training, ADamagedCheckpointIsKeptAndTheOneBeforeIsUsed) {
  CreateFor("a", "q-learning", kLake);
  Train("a", R"({"steps": 100})");
  Train("a", R"({"steps": 100})");
  Stop();
  std::filesystem::resize_file(Newest("a"), 300);
  Restart();
  EXPECT_EQ(Must(Info("a")).transitions(), 100);
  EXPECT_THAT(Newest("a").string(), HasSubstr(".damaged"));
}

TEST_F(Training, AnAgentThatCannotBeReadNeverStartsFromNothing) {
  for (const char* name : {"damaged", "newer", "fine"}) CreateFor(name, "q-learning", kLake);
  Stop();
  Overwrite(Newest("damaged"), 30, '\xff');
  Overwrite(Newest("newer"), 8, kFormatVersion + 1);
  Restart();
  EXPECT_THAT(Info("damaged"), Fails(StatusCode::kDataLoss, "checkpoint-"));
  EXPECT_THAT(Info("newer"), Fails(StatusCode::kFailedPrecondition, "upgrade"));
  EXPECT_OK(Info("fine"));
  EXPECT_TRUE(Must(client().Call(v1::ListAgentsRequest())).agents(0).has_failure());
  EXPECT_OK(client().Call(About<v1::DeleteAgentRequest>("damaged")));
}

TEST_F(Training, ALockedAgentNamesItsHolderAndACopiedFolderIsAnAgent) {
  CreateFor("a", "q-learning", kLake);
  Train("a", R"({"steps": 100})");
  std::filesystem::copy(FolderOf("a"), FolderOf("b"));
  const std::unique_ptr<Server> other = StartServer();
  const Client second = Must(Client::Connect(other->address()));
  EXPECT_THAT(second.Call(About<v1::GetAgentRequest>("a")),
              Fails(StatusCode::kFailedPrecondition, server_->address()));
  EXPECT_EQ(Must(second.Call(About<v1::GetAgentRequest>("b"))).agent().transitions(), 100);
}

TEST_F(Training, ANameCannotLeaveTheStateDirectory) {
  for (const char* name : {"../a", "a/b", ".", "..", "-a"}) {
    EXPECT_THAT(
        RemoteAgent::Create(client(), name, "q-learning", {Space::Discrete(2), Space::Discrete(2)}),
        Fails(StatusCode::kInvalidArgument, "name"));
    EXPECT_THAT(client().Call(About<v1::DeleteAgentRequest>(name)),
                Fails(StatusCode::kInvalidArgument, "name"));
  }
}

}  // namespace
}  // namespace rlserve
