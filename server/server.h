// The whole server, as one object that a program can start and stop.
#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "agents/registry.h"
#include "core/access_options.h"
#include "core/limits.h"
#include "envs/registry.h"

namespace rlserve {

struct ServerOptions {
  // HOST:PORT for gRPC and for HTTP. Port 0 takes a free one.
  std::string listen = "127.0.0.1:50051";
  std::string http = "127.0.0.1:9464";
  AccessOptions access;
  // Allows addresses other than loopback without both TLS and authentication.
  bool insecure = false;
  // Created when the first agent is. Several servers may share one.
  std::filesystem::path state_dir;
  // For numeric work; 0 means all cores.
  int threads = 0;
  // How often the agents that have changed are saved.
  double save_seconds = 60;
  // An agent is also saved when its journal has grown by this many MiB.
  double journal_mib = 256;
  // Whether to go on with the runs that were under way when an earlier server stopped.
  bool resume_runs = false;
  Limits limits = {};
  // Logs only warnings and errors.
  bool quiet = false;
};

class Server {
 public:
  // Returns once both ports are listening.
  static absl::StatusOr<std::unique_ptr<Server>> Start(ServerOptions options, EnvRegistry envs,
                                                       AlgorithmRegistry algorithms);
  ~Server();

  // HOST:PORT, with the port that was taken.
  const std::string& address() const;
  const std::string& http_address() const;

  // Reads the tokens and certificates again now. Changes are otherwise noticed within two seconds.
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
