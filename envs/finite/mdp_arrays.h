// The first and last steps of filling a table's arrays, with MdpBuilder or without.
#pragma once

#include <cstddef>

#include "envs/finite/mdp.h"

namespace rlserve {

// Makes room for this many outcomes. `start` and `action_count` must have their sizes.
void ReserveOutcomes(size_t outcomes, Mdp& mdp);

// Flags the outcomes that lead to terminal states, and turns the weights in `start` into
// probabilities. If all are 0, episodes start at any state that is not terminal.
void CompleteMdp(Mdp& mdp);

}  // namespace rlserve
