// Pictures of what nobody has drawn. They are made of what an agent observes, so they keep secrets.
#pragma once

#include "core/batch.h"
#include "core/picture.h"

namespace rlserve {

class Position;
struct GameSpec;

// An image as its pixels, and anything else as its first numbers.
Picture DrawObservation(const Batch& observations, int row);

// A board with its pieces, or else the seat's observation.
Picture DrawView(const GameSpec& game, const Position& position, int seat);

}  // namespace rlserve
