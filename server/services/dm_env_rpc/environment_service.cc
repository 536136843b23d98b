#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "core/suggest.h"
#include "dm_env_rpc/v1/environment.grpc.pb.h"
#include "server/hosting/host.h"
#include "server/services/dm_env_rpc/world.h"
#include "server/services/dm_env_rpc/worlds.h"
#include "server/services/service.h"
#include "server/services/stream_driver.h"

namespace rlserve {
namespace dm {
namespace {

// One call of Process.
class Session {
 public:
  Session(Host& host, Worlds& worlds, const std::string& client)
      : host_(host), worlds_(worlds), client_(std::make_shared<const std::string>(client)) {}
  ~Session() { Leave(client_); }

  bool Prepare(const pb::EnvironmentRequest& request) {
    const bool quick =
        request.has_step() || (request.has_reset() && request.reset().settings().empty());
    if (!quick || joined_ == nullptr || joined_->slow()) return false;
    prepared_ = std::unique_lock(joined_->mutex(), std::try_to_lock);
    return prepared_.owns_lock();
  }

  absl::Status Handle(const pb::EnvironmentRequest& request, pb::EnvironmentResponse& response) {
    using Request = pb::EnvironmentRequest;
    switch (request.payload_case()) {
      case Request::kCreateWorld:
        return Create(request.create_world(), *response.mutable_create_world());
      case Request::kJoinWorld: return Join(request.join_world(), *response.mutable_join_world());
      case Request::kStep:
      case Request::kReset: return Play(request, response);
      case Request::kResetWorld:
        response.mutable_reset_world();
        return ResetWorld(request.reset_world());
      case Request::kLeaveWorld:
        response.mutable_leave_world();
        Leave();
        return absl::OkStatus();
      case Request::kDestroyWorld:
        response.mutable_destroy_world();
        return worlds_.Destroy(request.destroy_world().world_name());
      case Request::kExtension: return absl::UnimplementedError("this server has no extensions");
      case Request::PAYLOAD_NOT_SET: break;
    }
    return Invalid("the request has no payload that this server knows");
  }

 private:
  absl::Status Create(const pb::CreateWorldRequest& request, pb::CreateWorldResponse& response) {
    ASSIGN_OR_RETURN(std::shared_ptr<World> world,
                     World::Create(request.settings(), *client_, host_.workshop()));
    response.set_world_name(worlds_.Add(std::move(world), client_));
    return absl::OkStatus();
  }

  absl::Status Join(const pb::JoinWorldRequest& request, pb::JoinWorldResponse& response) {
    if (joined_ != nullptr) {
      return NotNow("this connection has joined the world ", Quote(name_), "; leave it first");
    }
    if (!request.settings().empty()) {
      return Invalid("joining takes no settings; give ", Quote(request.settings().begin()->first),
                     " when creating the world");
    }
    ASSIGN_OR_RETURN(joined_, worlds_.Join(request.world_name()));
    name_ = request.world_name();
    *response.mutable_specs() = joined_->Specs();
    // An earlier agent may have left in the middle of an episode.
    const std::lock_guard lock(joined_->mutex());
    return joined_->Reset({});
  }

  absl::Status Play(const pb::EnvironmentRequest& request, pb::EnvironmentResponse& response) {
    if (joined_ == nullptr) return NotNow("this connection has joined no world");
    const std::unique_lock lock =
        prepared_ ? std::move(prepared_) : std::unique_lock(joined_->mutex());
    if (request.has_step()) return joined_->Step(request.step(), *response.mutable_step());
    *response.mutable_reset()->mutable_specs() = joined_->Specs();
    return joined_->Reset(request.reset().settings());
  }

  absl::Status ResetWorld(const pb::ResetWorldRequest& request) {
    ASSIGN_OR_RETURN(const std::shared_ptr<World> world, worlds_.Find(request.world_name()));
    const std::lock_guard lock(world->mutex());
    return world == joined_ ? world->Reset(request.settings())
                            : world->Interrupt(request.settings());
  }

  void Leave(const Worlds::Connection& vanished = nullptr) {
    if (std::exchange(joined_, nullptr) != nullptr) worlds_.Leave(name_, vanished);
  }

  Host& host_;
  Worlds& worlds_;
  const Worlds::Connection client_;
  std::shared_ptr<World> joined_;
  std::string name_;
  // Held from Prepare to Handle.
  std::unique_lock<std::mutex> prepared_;
};

class EnvironmentService final : public ServiceOf<pb::Environment, pb::Environment::AsyncService> {
 public:
  explicit EnvironmentService(Host& host) : host_(host) {}

  void Start(StreamDriver& driver) override {
    driver.Serve(*this, &EnvironmentService::RequestProcess,
                 host_.counters.methods["Environment/Process"], [this](const std::string& client) {
                   return std::make_unique<Session>(host_, worlds_, client);
                 });
  }

  void Tidy() override { worlds_.Expire(Worlds::Clock::now()); }

 private:
  Host& host_;
  Worlds worlds_;
};

}  // namespace
}  // namespace dm

std::unique_ptr<Service> MakeDmEnvService(Host& host) {
  return std::make_unique<dm::EnvironmentService>(host);
}

}  // namespace rlserve
