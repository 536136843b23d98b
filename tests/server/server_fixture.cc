#include "tests/server/server_fixture.h"

#include <algorithm>

#include "core/archive.h"
#include "rlserve/v1/value_settings.pb.h"

namespace rlserve {
namespace {

class FirstAction final : public Policy {
 public:
  void Act(const Query& query, Random&, Decisions& decisions) const override {
    decisions.actions = Batch(decisions.actions.space(), query.observations.rows());
    decisions.probabilities.assign(query.observations.rows(), 0.25);
  }
  Estimates Estimate(const Query&) const override { return {}; }
  void Serialize(Archive&) override {}
};

class Spy final : public Learner {
 public:
  explicit Spy(std::shared_ptr<SpyLog> log) : log_(std::move(log)) {}

  absl::Status Learn(const Transitions& rows) override {
    const std::lock_guard lock(log_->mutex);
    for (int row = 0; row < rows.rows(); ++row) {
      if (rows.rewards[row] == 666) return absl::InternalError("it diverged");
      log_->lines.push_back(absl::StrCat(
          rows.observations.leaf<int64_t>()[row], ">", rows.next_observations.leaf<int64_t>()[row],
          " pays ", rows.rewards[row], rows.terminated[row] ? " terminated" : "",
          rows.truncated[row] ? " truncated" : ""));
    }
    rows_ += rows.rows();
    log_->lanes.insert(log_->lanes.end(), rows.lanes.begin(), rows.lanes.end());
    return absl::OkStatus();
  }
  absl::Status CutLane(int) override {
    const std::lock_guard lock(log_->mutex);
    log_->lines.emplace_back("cut");
    return absl::OkStatus();
  }

  LearnerTraits traits() const override { return {.off_policy = true, .workers = log_->workers}; }
  int64_t weights_version() const override { return rows_ / log_->workers->steps_per_version; }
  const Policy& policy() const override { return policy_; }
  std::unique_ptr<Policy> Freeze() const override { return std::make_unique<FirstAction>(); }
  LearnerReport Report() const override { return {}; }
  void Serialize(Archive& archive) override { archive(rows_); }

 private:
  std::shared_ptr<SpyLog> log_;
  FirstAction policy_;
  int64_t rows_ = 0;
};

}  // namespace

Batch Numbers(const Space& space, const std::vector<int64_t>& numbers) {
  Batch batch(space, static_cast<int>(numbers.size()));
  std::ranges::copy(numbers, batch.leaf<int64_t>().begin());
  return batch;
}

std::vector<std::string> SpyLog::Take() {
  const std::lock_guard lock(mutex);
  return std::exchange(lines, {});
}

ServerTest::ServerTest()
    : state_dir_(std::filesystem::temp_directory_path() /
                 absl::StrCat("rlserve-test-", Entropy())) {
  Restart();
}

ServerTest::~ServerTest() {
  Stop();
  std::filesystem::remove_all(state_dir_);
}

std::unique_ptr<Server> ServerTest::StartServer() {
  AlgorithmRegistry algorithms = BuiltinAlgorithms();
  algorithms.Add(Algorithm::Of(
      "spy", "",
      [sound = Must(algorithms.Find("q-learning"))->defaults](const Spaces& spaces) {
        v1::TdSettings settings;
        settings.CopyFrom(*sound(spaces));
        settings.set_discount(0);
        return settings;
      },
      [log = spy_](const v1::TdSettings&, const LearnerContext&)
          -> absl::StatusOr<std::unique_ptr<Learner>> { return std::make_unique<Spy>(log); }));
  return Must(Server::Start({.listen = "127.0.0.1:0",
                             .http = "127.0.0.1:0",
                             .state_dir = state_dir_,
                             .limits = limits_,
                             .quiet = true},
                            BuiltinEnvs(), std::move(algorithms)));
}

void ServerTest::Stop() {
  client_.reset();
  if (server_ != nullptr) {
    EXPECT_OK(server_->Shutdown());
  }
  server_.reset();
}

void ServerTest::Restart() {
  Stop();
  server_ = StartServer();
  client_ = Must(Client::Connect(server_->address()));
}

RemoteAgent ServerTest::CreateFor(const std::string& name, const std::string& algorithm,
                                  const std::string& env, const std::string& settings) {
  auto request = FromJson<v1::CreateAgentRequest>(
      absl::StrCat(R"({"env":)", env, R"(,"settings":)", settings, "}"));
  request.set_name(name);
  request.set_algorithm(algorithm);
  return Must(RemoteAgent::Create(client(), request));
}

v1::Run ServerTest::Train(const std::string& agent, const std::string& fields) {
  auto request = FromJson<v1::StartRunRequest>(fields);
  request.set_agent(agent);
  Must(client().Call(request));
  return Await(agent);
}

v1::Run ServerTest::Await(const std::string& agent) {
  v1::Run run;
  EXPECT_OK(client().ForEach(About<v1::WatchRunRequest>(agent),
                             [&](const auto& reply) { run = reply.run(); }));
  return run;
}

absl::StatusOr<v1::AgentInfo> ServerTest::Info(const std::string& agent) {
  ASSIGN_OR_RETURN(const v1::GetAgentResponse reply,
                   client().Call(About<v1::GetAgentRequest>(agent)));
  return reply.agent();
}

}  // namespace rlserve
