// An agent's ratings, for people to read.
#pragma once

#include <string>

#include "rlserve/v1/self_play_service.pb.h"

namespace rlserve::cli {

// Empty if there are none.
std::string RatingsText(const v1::GetRatingsResponse& response);

}  // namespace rlserve::cli
