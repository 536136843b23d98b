// Keeps what the page reads from growing with a run.
#pragma once

#include <span>

#include "rlserve/v1/page.pb.h"
#include "rlserve/v1/self_play_service.pb.h"
#include "server/store/history.h"

namespace rlserve {

// Each series keeps at most `limit` points, which is 2 or more: its ends, and others spread evenly
// among its own, so that a sparse series loses nothing beside a dense one.
v1::PageCurves ThinCurves(std::span<const HistoryPoint> history, int limit);

// Keeps the payoffs among at most `limit` players, chosen in the same way.
void ThinPayoffs(v1::GetRatingsResponse& ratings, int limit);

}  // namespace rlserve
