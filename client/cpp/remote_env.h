// Hosted environments, stepped over a stream.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "client/cpp/client.h"
#include "core/batch.h"
#include "rlserve/v1/env_service.pb.h"

namespace rlserve {

// `size()` copies of one environment, which the server frees when this is destroyed. For one thread
// at a time. A refused call changes nothing, here or on the server.
class RemoteEnv {
 public:
  // What some environments show, a row for each.
  struct View {
    Batch observations;
    Masks masks;                // Empty unless the environment is masked.
    std::vector<double> infos;  // [rows, spec().info_keys_size()]
  };

  // With default options and next-step autoreset.
  static absl::StatusOr<RemoteEnv> Create(const Client& client, const std::string& id,
                                          int size = 1);
  static absl::StatusOr<RemoteEnv> Create(const Client& client, v1::CreateEnvRequest request);

  const v1::EnvSpec& spec() const { return created_.spec(); }
  const Spaces& spaces() const { return spaces_; }
  int size() const { return created_.num_envs(); }
  // Names these environments in unary calls.
  const std::string& handle() const { return created_.handle(); }

  // Environment i is seeded with `seed + i`.
  absl::Status Reset(std::optional<uint64_t> seed = std::nullopt);
  absl::Status Reset(const v1::ResetRequest& request);
  // `actions` has a row for each environment.
  absl::Status Step(const Batch& actions);
  // Step in two halves. Between them the server works while the caller does something else, such as
  // choosing actions for a second RemoteEnv. The results change, or a refusal comes, in FinishStep;
  // until then, any other call to the server is FAILED_PRECONDITION.
  absl::Status BeginStep(const Batch& actions);
  absl::Status FinishStep();

  absl::StatusOr<std::string> Snapshot() const;
  absl::Status Restore(const std::string& snapshot);
  // How the environment in `row` looks now.
  absl::StatusOr<v1::Picture> Render(int row = 0) const;

  // The results of the last call. The next one overwrites them in place.
  const View& view() const { return view_; }
  const Batch& observations() const { return view_.observations; }
  const Masks& masks() const { return view_.masks; }
  const std::vector<double>& rewards() const { return rewards_; }
  const Flags& terminated() const { return terminated_; }
  const Flags& truncated() const { return truncated_; }
  // With same-step autoreset: a row for each environment whose episode the last step ended.
  const View& final_view() const { return final_view_; }

 private:
  explicit RemoteEnv(const Client& client)
      : client_(client), stream_(client.OpenStream<v1::StreamEnvRequest>()) {}

  absl::Status CheckIdle() const;
  absl::Status Exchange();
  // What went wrong, if anything, with a request whose transport ended in `status`.
  absl::Status Explain(const absl::Status& status) const;
  absl::Status ReadStep();
  absl::Status Read(const v1::Observations& message, View& view) const;
  // Shows `message` with no step behind it.
  absl::Status Show(const v1::Observations& message);

  Client client_;
  ClientStream<v1::StreamEnvRequest> stream_;
  bool stepping_ = false;
  v1::StreamEnvRequest request_;
  v1::StreamEnvResponse response_;
  v1::CreateEnvResponse created_;
  Spaces spaces_;
  View view_;
  View final_view_;
  std::vector<double> rewards_;
  Flags terminated_;
  Flags truncated_;
};

}  // namespace rlserve
