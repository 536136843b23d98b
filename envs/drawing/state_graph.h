// The picture of a table that has none of its own.
#pragma once

#include "core/picture.h"
#include "envs/finite/mdp.h"

namespace rlserve {

// The states on a ring, with arrows for where each can lead. Of a large table it shows only `state`
// and some of its successors, in a time that does not depend on the table's size.
Picture DrawStateGraph(const Mdp& mdp, int state);

}  // namespace rlserve
