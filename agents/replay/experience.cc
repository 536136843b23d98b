#include "agents/replay/experience.h"

#include "core/archive.h"

namespace rlserve {

void Experience::Resize(int rows) {
  for (Batch* batch : {&observations, &actions, &next_observations}) batch->Resize(rows);
  returns.resize(rows);
  discounts.resize(rows);
  next_masks.legal.resize(static_cast<size_t>(rows) * next_masks.width);
}

void Experience::Serialize(Archive& archive) {
  archive(observations, actions, next_observations, returns, discounts, next_masks.legal);
  const size_t count = returns.size();
  archive.Require(observations.rows() == count && actions.rows() == count &&
                      next_observations.rows() == count && discounts.size() == count &&
                      next_masks.legal.size() == count * next_masks.width,
                  "the rows of stored experience");
}

}  // namespace rlserve
