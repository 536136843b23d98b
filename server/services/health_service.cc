// gRPC's built-in health service uses the callback API, whose threads then take turns with the
// stream driver at polling the sockets. That doubles the cost of a step, so this one is
// synchronous.
#include <algorithm>

#include "absl/synchronization/notification.h"
#include "core/quota.h"
#include "grpc/health/v1/health.grpc.pb.h"
#include "server/services/rpc.h"
#include "server/services/service.h"

namespace rlserve {
namespace {

using grpc::health::v1::Health;
using grpc::health::v1::HealthCheckRequest;
using grpc::health::v1::HealthCheckResponse;

class HealthService final : public ServiceOf<Health> {
 public:
  HealthService(std::vector<std::string> names, Quota& streams)
      : names_(std::move(names)), streams_(streams) {
    names_.insert(names_.end(), {"", name()});
  }

  void BeginClosing() override { closing_.Notify(); }

  grpc::Status Check(grpc::ServerContext*, const HealthCheckRequest* request,
                     HealthCheckResponse* response) override {
    *response = Report(*request);
    if (response->status() != HealthCheckResponse::SERVICE_UNKNOWN) return grpc::Status::OK;
    return {grpc::NOT_FOUND, "there is no such service"};
  }

  grpc::Status Watch(grpc::ServerContext* context, const HealthCheckRequest* request,
                     grpc::ServerWriter<HealthCheckResponse>* writer) override {
    Claim stream(streams_, context->peer());
    if (const absl::Status room = stream.Add(1, "a new stream"); !room.ok()) {
      return ToGrpc(room);
    }
    writer->Write(Report(*request));
    while (!closing_.WaitForNotificationWithTimeout(absl::Seconds(1))) {
      if (context->IsCancelled()) return grpc::Status::CANCELLED;
    }
    writer->Write(Report(*request));
    return {grpc::UNAVAILABLE, "the server is shutting down"};
  }

 private:
  HealthCheckResponse Report(const HealthCheckRequest& request) const {
    HealthCheckResponse response;
    if (std::ranges::count(names_, request.service()) == 0) {
      response.set_status(HealthCheckResponse::SERVICE_UNKNOWN);
    } else {
      response.set_status(closing_.HasBeenNotified() ? HealthCheckResponse::NOT_SERVING
                                                     : HealthCheckResponse::SERVING);
    }
    return response;
  }

  std::vector<std::string> names_;
  Quota& streams_;
  absl::Notification closing_;
};

}  // namespace

std::unique_ptr<Service> MakeHealthService(std::vector<std::string> names, Quota& streams) {
  return std::make_unique<HealthService>(std::move(names), streams);
}

}  // namespace rlserve
