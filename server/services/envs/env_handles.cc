#include "server/services/envs/env_handles.h"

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

}  // namespace rlserve
