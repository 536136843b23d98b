#include "agents/deep/on_policy/sequence_descent.h"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <numeric>
#include <utility>

#include "core/archive.h"

namespace rlserve {

SequenceDescent::SequenceDescent(const Optimizer::Options& options, int sequence_steps,
                                 const Gru& gru, const Space& observations, const Random& random,
                                 Team* team)
    : sequence_steps_(sequence_steps),
      team_(team),
      optimizer_(options, gru.parameter_count()),
      random_(random),
      gathered_(observations),
      gradient_(gru.parameter_count()) {}

int SequenceDescent::PieceRows(const Gru& gru, int sequence_steps) {
  // A step's product needs several sequences to be fast.
  constexpr int kMinRows = 256;
  return std::max({ActorCritic::PieceRows(gru.drive()), kMinRows, sequence_steps});
}

void SequenceDescent::FindFragments(const RolloutBuffer& rollout) {
  fragments_.assign(rollout.ends().rows(), {});
  for (int row = 0; row < rollout.rows(); ++row) ++fragments_[rollout.fragment(row)].length;
  for (int index = 0, end = 0; Sequence & fragment : fragments_) {
    fragment.first = end += fragment.length;
    fragment.memory = rollout.first_memory(index++).data();
  }
  rows_by_fragment_.resize(rollout.rows());
  for (int row = rollout.rows(); row-- > 0;) {
    rows_by_fragment_[--fragments_[rollout.fragment(row)].first] = row;
  }
}

void SequenceDescent::Pack(std::span<Sequence> sequences, size_t size) {
  std::ranges::sort(sequences, {},
                    [](const Sequence& it) { return std::pair(-it.length, it.first); });
  rows_.clear();
  widths_.clear();
  for (int time = 0, width = static_cast<int>(sequences.size()); time < sequences[0].length;
       ++time) {
    while (sequences[width - 1].length <= time) --width;
    widths_.push_back(width);
    for (const Sequence& sequence : sequences.first(width)) {
      rows_.push_back(rows_by_fragment_[sequence.first + time]);
    }
  }
  before_.resize(std::max(before_.size(), rows_.size() * size));
  for (size_t i = 0; i < sequences.size(); ++i) {
    std::copy_n(sequences[i].memory, size, &before_[i * size]);
  }
}

void SequenceDescent::Gather(const Batch& observations, std::span<const int> rows) {
  gathered_.Resize(static_cast<int>(rows.size()));
  for (int i = 0; i < rows.size(); ++i) gathered_.CopyRow(i, observations, rows[i]);
}

void SequenceDescent::Replay(RolloutBuffer& rollout, const ActorCritic& model) {
  const size_t size = model.memory_size();
  FindFragments(rollout);
  Pack(fragments_, size);
  states_.resize(rollout.rows() * size);
  // A fragment may be too long for one pass, so this goes a step at a time, as acting does.
  for (std::span<const int> rows = rows_; const int width : widths_) {
    Gather(rollout.observations(), rows.first(width));
    model.Remember(gathered_, /*greedy=*/false, std::span(before_).first(width * size), workspace_);
    for (int i = 0; i < width; ++i) std::copy_n(&before_[i * size], size, &states_[rows[i] * size]);
    rows = rows.subspan(width);
  }
  end_states_.resize(fragments_.size() * size);
  for (size_t i = 0; i < fragments_.size(); ++i) {
    std::copy_n(&before_[i * size], size, &end_states_[rollout.fragment(rows_[i]) * size]);
  }
  rollout.CarryOver(end_states_);
  model.Remember(rollout.ends(), /*greedy=*/false, end_states_, workspace_);

  sequences_.clear();
  for (const auto [first, length, memory] : fragments_) {
    for (int time = 0; time < length; time += sequence_steps_) {
      sequences_.push_back(
          {first + time, std::min(sequence_steps_, length - time),
           time == 0 ? memory : &states_[rows_by_fragment_[first + time - 1] * size]});
    }
  }
}

int SequenceDescent::Deal(int batch_size) {
  const int64_t rows = std::ssize(rows_by_fragment_);
  const int64_t wanted = batch_size == 0 ? 1 : (rows - 1) / batch_size + 1;
  if (wanted > 1) random_.Shuffle(sequences_);
  minibatch_bounds_.assign(1, 0);
  int64_t dealt = 0;
  for (size_t i = 0; i < sequences_.size(); ++i) {
    const int64_t filled = dealt * wanted / rows;
    dealt += sequences_[i].length;
    if (dealt * wanted / rows > filled) minibatch_bounds_.push_back(i + 1);
  }
  return static_cast<int>(minibatch_bounds_.size()) - 1;
}

void SequenceDescent::ComputeGradient(const ActorCritic& model, const Batch& observations,
                                      int minibatch, const Head& actor, const Head& critic) {
  const Gru& gru = *model.gru;
  const size_t size = gru.size();
  std::span<Sequence> left(sequences_.data() + minibatch_bounds_[minibatch],
                           sequences_.data() + minibatch_bounds_[minibatch + 1]);
  const double share = 1.0 / std::transform_reduce(left.begin(), left.end(), 0, std::plus(),
                                                   std::mem_fn(&Sequence::length));
  for (bool first = true; !left.empty(); first = false) {
    size_t count = 0;
    for (int room = PieceRows(gru, sequence_steps_);
         count < left.size() && left[count].length <= room;) {
      room -= left[count++].length;
    }
    Pack(left.first(count), size);
    left = left.subspan(count);
    Gather(observations, rows_);
    const auto matrix = [&](Floats& floats) {
      floats.resize(std::max(floats.size(), rows_.size() * size));
      return std::span(floats).first(rows_.size() * size);
    };
    const Gru::Unrolling steps = {widths_, gru.Prepare(gathered_.rows(), workspace_, team_),
                                  matrix(before_), matrix(after_)};
    model.encoder.Encode(gathered_, steps.pass.inputs);
    gru.Forward(model.gru_parameters, steps);

    const auto through = [&](const Head& head, std::span<float> state_gradient) {
      const Pass pass = model.Forward(head.network, head.parameters, {gathered_, steps.after}, 0,
                                      gathered_.rows(), head.descent.workspace());
      head.descent.AddPiece(head.network, head.parameters, {pass, rows_, share, first}, head.slopes,
                            state_gradient);
    };
    through(actor, matrix(after_gradient_));
    through(critic, matrix(critic_gradient_));
    Blend(1, matrix(after_gradient_), 1, matrix(critic_gradient_));
    gradient_.Add(first, gru.parameter_count(), [&](std::span<float> gradient) {
      gru.Backward(model.gru_parameters, steps, matrix(after_gradient_), gradient, room_);
    });
  }
}

void SequenceDescent::Serialize(Archive& archive) { archive(optimizer_, random_); }

}  // namespace rlserve
