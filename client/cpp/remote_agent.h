// Hosted agents: asking one for actions, and teaching it.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "client/cpp/client.h"
#include "core/batch.h"
#include "core/policy.h"
#include "rlserve/v1/agent_service.pb.h"
#include "rlserve/v1/self_play_service.pb.h"

namespace rlserve {

// An `Interact` stream, for a simulator that owns its loop. For one thread at a time. A refused
// request changes nothing, and the stream stays open.
//
// It carries on when the server comes back after a loss, unless it has a reward delay. The episodes
// under way count as truncated, and each lane's next row starts a new one: the agent does not learn
// from that row's step.
class RemoteInteraction {
 public:
  // What happened, a row per observation. InteractRequest says what each field means, and what an
  // empty one stands for.
  struct Rows {
    Batch observations;
    Masks masks;
    std::vector<double> rewards;
    Flags terminated;
    Flags truncated;
    Flags starts;
    std::vector<int32_t> lanes;
  };

  // Begins an episode in lanes 0, 1, 2 and so on.
  absl::Status Start(const Batch& observations, const Masks& masks = {});
  absl::Status Send(const Rows& rows);
  // Adds to the reward for a lane's last action. It goes with the next request.
  void AddReward(int lane, double reward);
  // The same for one of `decision_ids()`, as many steps late as the stream's reward delay allows.
  void AddLateReward(uint64_t decision_id, double reward);
  // Returns when the agent has taken everything. Episodes under way count as truncated.
  absl::Status Close();

  // The last answer: the lanes that must now act, and a row for each.
  const std::vector<int32_t>& lanes() const { return lanes_; }
  const Batch& actions() const { return actions_; }
  // Empty without a reward delay.
  std::span<const uint64_t> decision_ids() const { return decision_ids_; }
  int64_t policy_version() const { return policy_version_; }
  // How often it has carried on after a loss.
  int reconnections() const { return reconnections_; }

 private:
  friend class RemoteAgent;

  RemoteInteraction(const Client& client, const Space& action_space)
      : client_(client), actions_(action_space) {}

  absl::Status Open();
  absl::Status Exchange();
  absl::Status Deliver(const Rows& rows);
  absl::Status ReadResponse();

  Client client_;
  v1::InteractRequest opening_;
  std::optional<ClientStream<v1::InteractRequest>> stream_;
  // The lanes that have had no row since the stream was opened anew.
  absl::flat_hash_set<int32_t> cut_;
  int reconnections_ = 0;
  v1::InteractRequest request_;
  v1::InteractResponse response_;
  std::vector<int32_t> lanes_;
  std::vector<uint64_t> decision_ids_;
  Batch actions_;
  int64_t policy_version_ = 0;
};

// A handle to an agent, which lives on when the handle is gone. The const methods are thread-safe.
class RemoteAgent {
 public:
  struct ActOptions {
    Masks masks;
    bool greedy = false;
    // For an agent with memory: the last step's `Choices::memory`, with a row of zeros where an
    // episode starts. Empty if every row starts one.
    std::vector<float> memory = {};
  };

  struct Choices {
    Batch actions;
    std::vector<double> probabilities;
    std::vector<uint64_t> decision_ids;
    int64_t policy_version = 0;
    std::vector<float> memory = {};  // [rows, AgentTraits.memory_size]
  };

  // A row per transition. UpdateRequest says what each field means; those from `terminated` on may
  // be left empty.
  struct Experience {
    v1::UpdateRequest ToProto() const;

    Batch observations;
    Batch actions;
    std::vector<double> rewards;
    Batch next_observations;
    Flags terminated;
    Flags truncated;
    Masks masks;
    Masks next_masks;
    Batch next_actions;
    std::vector<double> behavior_probabilities;
    std::vector<uint64_t> decision_ids;
    std::vector<int64_t> lanes;
    std::optional<int> reward_delay;
    // Decision ids, and what they earned. With these or a delay, there need be no rows.
    std::vector<std::pair<uint64_t, double>> late_rewards;
  };

  // `settings` is a JSON object, such as R"({"discount": 0.9})".
  static absl::StatusOr<RemoteAgent> Create(const Client& client, const std::string& name,
                                            const std::string& algorithm, const Spaces& spaces,
                                            const std::string& settings = "{}");
  static absl::StatusOr<RemoteAgent> Create(const Client& client,
                                            const v1::CreateAgentRequest& request);
  static absl::StatusOr<RemoteAgent> Open(const Client& client, const std::string& name);

  // A copy would repeat this handle's sequence numbers. Open another instead.
  RemoteAgent(RemoteAgent&&) = default;
  RemoteAgent& operator=(RemoteAgent&&) = default;

  const std::string& name() const { return name_; }
  const Spaces& spaces() const { return spaces_; }

  absl::StatusOr<v1::AgentInfo> Info() const;
  absl::StatusOr<Choices> Act(const Batch& observations) const { return Act(observations, {}); }
  absl::StatusOr<Choices> Act(const Batch& observations, const ActOptions& options) const;
  absl::StatusOr<Estimates> Values(const Batch& observations) const {
    return Values(observations, {});
  }
  absl::StatusOr<Estimates> Values(const Batch& observations, const ActOptions& options) const;
  // The same, with `atoms` and `atom_probabilities` if the agent learns distributions.
  absl::StatusOr<Estimates> Distributions(const Batch& observations) const;
  // For a tabular agent. Overwrites the parts of `values` that are not empty.
  absl::Status SetValues(const Batch& observations, const Estimates& values) const;
  // The rows count once, however often they must be sent. Lanes belong to this handle.
  absl::StatusOr<v1::UpdateResponse> Update(const Experience& experience);
  absl::StatusOr<RemoteInteraction> Interact(int lane_count = 1, bool real_time = false,
                                             int reward_delay = 0) const;

  // These three are for an agent that learns by self-play. `moves` are from the start of the game.
  absl::StatusOr<v1::SearchResponse> Search(const std::vector<int>& moves,
                                            int simulations = 800) const;
  // Takes all or none, and retries like Update. It waits for as long as imitating them takes, and
  // returns how many games the agent now has.
  absl::StatusOr<int64_t> UploadGames(std::span<const v1::GameRecord> games);
  absl::StatusOr<v1::GetRatingsResponse> Ratings() const;

  // The greedy policy, as the bytes of an ONNX file.
  absl::StatusOr<std::string> ExportOnnx() const;
  absl::Status Save() const;
  absl::Status Delete() const;

 private:
  explicit RemoteAgent(const Client& client) : client_(client) {}
  static absl::StatusOr<RemoteAgent> For(const Client& client, const v1::AgentInfo& info);

  template <class Request>
  Request Asking(const Batch& observations, const ActOptions& options) const;

  Client client_;
  std::string name_;
  Spaces spaces_;
  std::string writer_id_;
  uint64_t sequence_ = 0;
};

}  // namespace rlserve
