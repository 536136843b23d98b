#include "client/cli/session.h"

#include <cstdlib>
#include <iostream>

namespace rlserve::cli {
namespace {

constexpr int kMaxThreads = 1024;

absl::StatusOr<std::string> DefaultStateDir() {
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

}  // namespace

std::vector<Parameter> Session::Parameters() {
  const auto read_limit = [this](const std::string& text) -> absl::Status {
    limit_flags_.push_back(text);
    ASSIGN_OR_RETURN(limits_, Limits::Parse(limit_flags_));
    return absl::OkStatus();
  };
  return {
      {"--server HOST:PORT", "Use this server instead of an embedded one", Text(server_address_)},
      {"--state-dir DIR",
       "Where agents are kept (default: $XDG_STATE_HOME/rlserve, or ~/.local/state/rlserve)",
       Text(state_dir_)},
      {"--threads N", "The threads for numeric work (default: one for each core)",
       Whole(threads_, 0, kMaxThreads)},
      {"--limit NAME=VALUE", "Change a limit, as in memory=8GiB; `rlserve list limits` shows them",
       read_limit, Parameter::kRepeated},
      {"--json", "Print the result as JSON", Switch(json_)},
  };
}

std::vector<std::string> Session::LocationFlags() const {
  if (remote()) return {"--server", server_address_};
  if (!state_dir_.empty()) return {"--state-dir", state_dir_};
  return {};
}

absl::StatusOr<Client> Session::Connect() {
  if (client_) return *client_;
  std::string address = server_address_;
  if (!remote()) {
    ASSIGN_OR_RETURN(const EmbeddedServer server,
                     Launch({.listen = "127.0.0.1:0", .http = "127.0.0.1:0", .quiet = true}));
    address = server.address;
  } else if (!state_dir_.empty() || threads_ || !limit_flags_.empty()) {
    std::cerr
        << "rlserve: with --server, the server's own --state-dir, --threads and --limit apply\n";
  }
  ASSIGN_OR_RETURN(client_, Client::Connect(address));
  // An embedded server cannot go away, however long it takes to load or save an agent.
  client_ = client_->WithTimeout(remote() ? absl::Minutes(5) : absl::InfiniteDuration());
  return *client_;
}

absl::StatusOr<Client> Session::Dial(absl::Duration timeout) const {
  return Client::Connect(server_address_, timeout);
}

void Session::Print(const Json& json, const std::string& text) const {
  std::cout << (json_ ? json.text() + "\n" : text) << std::flush;
}

absl::StatusOr<EmbeddedServer> Session::Launch(EmbeddedServer::Options options) {
  options.state_dir = state_dir_;
  if (state_dir_.empty()) {
    ASSIGN_OR_RETURN(options.state_dir, DefaultStateDir());
  }
  options.threads = threads();
  options.limits = limits_;
  ASSIGN_OR_RETURN(embedded_, launch_.start(options));
  return *embedded_;
}

absl::Status Session::Close() {
  // A server that is shutting down waits for its clients to say goodbye.
  client_.reset();
  if (!embedded_) return absl::OkStatus();
  return std::exchange(embedded_, std::nullopt)->shut_down();
}

}  // namespace rlserve::cli
