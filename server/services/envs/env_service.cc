#include <mutex>

#include "rlserve/v1/env_service.grpc.pb.h"
#include "server/hosting/host.h"
#include "server/services/envs/env_handles.h"
#include "server/services/envs/env_session.h"
#include "server/services/rpc.h"
#include "server/services/service.h"
#include "server/services/stream_driver.h"

namespace rlserve {
namespace {

using grpc::ServerContext;

absl::StatusOr<v1::ListEnvsResponse> List(const EnvRegistry& envs) {
  v1::ListEnvsResponse listing;
  for (const EnvType& type : envs.entries()) {
    v1::EnvConfig config;
    config.set_id(type.name);
    ASSIGN_OR_RETURN(const std::shared_ptr<const Env> env, MakeEnv(envs, config));
    v1::ListEnvsResponse::Entry& entry = *listing.add_envs();
    *entry.mutable_spec() = ToProto(env->spec());
    entry.set_summary(type.summary);
    for (v1::SettingInfo& option : DescribeOptions(type)) *entry.add_options() = std::move(option);
  }
  return listing;
}

class EnvService final
    : public ServiceOf<v1::EnvService,
                       v1::EnvService::WithAsyncMethod_StreamEnv<v1::EnvService::Service>> {
 public:
  explicit EnvService(Host& host) : host_(host), handles_(host.workshop()) {}

  void Start(StreamDriver& driver) override {
    driver.Serve(*this, &EnvService::RequestStreamEnv,
                 host_.counters.methods["EnvService/StreamEnv"], [this](const std::string& client) {
                   return std::make_unique<EnvSession>(handles_, client);
                 });
  }

  void Tidy() override { handles_.CloseIdle(); }

  grpc::Status ListEnvs(ServerContext* context, const v1::ListEnvsRequest*,
                        v1::ListEnvsResponse* response) override {
    return Answer(host_, *context, "EnvService/ListEnvs", [&]() -> absl::Status {
      const std::lock_guard lock(listing_mutex_);
      if (listing_.envs().empty()) {
        ASSIGN_OR_RETURN(listing_, List(host_.envs));
      }
      *response = listing_;
      return absl::OkStatus();
    });
  }

  grpc::Status CreateEnv(ServerContext* context, const v1::CreateEnvRequest* request,
                         v1::CreateEnvResponse* response) override {
    return Answer(host_, *context, "EnvService/CreateEnv",
                  [&] { return handles_.Create(*request, context->peer(), true, *response); });
  }

  grpc::Status Reset(ServerContext* context, const v1::ResetRequest* request,
                     v1::ResetResponse* response) override {
    return Forward(context, "EnvService/Reset", &EnvHandle::Reset, *request, *response);
  }

  grpc::Status Step(ServerContext* context, const v1::StepRequest* request,
                    v1::StepResponse* response) override {
    return Forward(context, "EnvService/Step", &EnvHandle::Step, *request, *response);
  }

  grpc::Status Snapshot(ServerContext* context, const v1::SnapshotRequest* request,
                        v1::SnapshotResponse* response) override {
    return Forward(context, "EnvService/Snapshot", &EnvHandle::Snapshot, *request, *response);
  }

  grpc::Status Restore(ServerContext* context, const v1::RestoreRequest* request,
                       v1::RestoreResponse* response) override {
    return Forward(context, "EnvService/Restore", &EnvHandle::Restore, *request, *response);
  }

  grpc::Status Render(ServerContext* context, const v1::RenderRequest* request,
                      v1::RenderResponse* response) override {
    return Forward(context, "EnvService/Render", &EnvHandle::Render, *request, *response);
  }

  grpc::Status CloseEnv(ServerContext* context, const v1::CloseEnvRequest* request,
                        v1::CloseEnvResponse*) override {
    return Answer(host_, *context, "EnvService/CloseEnv",
                  [&] { return handles_.Close(request->handle()); });
  }

 private:
  // Passes a request to the handle that it names.
  template <class Call, class Request, class Response>
  grpc::Status Forward(ServerContext* context, const std::string& method, Call call,
                       const Request& request, Response& response) {
    return Answer(host_, *context, method, [&]() -> absl::Status {
      ASSIGN_OR_RETURN(const std::shared_ptr<EnvHandle> handle, handles_.Find(request.handle()));
      const std::lock_guard lock(handle->mutex());
      return (*handle.*call)(request, response);
    });
  }

  Host& host_;
  EnvHandles handles_;
  // Kept, since making it builds every table.
  std::mutex listing_mutex_;
  v1::ListEnvsResponse listing_;
};

}  // namespace

std::unique_ptr<Service> MakeEnvService(Host& host) { return std::make_unique<EnvService>(host); }

}  // namespace rlserve
