// What every command is given: the flags that they share, and a server.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "agents/registry.h"
#include "client/cli/command.h"
#include "client/cli/json.h"
#include "client/cli/server_flags.h"
#include "client/cpp/client.h"
#include "client/cpp/private_token.h"
#include "core/metric_info.h"
#include "core/server_options.h"
#include "envs/registry.h"

namespace rlserve::cli {

// A server inside this process. Only the program's entry point links the server, so the commands
// know it by this much.
struct EmbeddedServer {
  std::string address;
  std::string http_address;
  std::function<void()> reload_access;
  // Stops the runs and saves the agents.
  std::function<absl::Status()> shut_down;
};

struct Launcher {
  std::function<absl::StatusOr<EmbeddedServer>(const ServerOptions&)> start;
  // Those that such a server has.
  EnvRegistry envs;
  AlgorithmRegistry algorithms;
  std::function<std::vector<MetricInfo>()> metrics;
  // The agents that it would find.
  std::function<std::vector<std::string>(const std::string& state_dir)> stored_agents;
  // What to type for a later command.
  std::string program = "rlserve";
};

class Session {
 public:
  explicit Session(Launcher launch) : launch_(std::move(launch)) {}

  // The flags that every command takes.
  std::vector<Parameter> Parameters();
  // Those about reaching `--server`.
  ServerFlags& server_flags() { return server_flags_; }
  // Takes $RLSERVE_SERVER for `--server`, unless that or `--state-dir` was given.
  void ReadServerVariable();
  // Finds mistakes in both kinds.
  absl::Status Check() const;
  bool json() const { return json_; }
  bool remote() const { return !server_address_.empty(); }
  // 0 stands for all cores.
  int threads() const { return static_cast<int>(threads_.value_or(0)); }
  const EnvRegistry& envs() const { return launch_.envs; }
  const AlgorithmRegistry& algorithms() const { return launch_.algorithms; }
  std::vector<MetricInfo> metrics() const { return launch_.metrics(); }
  const std::string& program() const { return launch_.program; }
  // Those of an embedded server.
  const Limits& limits() const { return limits_; }
  absl::StatusOr<std::string> StateDir() const;
  // The flags with which a later command finds the same agents.
  std::vector<std::string> LocationFlags() const;
  // The names in the state directory, read without a server. None with `--server`.
  std::vector<std::string> StoredAgents() const;

  // A client of `--server`, or else of an embedded server, which the first call starts.
  absl::StatusOr<Client> Connect();
  // A new connection to `--server`, for a caller who waits for a lost server in its own way.
  absl::StatusOr<Client> Dial(absl::Duration timeout) const;
  template <class Request>
  absl::StatusOr<ResponseTo<Request>> Call(const Request& request) {
    ASSIGN_OR_RETURN(const Client client, Connect());
    return client.Call(request);
  }

  // Prints whichever form of the result was asked for. `text` ends with a newline.
  void Print(const Json& json, const std::string& text) const;

  // Starts the embedded server, with the session's state directory, threads and limits. A private
  // token is left where this user's other commands find it.
  absl::StatusOr<EmbeddedServer> Launch(ServerOptions options);
  // Shuts down the embedded server, if there is one.
  absl::Status Close();

  // The program's exit status if the command returns no error.
  int exit_status() const { return exit_status_; }
  void set_exit_status(int status) { exit_status_ = status; }

 private:
  Launcher launch_;
  bool json_ = false;
  std::string server_address_;
  ServerFlags server_flags_;
  std::string state_dir_;
  std::optional<int64_t> threads_;
  std::vector<std::string> limit_flags_;
  Limits limits_;
  std::optional<EmbeddedServer> embedded_;
  std::unique_ptr<PrivateToken> private_token_;
  std::optional<Client> client_;
  int exit_status_ = 0;
};

}  // namespace rlserve::cli
