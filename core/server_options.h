// How a server is to run. The command line fills this in, and does not link the server.
#pragma once

#include <filesystem>
#include <string>

#include "core/access_options.h"
#include "core/limits.h"

namespace rlserve {

struct ServerOptions {
  static constexpr int kMaxThreads = 1024;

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

}  // namespace rlserve
