// Tables whose states are the cells of a map.
#pragma once

#include <functional>
#include <span>

#include "core/picture.h"
#include "envs/drawing/cells.h"
#include "envs/finite/grid.h"
#include "envs/finite/table.h"

namespace rlserve {

// A map's letters are drawn as S (start), G (goal), H (hole), C (cliff), # (wall), or else floor.
struct Scenery {
  Color floor = Color::kFaint;
  // Adds to the picture of a small map, under the walker.
  std::function<void(Picture&, const Cells&)> decorate = nullptr;
};

// `mdp` with its picture and its map of states. Action a attempts `moves[a]`. Of a large map, the
// picture shows the part around the walker.
EnvTable GridTable(Mdp mdp, GridMap map, std::span<const Heading> moves, Scenery scenery = {});

}  // namespace rlserve
