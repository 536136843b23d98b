#include "server/hosting/runs/run_plan.h"

#include "core/archive.h"
#include "core/status.h"

namespace rlserve {
namespace {

constexpr char kFile[] = "run";

}  // namespace

bool RunPlan::IsIn(const Folder& folder) {
  return !absl::IsNotFound(folder.disk->Read(folder.path / kFile, 0, 0).status());
}

absl::StatusOr<RunPlan> RunPlan::Read(const Folder& folder) {
  ASSIGN_OR_RETURN(const std::vector<std::string> frames, folder.Read(kFile, 1));
  RunPlan plan;
  RETURN_IF_ERROR(LoadFromBytes(frames[0], plan));
  return plan;
}

absl::Status RunPlan::Write(const Folder& folder) {
  RETURN_IF_ERROR(folder.Write(kFile, {SaveToBytes(*this)}));
  const absl::Status status = folder.Sync();
  if (!status.ok()) folder.Remove(kFile).IgnoreError();
  return status;
}

absl::Status RunPlan::Remove(const Folder& folder) {
  RETURN_IF_ERROR(folder.Remove(kFile));
  const absl::Status status = folder.Sync();
  // The agent may have been deleted.
  return absl::IsNotFound(status) ? absl::OkStatus() : status;
}

void RunPlan::Serialize(Archive& archive) { archive(id, request); }

void RunProgress::Serialize(Archive& archive) {
  archive(id, steps, seconds, passed);
  archive.Require(steps >= 0 && seconds >= 0 && seconds < 1e9, "the progress of a run");
}

}  // namespace rlserve
