// Asking a server what a worker is to do.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>

#include "client/cpp/client.h"
#include "rlserve/v1/self_play_service.pb.h"

namespace rlserve {

// The pieces of an answer that brings work and weights, joined.
template <class Work>
struct Downloaded {
  Work work;
  // Empty if they are those of the `fingerprint` that was given.
  std::string weights;
};

template <class Request, class Response = ResponseTo<Request>,
          class Work = std::remove_cvref_t<decltype(std::declval<Response>().work())>>
absl::StatusOr<Downloaded<Work>> Download(const Client& client, const Request& request) {
  Downloaded<Work> downloaded;
  RETURN_IF_ERROR(client.ForEach(request, [&](const Response& chunk) {
    if (chunk.has_work()) downloaded.work = chunk.work();
    downloaded.weights += chunk.weights();
  }));
  return downloaded;
}

using Assignment = Downloaded<v1::Work>;

absl::StatusOr<Assignment> GetWork(const Client& client, const std::string& agent,
                                   const std::string& worker, std::optional<uint64_t> fingerprint);

}  // namespace rlserve
