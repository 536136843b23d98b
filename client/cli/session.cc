#include "client/cli/session.h"

#include <cstdlib>
#include <iostream>

#include "client/cli/completion.h"

namespace rlserve::cli {

absl::StatusOr<std::string> Session::StateDir() const {
  if (!state_dir_.empty()) return state_dir_;
  // The XDG specification says to ignore a relative path.
  if (const char* xdg = std::getenv("XDG_STATE_HOME"); xdg != nullptr && xdg[0] == '/') {
    return absl::StrCat(xdg, "/rlserve");
  }
  if (const char* home = std::getenv("HOME"); home != nullptr && home[0] != '\0') {
    return absl::StrCat(home, "/.local/state/rlserve");
  }
  return NotNow(
      "neither XDG_STATE_HOME nor HOME is set; say where to keep agents with --state-dir");
}

void Session::ReadServerVariable() {
  const char* address = std::getenv("RLSERVE_SERVER");
  if (address != nullptr && !remote() && state_dir_.empty()) server_address_ = address;
}

std::vector<Parameter> Session::Parameters() {
  const auto read_limit = [this](const std::string& text) -> absl::Status {
    limit_flags_.push_back(text);
    ASSIGN_OR_RETURN(limits_, Limits::Parse(limit_flags_));
    return absl::OkStatus();
  };
  return {
      {"--server HOST:PORT", "Use this server instead of an embedded one ($RLSERVE_SERVER)",
       Text(server_address_)},
      {"--state-dir DIR",
       "Where agents are kept (default: $XDG_STATE_HOME/rlserve, or ~/.local/state/rlserve)",
       Text(state_dir_)},
      {"--threads N", "The threads for numeric work (default: one for each core)",
       Whole(threads_, 0, ServerOptions::kMaxThreads)},
      {"--limit NAME=VALUE", "Change a limit, as in memory=8GiB; `rlserve list limits` shows them",
       read_limit, Parameter::kRepeated, OfferLimits},
      {"--json", "Print the result as JSON", Switch(json_)},
  };
}

absl::Status Session::Check() const {
  // `serve --token-file FILE` must not start an open server.
  for (const std::string& word : server_flags_.words()) {
    if (!remote() && word != "--insecure") return Invalid(word, " is for a client of --server");
  }
  return absl::OkStatus();
}

std::vector<std::string> Session::LocationFlags() const {
  if (remote()) {
    std::vector<std::string> words = server_flags_.words();
    words.insert(words.begin(), {"--server", server_address_});
    return words;
  }
  if (!state_dir_.empty()) return {"--state-dir", state_dir_};
  return {};
}

std::vector<std::string> Session::StoredAgents() const {
  const absl::StatusOr<std::string> state_dir = StateDir();
  if (remote() || !state_dir.ok()) return {};
  return launch_.stored_agents(*state_dir);
}

absl::StatusOr<Client> Session::Connect() {
  if (client_) return *client_;
  if (remote()) {
    if (!state_dir_.empty() || threads_ || !limit_flags_.empty()) {
      std::cerr
          << "rlserve: with --server, the server's own --state-dir, --threads and --limit apply\n";
    }
    ASSIGN_OR_RETURN(client_, Client::Connect(server_address_, server_flags_.Options()));
    return *client_;
  }
  // The only large request that it will get is this command's own MDP file.
  if (limits_.request_bytes == Limits().request_bytes) {
    limits_.request_bytes = Limits::Highest().request_bytes;
  }
  const std::string token = PrivateToken::Draw();
  ASSIGN_OR_RETURN(const EmbeddedServer server, Launch({.listen = "127.0.0.1:0",
                                                        .http = "127.0.0.1:0",
                                                        .access = {.private_token = token},
                                                        .quiet = true}));
  // An embedded server cannot go away, however long it takes to load or save an agent.
  ASSIGN_OR_RETURN(
      client_,
      Client::Connect(server.address, {.credentials = {.token = token, .ignore_environment = true},
                                       .call_timeout = absl::Hours(24)}));
  return *client_;
}

absl::StatusOr<Client> Session::Dial(absl::Duration timeout) const {
  ConnectOptions options = server_flags_.Options();
  options.timeout = timeout;
  options.reconnect = absl::ZeroDuration();
  return Client::Connect(server_address_, options);
}

void Session::Print(const Json& json, const std::string& text) const {
  std::cout << (json_ ? json.text() + "\n" : text) << std::flush;
}

absl::StatusOr<EmbeddedServer> Session::Launch(ServerOptions options) {
  ASSIGN_OR_RETURN(options.state_dir, StateDir());
  options.threads = threads();
  options.limits = limits_;
  ASSIGN_OR_RETURN(embedded_, launch_.start(options));
  if (const std::string& token = options.access.private_token; !token.empty()) {
    private_token_ = PrivateToken::Publish(embedded_->address, token);
  }
  return *embedded_;
}

absl::Status Session::Close() {
  // A server that is shutting down waits for its clients to say goodbye.
  client_.reset();
  private_token_.reset();
  if (!embedded_) return absl::OkStatus();
  return std::exchange(embedded_, std::nullopt)->shut_down();
}

}  // namespace rlserve::cli
