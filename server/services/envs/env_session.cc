#include "server/services/envs/env_session.h"

#include <bit>

namespace rlserve {

EnvSession::~EnvSession() {
  for (const std::string& name : owned_) handles_.Close(name).IgnoreError();
}

absl::Status EnvSession::Choose(const v1::StreamEnvRequest& request) {
  if (!request.has_step() && !request.has_reset()) {
    return Invalid("the request must be one of create, reset and step");
  }
  const std::string& name = request.has_step() ? request.step().handle() : request.reset().handle();
  if (name.empty() && current_name_.empty())
    return Invalid("handle is empty, and the stream has used none");
  ASSIGN_OR_RETURN(current_, handles_.Find(name.empty() ? current_name_ : name));
  if (!name.empty()) current_name_ = name;
  return absl::OkStatus();
}

bool EnvSession::Prepare(const v1::StreamEnvRequest& request) {
  if (request.has_create() || !Choose(request).ok() || current_->spec().slow) return false;
  lock_ = std::unique_lock(current_->mutex(), std::try_to_lock);
  return lock_.owns_lock();
}

absl::Status EnvSession::Handle(const v1::StreamEnvRequest& request,
                                v1::StreamEnvResponse& response) {
  if (request.has_create()) {
    RETURN_IF_ERROR(handles_.Create(request.create(), client_, false, *response.mutable_create()));
    // Forgetting closed handles at each doubling keeps the list in proportion to the open ones.
    if (std::has_single_bit(owned_.size())) {
      std::erase_if(owned_, [&](const std::string& name) { return !handles_.Find(name).ok(); });
    }
    current_name_ = owned_.emplace_back(response.create().handle());
    return absl::OkStatus();
  }
  if (!lock_) {
    RETURN_IF_ERROR(Choose(request));
    lock_ = std::unique_lock(current_->mutex());
  }
  const std::shared_ptr<EnvHandle> handle = std::move(current_);
  const std::unique_lock lock = std::move(lock_);
  return request.has_step() ? handle->Step(request.step(), *response.mutable_step())
                            : handle->Reset(request.reset(), *response.mutable_reset());
}

}  // namespace rlserve
