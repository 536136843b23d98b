#include "client/cpp/work.h"

namespace rlserve {

absl::StatusOr<Assignment> GetWork(const Client& client, const std::string& agent,
                                   const std::string& worker, std::optional<uint64_t> fingerprint) {
  auto request = About<v1::GetWorkRequest>(agent);
  request.set_worker(worker);
  if (fingerprint) request.set_fingerprint(*fingerprint);
  return Download(client, request);
}

}  // namespace rlserve
