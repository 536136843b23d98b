#include "server/web/http_server.h"

#include <httplib.h>

#include <functional>
#include <optional>
#include <utility>

#include "absl/strings/match.h"
#include "core/status.h"
#include "server/fair_pool.h"
#include "server/web/http_access.h"
#include "server/web/page.h"

namespace rlserve {
namespace {

using httplib::Request;
using httplib::Response;

// Some are beyond the reach of the page's data, and so are left for /metrics and /healthz.
constexpr int kThreads = Page::kReadingPlaces + Page::kComputingPlaces + 6;

// The library's own pool starts all its threads at once, though most runs never serve a page.
class OnDemand final : public httplib::TaskQueue {
 public:
  // It is void in older versions.
  using Accepted = decltype(std::declval<TaskQueue&>().enqueue({}));

  Accepted enqueue(std::function<void()> task) override {
    pool_->Run("", std::move(task));
    return static_cast<Accepted>(true);
  }
  void shutdown() override { pool_.reset(); }

 private:
  std::optional<FairPool> pool_{kThreads};
};

// Only the page's own files may run or be fetched, and no text can be assigned as markup.
constexpr char kContentPolicy[] =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'";

int HttpStatusOf(absl::StatusCode code) {
  switch (code) {
    using enum absl::StatusCode;
    case kInvalidArgument: return 400;
    case kNotFound: return 404;
    case kFailedPrecondition: return 409;
    case kResourceExhausted: return 429;
    case kUnavailable: return 503;
    default: return 500;
  }
}

// `path` is from the page's own root.
void AnswerPage(Page& page, const std::string& path, const Request& request, Response& response) {
  const auto refuse = [&](int status, absl::string_view reason) {
    response.status = status;
    response.set_content(absl::StrCat(reason, "\n"), "text/plain; charset=utf-8");
  };
  // The library would answer each of any number of ranges, unchecked.
  if (!request.ranges.empty()) {
    response.status = 416;
    return;
  }
  // Another site may link to the page, but not have a browser set the server to work.
  if (absl::EndsWith(request.get_header_value("Sec-Fetch-Site"), "-site") && path != "/") {
    return refuse(403, "only the page itself may ask for this");
  }
  const Parameters parameters{{request.params.begin(), request.params.end()}};
  absl::StatusOr<Page::Reply> answer = page.Get(path, parameters);
  if (!answer.ok()) return refuse(HttpStatusOf(answer.status().code()), answer.status().message());
  // Unlike a plain body, this is not compressed, for which the library takes Brotli at its slowest.
  const auto reply = std::make_shared<const Page::Reply>(*std::move(answer));
  response.set_content_provider(reply->body.size(), reply->type,
                                [reply](size_t offset, size_t length, httplib::DataSink& sink) {
                                  return sink.write(reply->body.data() + offset, length);
                                });
}

}  // namespace

absl::StatusOr<std::unique_ptr<HttpServer>> HttpServer::Start(
    Address address, const Gate& gate, std::vector<std::string> hosts, Page& page,
    std::string page_path, std::function<std::string()> metrics) {
  std::unique_ptr<httplib::Server> server = GuardedHttpServer(gate, std::move(hosts));
  server->Get(page_path + "metrics",
              [metrics = std::move(metrics)](const Request&, Response& response) {
                response.set_content(metrics(), "text/plain; version=0.0.4; charset=utf-8");
              });
  server->Get("/healthz", [](const Request&, Response& response) {
    response.set_content("ok\n", "text/plain");
  });
  server->Get(page_path + "([a-z_./]{0,40})", [&page](const Request& request, Response& response) {
    AnswerPage(page, "/" + request.matches[1].str(), request, response);
  });
  server->set_default_headers({{"Content-Security-Policy", kContentPolicy},
                               {"X-Content-Type-Options", "nosniff"},
                               {"X-Frame-Options", "DENY"},
                               {"Referrer-Policy", "no-referrer"},
                               {"Cache-Control", "no-store"}});

  server->new_task_queue = [] { return new OnDemand; };
  // The library's default, SO_REUSEPORT, would let a second server share the port.
  const auto listener = std::make_shared<socket_t>();
  server->set_socket_options([listener](socket_t socket) {
    *listener = socket;
    const int yes = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  });
  server->set_tcp_nodelay(true);
  // Stopping waits for every connection, so none may linger.
  server->set_keep_alive_max_count(1);
  server->set_keep_alive_timeout(1);
  server->set_read_timeout(1);
  server->set_write_timeout(1);
  server->set_payload_max_length(1);  // To newer versions, 0 means no limit.

  const std::string wanted = address.ToString();
  if (address.port == 0) {
    address.port = server->bind_to_any_port(address.host);
  } else if (!server->bind_to_port(address.host, address.port)) {
    address.port = -1;
  }
  if (address.port < 0) return NotNow("cannot listen on ", wanted, "; choose another with --http");
  // The library's backlog of 5 is less than one browser opens at once.
  listen(*listener, SOMAXCONN);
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
