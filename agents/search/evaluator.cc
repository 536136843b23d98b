#include "agents/search/evaluator.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "absl/hash/hash.h"
#include "agents/nn/overflows.h"
#include "agents/search/model.h"

namespace rlserve {
namespace {

constexpr size_t kMaxCacheFloats = 1 << 22;

}  // namespace

Evaluator::Evaluator(const GameSpec& game, int64_t cache_entries)
    : view_bytes_(game.spaces.observation.size()),
      opinion_size_(game.moves + 1),
      keys_(std::bit_floor(std::min<size_t>(cache_entries, kMaxCacheFloats / (opinion_size_ + 2)))),
      opinions_(keys_.size() * opinion_size_) {}

bool Evaluator::Ask(const Model& model, const Position& position, Opinion& opinion) {
  const size_t offset = questions_.size() * view_bytes_;
  views_.resize(std::max(views_.size(), offset + view_bytes_));
  position.Observe(position.mover(), std::span(views_).subspan(offset, view_bytes_));
  const absl::string_view view(reinterpret_cast<const char*>(&views_[offset]), view_bytes_);
  // No key is 0, which marks an empty slot.
  const uint64_t key = absl::HashOf(model.fingerprint(), view) | uint64_t{1} << 63;
  opinion.resize(opinion_size_);
  if (const size_t slot = key & (keys_.size() - 1); !keys_.empty() && keys_[slot] == key) {
    std::copy_n(&opinions_[slot * opinion_size_], opinion_size_, opinion.begin());
    return true;
  }
  questions_.push_back({&model, &opinion, key, offset});
  return false;
}

void Evaluator::Run() {
  for (auto first = questions_.begin(); first != questions_.end();) {
    const auto last = std::partition(first, questions_.end(), [model = first->model](auto& other) {
      return other.model == model;
    });
    Answer({first, last});
    first = last;
  }
  questions_.clear();
}

void Evaluator::Answer(std::span<const Question> questions) {
  const Model& model = *questions.front().model;
  const ResidualNetwork& network = model.network();
  const int rows = static_cast<int>(questions.size());
  const auto pass = network.Prepare(rows, ResidualNetwork::Use::kEvaluation, workspace_);
  for (int row = 0; row < rows; ++row) {
    std::copy_n(&views_[questions[row].view], view_bytes_, &pass.inputs[row * view_bytes_]);
  }
  network.Forward(model.kernels(), pass);
  for (int row = 0; row < rows; ++row) {
    Opinion& opinion = *questions[row].opinion;
    std::copy_n(&pass.outputs[row * network.outputs()], opinion_size_, opinion.begin());
    ZeroOverflows(opinion);
    if (keys_.empty()) continue;
    const size_t slot = questions[row].key & (keys_.size() - 1);
    keys_[slot] = questions[row].key;
    std::ranges::copy(opinion, &opinions_[slot * opinion_size_]);
  }
}

}  // namespace rlserve
