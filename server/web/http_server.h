// The HTTP port.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/statusor.h"
#include "server/access/gate.h"
#include "server/address.h"

namespace httplib {
class Server;
}

namespace rlserve {

class Page;

// Serves the page, /metrics and /healthz until it is destroyed.
class HttpServer {
 public:
  // `gate` and `hosts` are those of GuardedHttpServer. `page` must outlive the result. It and
  // the metrics are served under `page_path`, which begins and ends with a slash.
  static absl::StatusOr<std::unique_ptr<HttpServer>> Start(Address address, const Gate& gate,
                                                           std::vector<std::string> hosts,
                                                           Page& page, std::string page_path,
                                                           std::function<std::string()> metrics);
  ~HttpServer();

  const Address& address() const { return address_; }

 private:
  HttpServer(std::unique_ptr<httplib::Server> server, Address address);

  std::unique_ptr<httplib::Server> server_;
  Address address_;
  std::jthread listener_;
};

}  // namespace rlserve
