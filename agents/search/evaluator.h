// Asking networks about positions, in batches.
#pragma once

#include <cstdint>
#include <vector>

#include "agents/nn/floats.h"
#include "envs/games/game.h"

namespace rlserve {

class Model;

// A network's opinion of a position: a logit for every move of the game, and last one for the
// mover's chance of winning.
using Opinion = std::vector<float>;

// Gathers positions, and remembers recent answers. Not thread-safe.
class Evaluator {
 public:
  // The cache holds up to `cache_entries` answers, and takes at most 16 MiB.
  Evaluator(const GameSpec& game, int64_t cache_entries);

  // Returns true if the cache has filled `opinion`. Otherwise Run will, and until then `model` and
  // `opinion` must stay where they are.
  bool Ask(const Model& model, const Position& position, Opinion& opinion);
  void Run();

 private:
  struct Question {
    const Model* model;
    Opinion* opinion;
    uint64_t key;
    size_t view;  // Its offset in `views_`.
  };

  void Answer(std::span<const Question> questions);

  const size_t view_bytes_;
  const size_t opinion_size_;
  std::vector<Question> questions_;
  std::vector<uint8_t> views_;
  Floats workspace_;
  // A key is a hash of the weights and of all that the network sees. Each has one slot.
  std::vector<uint64_t> keys_;
  std::vector<float> opinions_;
};

}  // namespace rlserve
