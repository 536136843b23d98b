// Joins the command line to the server. A program with environments or algorithms of its own adds
// them to the registries and is otherwise the same as main.cc.
#pragma once

#include <memory>
#include <utility>

#include "agents/registry.h"
#include "client/cli/session.h"
#include "envs/registry.h"
#include "server/server.h"

namespace rlserve::cli {

inline Launcher Embed(EnvRegistry envs, AlgorithmRegistry algorithms) {
  auto start = [envs, algorithms = std::move(algorithms)](
                   const EmbeddedServer::Options& asked) -> absl::StatusOr<EmbeddedServer> {
    ServerOptions options{.access = asked.access,
                          .insecure = asked.insecure,
                          .state_dir = asked.state_dir,
                          .threads = asked.threads,
                          .limits = asked.limits,
                          .quiet = asked.quiet};
    if (!asked.listen.empty()) options.listen = asked.listen;
    if (!asked.http.empty()) options.http = asked.http;
    if (asked.save_seconds) options.save_seconds = *asked.save_seconds;
    if (asked.journal_mib) options.journal_mib = *asked.journal_mib;
    options.resume_runs = asked.resume_runs;
    ASSIGN_OR_RETURN(const std::shared_ptr<Server> server,
                     Server::Start(options, envs, algorithms));
    return EmbeddedServer{.address = server->address(),
                          .http_address = server->http_address(),
                          .reload_access = [server] { server->ReloadAccess(); },
                          .shut_down = [server] { return server->Shutdown(); }};
  };
  return {std::move(start), std::move(envs)};
}

}  // namespace rlserve::cli
