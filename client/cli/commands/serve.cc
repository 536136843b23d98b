#include <iostream>

#include "client/cli/command.h"
#include "client/cli/json.h"
#include "client/cli/session.h"
#include "client/cli/signals.h"

namespace rlserve::cli {
namespace {

class Serve : public Command {
 public:
  Usage Describe() override {
    return {
        .name = "serve",
        .summary = "Run a server until it gets SIGINT or SIGTERM",
        .parameters =
            {
                {"--listen HOST:PORT", "Where to serve gRPC (default: 127.0.0.1:50051)",
                 Text(options_.listen)},
                {"--http HOST:PORT", "Where to serve /metrics (default: 127.0.0.1:9464)",
                 Text(options_.http)},
                {"--insecure",
                 "Allow addresses other than loopback, although anyone who can reach them can "
                 "read, change and delete agents",
                 Switch(options_.insecure)},
                {"--save-interval SECONDS", "How often to save agents that changed (default: 60)",
                 Positive(options_.save_seconds)},
                {"--exit-with-stdin", "Also shut down when standard input closes",
                 Switch(exit_with_stdin_)},
            },
        .notes = R"(Port 0 picks a free port. With --json, the line {"grpc": "HOST:PORT", "http": )"
                 R"("HOST:PORT"} is printed when the server is ready. It saves every agent before )"
                 "it exits.",
        .examples = {"serve", "serve --listen 127.0.0.1:0 --http 127.0.0.1:0 --json"},
    };
  }

  absl::Status Run(Session& session) override {
    if (session.remote()) return Invalid("serve starts a server; give its address with --listen");
    Signals signals;
    ASSIGN_OR_RETURN(const EmbeddedServer server, session.Launch(options_));
    std::cerr << absl::StrCat("Serving gRPC on ", server.address, " and metrics on http://",
                              server.http_address, "/metrics\n");
    session.Print(Json::Object({{"grpc", server.address}, {"http", server.http_address}}), "");
    signals.Wait(exit_with_stdin_);
    const std::jthread second_thoughts = signals.OnSignal([](int) {
      std::cerr << "Still saving. Another signal ends the server without waiting.\n";
    });
    return session.Close();
  }

 private:
  EmbeddedServer::Options options_;
  bool exit_with_stdin_ = false;
};

}  // namespace

void AddServe(Commands& commands) { commands.push_back(std::make_unique<Serve>()); }

}  // namespace rlserve::cli
