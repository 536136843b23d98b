// The whole server, as one object that a program can start and stop.
#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "agents/registry.h"
#include "core/server_options.h"
#include "envs/registry.h"

namespace rlserve {

class Server {
 public:
  // Returns once both ports are listening.
  static absl::StatusOr<std::unique_ptr<Server>> Start(ServerOptions options, EnvRegistry envs,
                                                       AlgorithmRegistry algorithms);
  ~Server();

  // HOST:PORT, with the port that was taken.
  const std::string& address() const;
  const std::string& http_address() const;

  // Reads the tokens and certificates again now, and ends the streams of tokens that are gone.
  // Changes are otherwise noticed within two seconds.
  void ReloadAccess();

  // Stops the runs, ends all calls and saves the agents. An error is a failed save. The destructor
  // calls it, and a second call does nothing.
  absl::Status Shutdown();

 private:
  struct Parts;

  explicit Server(std::unique_ptr<Parts> parts);

  std::unique_ptr<Parts> parts_;
};

}  // namespace rlserve
