#include "server/services/env_handles.h"

#include <bit>
#include <limits>

#include "core/random_name.h"

namespace rlserve {
namespace {

constexpr double kHour = 3600;
constexpr double kWeek = 7 * 24 * kHour;

absl::Status NoHandle(const std::string& name) {
  return absl::NotFoundError(absl::StrCat("there is no handle ", Quote(name),
                                          "; it may have been closed, or idle for too long"));
}

}  // namespace

absl::Status EnvHandles::Create(const v1::CreateEnvRequest& request, const std::string& client,
                                bool expires, v1::CreateEnvResponse& response) {
  double idle_seconds = request.idle_seconds() == 0 ? kHour : request.idle_seconds();
  if (!(idle_seconds > 0 && idle_seconds <= kWeek)) {
    return Invalid("idle_seconds is ", idle_seconds, ", but must be from 0 to ", kWeek);
  }
  if (!expires) idle_seconds = std::numeric_limits<double>::infinity();
  ASSIGN_OR_RETURN(std::shared_ptr<EnvHandle> handle,
                   EnvHandle::Create(request, client, workshop_));
  response.set_handle(RandomName());
  *response.mutable_spec() = ToProto(handle->spec());
  response.set_num_envs(handle->size());
  const absl::MutexLock lock(&mutex_);
  entries_[response.handle()] = {std::move(handle), idle_seconds};
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<EnvHandle>> EnvHandles::Find(const std::string& name) const {
  const absl::ReaderMutexLock lock(&mutex_);
  const auto found = entries_.find(name);
  if (found == entries_.end()) return NoHandle(name);
  return found->second.handle;
}

absl::Status EnvHandles::Close(const std::string& name) {
  const absl::MutexLock lock(&mutex_);
  return entries_.erase(name) > 0 ? absl::OkStatus() : NoHandle(name);
}

void EnvHandles::CloseIdle() {
  const absl::MutexLock lock(&mutex_);
  std::erase_if(entries_, [](const auto& entry) {
    return entry.second.handle->idle_time().count() > entry.second.idle_seconds;
  });
}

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
