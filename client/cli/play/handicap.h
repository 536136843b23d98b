// Where Black's handicap stones go on a Go board.
#pragma once

#include <vector>

#include "envs/games/game.h"

namespace rlserve::cli {

// The most stones that GTP's fixed placement has for a board.
int MaxFixedHandicap(int size);

// `count` cells, which must be fewer than the board has. They begin with the fixed placement; each
// further one is as far as it can be from the others and the edge.
std::vector<Move> HandicapPoints(int size, int count);

}  // namespace rlserve::cli
