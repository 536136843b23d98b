#include "client/cpp/work.h"

namespace rlserve {

absl::StatusOr<Assignment> GetWork(const Client& client, const std::string& agent,
                                   const std::string& worker, std::optional<uint64_t> fingerprint) {
  auto request = About<v1::GetWorkRequest>(agent);
  request.set_worker(worker);
  if (fingerprint) request.set_fingerprint(*fingerprint);
  Assignment assignment;
  RETURN_IF_ERROR(client.ForEach(request, [&](const v1::GetWorkResponse& chunk) {
    if (chunk.has_work()) assignment.work = chunk.work();
    assignment.weights += chunk.weights();
  }));
  return assignment;
}

}  // namespace rlserve
