// The session of one StreamEnv call.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "server/services/envs/env_handles.h"

namespace rlserve {

// It owns the handles created on it.
class EnvSession {
 public:
  EnvSession(EnvHandles& handles, std::string client)
      : handles_(handles), client_(std::move(client)) {}
  ~EnvSession();

  bool Prepare(const v1::StreamEnvRequest& request);
  absl::Status Handle(const v1::StreamEnvRequest& request, v1::StreamEnvResponse& response);

 private:
  // Sets `current_`, without locking it.
  absl::Status Choose(const v1::StreamEnvRequest& request);

  EnvHandles& handles_;
  const std::string client_;
  std::vector<std::string> owned_;
  std::string current_name_;
  // Held only while a request is being answered.
  std::shared_ptr<EnvHandle> current_;
  std::unique_lock<std::mutex> lock_;
};

}  // namespace rlserve
