// Hosted agents: asking one for actions, and teaching it.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "client/cpp/client.h"
#include "client/cpp/remote_interaction.h"
#include "core/batch.h"
#include "core/policy.h"
#include "rlserve/v1/agent_service.pb.h"
#include "rlserve/v1/self_play_service.pb.h"

namespace rlserve {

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
  // Takes all or none, and retries like Update. It waits while the agent imitates them, and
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
