// The parts of the page that are about one agent. None changes the agent or draws on its
// generators. docs/web-page.md lists the parameters.
#pragma once

#include "absl/status/statusor.h"
#include "rlserve/v1/page.pb.h"
#include "rlserve/v1/self_play_service.pb.h"
#include "server/hosting/host.h"
#include "server/services/computation.h"
#include "server/web/parameters.h"

namespace rlserve {

struct Viewing {
  Host& host;
  Agent& agent;
  const Parameters& parameters;
  // It is cancelled once the request has had its time.
  Computation& computation;
};

// The environment that the agent was made for, which it must have.
absl::StatusOr<std::shared_ptr<const Env>> MakeViewedEnv(const Viewing& viewing);

bool HasMap(const Agent& agent);
absl::StatusOr<v1::PageMap> ViewMap(const Viewing& viewing);

absl::StatusOr<v1::PageEpisode> ViewEpisode(const Viewing& viewing);

bool HasBoard(const Agent& agent);
absl::StatusOr<v1::PageBoard> ViewBoard(const Viewing& viewing);
absl::StatusOr<v1::SearchResponse> ViewMove(const Viewing& viewing);

}  // namespace rlserve
