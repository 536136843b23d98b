// What transitions and games add to AgentInfo.experience_checksum.
#pragma once

#include <cstdint>

#include "agents/transitions.h"

namespace rlserve {

struct GameRecord;

uint64_t ExperienceChecksum(const Transitions& rows);
uint64_t ExperienceChecksum(const GameRecord& game);

}  // namespace rlserve
