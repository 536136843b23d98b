#include <csignal>
#include <cstdlib>
#include <iostream>

#include "client/cli/command.h"
#include "client/cli/json.h"
#include "client/cli/session.h"
#include "client/cli/signals.h"
#include "core/page_path.h"

namespace rlserve::cli {
namespace {

class Serve : public Command {
 public:
  Usage Describe() override {
    AccessOptions& access = options_.access;
    return {
        .name = "serve",
        .summary = "Run a server until it gets SIGINT or SIGTERM",
        .parameters =
            {
                {"--listen HOST:PORT", "Where to serve gRPC (default: 127.0.0.1:50051)",
                 Text(options_.listen)},
                {"--http HOST:PORT",
                 "Where to serve the web page and /metrics (default: 127.0.0.1:9464)",
                 Text(options_.http)},
                {"--tls-cert FILE", "The server's certificate chain in PEM, for TLS on both ports",
                 Text(access.certificate_file)},
                {"--tls-key FILE", "Its private key", Text(access.key_file)},
                {"--tokens FILE",
                 "Require a token. Each line is observer, client or admin, and a token",
                 Text(access.tokens_file)},
                {"--client-ca FILE", "Require a certificate from one of these authorities",
                 Text(access.client_ca_file)},
                {"--client-role ROLE",
                 "What a certificate allows without --tokens (default: client)",
                 Text(access.client_role)},
                {"--private", "Admit only this user's commands and Python programs",
                 Switch(private_)},
                {"--http-host NAME", "A further name by which the HTTP port is reached",
                 Texts(access.http_hosts), Parameter::kRepeated},
                {"--save-interval SECONDS", "How often to save agents that changed (default: 60)",
                 Positive(save_seconds_)},
                {"--journal-size MIB",
                 "Also save an agent when its journal has grown by this much (default: 256)",
                 Positive(journal_mib_)},
                {"--no-resume", "Leave unfinished runs as they are, instead of going on with them",
                 Switch(no_resume_)},
                {"--exit-with-stdin", "Also shut down when standard input closes",
                 Switch(exit_with_stdin_)},
            },
        .notes = R"(Port 0 picks a free port. With --json, the line {"grpc": "HOST:PORT", "http": )"
                 R"("HOST:PORT", "page": "URL"} is printed when the server is ready. It saves )"
                 "every agent before it exits. An address other than loopback needs TLS and either "
                 "--tokens or "
                 "--client-ca, or else --insecure. The files are read again when they change.",
        .examples =
            {"serve", "serve --listen 127.0.0.1:0 --http 127.0.0.1:0 --json",
             "serve --listen 0.0.0.0:50051 --tls-cert cert.pem --tls-key key.pem --tokens tokens"},
    };
  }

  absl::Status Run(Session& session) override {
    if (session.remote()) return Invalid("serve starts a server; give its address with --listen");
    AccessOptions& access = options_.access;
    options_.insecure = session.server_flags().insecure();
    if (private_) {
      // A parent process may choose it, and so get in even where /tmp cannot be written.
      const char* chosen = std::getenv("RLSERVE_PRIVATE_TOKEN");
      access.private_token = chosen != nullptr && chosen[0] != '\0' ? chosen : PrivateToken::Draw();
    }
    const bool encrypts = !access.certificate_file.empty();
    options_.save_seconds = save_seconds_.value_or(options_.save_seconds);
    options_.journal_mib = journal_mib_.value_or(options_.journal_mib);
    options_.resume_runs = !no_resume_;
    Signals signals;
    ASSIGN_OR_RETURN(const EmbeddedServer server, session.Launch(options_));
    const std::string page = absl::StrCat(encrypts ? "https://" : "http://", server.http_address,
                                          PagePath(access.private_token));
    std::cerr << absl::StrCat("Serving gRPC on ", server.address,
                              ", and the web page and /metrics on ", page, "\n");
    session.Print(
        Json::Object({{"grpc", server.address}, {"http", server.http_address}, {"page", page}}),
        "");
    const bool has_files = encrypts || !access.tokens_file.empty();
    while (signals.Wait(exit_with_stdin_) == SIGHUP && has_files) server.reload_access();
    const std::jthread second_thoughts = signals.OnSignal([](int) {
      std::cerr << "Still saving. Another signal ends the server without waiting.\n";
    });
    return session.Close();
  }

 private:
  ServerOptions options_;
  std::optional<double> save_seconds_;
  std::optional<double> journal_mib_;
  bool private_ = false;
  bool no_resume_ = false;
  bool exit_with_stdin_ = false;
};

}  // namespace

void AddServe(Commands& commands) { commands.push_back(std::make_unique<Serve>()); }

}  // namespace rlserve::cli
