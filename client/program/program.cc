#include "client/program/program.h"

#include <filesystem>
#include <iostream>
#include <memory>
#include <set>
#include <string>
#include <utility>

#include "client/cli/cli.h"
#include "client/cli/session.h"
#include "envs/finite/mdp_message.h"
#include "server/metrics/catalog.h"
#include "server/server.h"
#include "server/store/store.h"

namespace rlserve {
namespace {

// The command line takes a word with a dot or a slash for a path.
template <class Entry>
absl::Status CheckNames(const Registry<Entry>& registry, std::set<std::string> taken = {}) {
  for (const Entry& entry : registry.entries()) {
    const std::string& name = entry.name;
    if (name.empty() || name.starts_with('-') || name.find_first_of("./ \t\n") != name.npos) {
      return Invalid("cannot add the ", Entry::kKind, " ", Quote(name),
                     ": give it one word without a dot, a slash or a leading dash");
    }
    if (!taken.insert(name).second) {
      return Invalid("cannot add the ", Entry::kKind, " ", Quote(name), ": that name is taken");
    }
  }
  return absl::OkStatus();
}

std::vector<MetricInfo> DescribeMetrics() {
  std::vector<MetricInfo> described;
  for (const Metric& metric : AllMetrics()) described.push_back(metric.info);
  return described;
}

cli::Launcher Embed(EnvRegistry envs, AlgorithmRegistry algorithms) {
  auto start = [envs,
                algorithms](const ServerOptions& options) -> absl::StatusOr<cli::EmbeddedServer> {
    ASSIGN_OR_RETURN(const std::shared_ptr<Server> server,
                     Server::Start(options, envs, algorithms));
    return cli::EmbeddedServer{.address = server->address(),
                               .http_address = server->http_address(),
                               .reload_access = [server] { server->ReloadAccess(); },
                               .shut_down = [server] { return server->Shutdown(); }};
  };
  return {std::move(start), std::move(envs), std::move(algorithms), DescribeMetrics,
          [](const std::string& state_dir) { return Store(state_dir).Names(); }};
}

}  // namespace

int Main(int argc, const char* const* argv, const std::function<void(EnvRegistry&)>& add_envs,
         const std::function<void(AlgorithmRegistry&)>& add_algorithms) {
  EnvRegistry envs = BuiltinEnvs();
  AlgorithmRegistry algorithms = BuiltinAlgorithms();
  if (add_envs) add_envs(envs);
  if (add_algorithms) add_algorithms(algorithms);
  absl::Status status = CheckNames(envs, {std::string(kUploadedMdpId)});
  status.Update(CheckNames(algorithms));
  if (!status.ok()) {
    std::cerr << "rlserve: " << status.message() << "\n";
    return 1;
  }
  cli::Launcher launcher = Embed(std::move(envs), std::move(algorithms));
  // The `rlserve` on the path would not know what was added.
  if (add_envs || add_algorithms) launcher.program = argv[0];
  return cli::Run(argc, argv, std::move(launcher));
}

}  // namespace rlserve
