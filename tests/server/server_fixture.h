// A real server in the test's process, with a state directory of its own.
#pragma once

#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "client/cpp/remote_agent.h"
#include "google/protobuf/util/json_util.h"
#include "rlserve/v1/training_service.pb.h"
#include "server/server.h"
#include "tests/status_matchers.h"

namespace rlserve {

template <class Message>
Message FromJson(const std::string& json) {
  Message message;
  EXPECT_TRUE(google::protobuf::util::JsonStringToMessage(json, &message).ok()) << json;
  return message;
}

// A batch of a Discrete space.
Batch Numbers(const Space& space, const std::vector<int64_t>& numbers);

// What the algorithm "spy" is given, a line per event, such as "0>1 pays 2 truncated". It always
// takes the first action, and diverges on a reward of 666.
struct SpyLog {
  std::vector<std::string> Take();

  // The spy waits for it, so a test that holds it has a learner that is busy.
  std::mutex mutex;
  std::vector<std::string> lines;
  std::vector<int32_t> lanes;
  // Set it before a spy is made, for one that workers act for.
  std::optional<WorkerTraits> workers;
};

class ServerTest : public ::testing::Test {
 protected:
  ServerTest();
  ~ServerTest() override;

  std::unique_ptr<Server> StartServer();
  void Stop();
  void Restart();

  const Client& client() const { return *client_; }
  std::filesystem::path FolderOf(const std::string& agent) const {
    return state_dir_ / "agents" / agent;
  }

  // `env` and `settings` are JSON.
  RemoteAgent CreateFor(const std::string& name, const std::string& algorithm,
                        const std::string& env, const std::string& settings = "{}");
  // Starts a run with these JSON fields, and waits for its end.
  v1::Run Train(const std::string& agent, const std::string& fields);
  v1::Run Await(const std::string& agent);
  absl::StatusOr<v1::AgentInfo> Info(const std::string& agent);

  const std::shared_ptr<SpyLog> spy_ = std::make_shared<SpyLog>();
  const std::filesystem::path state_dir_;
  // For the servers that are started from now on.
  Limits limits_;
  std::unique_ptr<Server> server_;
  std::optional<Client> client_;
};

}  // namespace rlserve
