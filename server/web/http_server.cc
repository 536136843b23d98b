#include "server/web/http_server.h"

#include <httplib.h>

#include "core/status.h"
#include "server/web/http_access.h"

namespace rlserve {

absl::StatusOr<std::unique_ptr<HttpServer>> HttpServer::Start(
    Address address, const Gate& gate, std::vector<std::string> hosts,
    std::function<std::string()> metrics) {
  using httplib::Request;
  using httplib::Response;
  std::unique_ptr<httplib::Server> server = GuardedHttpServer(gate, std::move(hosts));
  server->Get("/metrics", [metrics = std::move(metrics)](const Request&, Response& response) {
    response.set_content(metrics(), "text/plain; version=0.0.4; charset=utf-8");
  });
  server->Get("/healthz", [](const Request&, Response& response) {
    response.set_content("ok\n", "text/plain");
  });
  server->Get("/", [](const Request&, Response& response) { response.set_redirect("/metrics"); });

  server->new_task_queue = [] { return new httplib::ThreadPool(4); };
  // The library's default, SO_REUSEPORT, would let a second server share the port.
  server->set_socket_options([](socket_t socket) {
    const int yes = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  });
  // Stopping waits for every connection, so none may linger.
  server->set_keep_alive_max_count(1);
  server->set_keep_alive_timeout(1);
  server->set_read_timeout(1);
  server->set_write_timeout(1);
  server->set_payload_max_length(0);

  const std::string wanted = address.ToString();
  if (address.port == 0) {
    address.port = server->bind_to_any_port(address.host);
  } else if (!server->bind_to_port(address.host, address.port)) {
    address.port = -1;
  }
  if (address.port < 0) return NotNow("cannot listen on ", wanted, "; choose another with --http");
  return std::unique_ptr<HttpServer>(new HttpServer(std::move(server), std::move(address)));
}

HttpServer::HttpServer(std::unique_ptr<httplib::Server> server, Address address)
    : server_(std::move(server)),
      address_(std::move(address)),
      listener_([this] { server_->listen_after_bind(); }) {
  // Until it runs, stop() does nothing.
  while (!server_->is_running()) std::this_thread::yield();
}

HttpServer::~HttpServer() { server_->stop(); }

}  // namespace rlserve
