// Makes an Env of the rules of one copy. Seeding, time limits, autoreset and snapshots are here.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "core/status.h"
#include "core/team.h"
#include "envs/drawing/generic.h"
#include "envs/dynamics.h"
#include "envs/env.h"
#include "envs/finite/mdp.h"
#include "envs/snapshot.h"

namespace rlserve {

// The part of a batch that does not depend on its rules.
class BatchBase : public VectorEnv {
 public:
  static absl::Status CheckSize(const EnvSpec& spec, const VectorOptions& options,
                                size_t bytes_each);

 protected:
  BatchBase(const EnvSpec& spec, const FiniteModel* model, const VectorOptions& options);

  absl::Status CheckReset(const ResetOptions& options) const;
  absl::Status NeedsReset() const;
  absl::Status NeedsReset(int row) const;
  absl::Status Forbidden(const Batch& actions, int row) const;
  SnapshotHeader header() const;

  void Resize(Observations& observations, int rows) const {
    observations.values.Resize(rows);
    observations.masks.width = mask_width_;
    observations.masks.legal.resize(static_cast<size_t>(rows) * mask_width_);
    observations.infos.resize(rows * info_count_);
  }

  const EnvSpec spec_;
  const VectorOptions options_;
  const int mask_width_;
  const size_t info_count_;
  const int64_t time_limit_;
  // The model's live states, if episodes start at any of them.
  const std::vector<int32_t> exploring_starts_;
  bool started_ = false;
};

template <class Rules>
class BatchOf final : public BatchBase {
 public:
  struct Copy {
    Random random;
    typename Rules::State state = {};
    int64_t steps = 0;
    bool ended = false;

    void Serialize(Archive& archive) { archive(random, steps, ended, state); }
  };

  BatchOf(const EnvSpec& spec, std::shared_ptr<const Rules> rules, const FiniteModel* model,
          const VectorOptions& options)
      : BatchBase(spec, model, options), rules_(std::move(rules)) {
    // Even a snapshot from before the first reset holds valid states.
    Copy copy;
    Begin(copy);
    copies_.assign(options.size, copy);
  }

  absl::Status Reset(const ResetOptions& options, Observations& observations) override {
    RETURN_IF_ERROR(CheckReset(options));
    typename Rules::Start start;
    RETURN_IF_ERROR(start.Read(options.options));
    const uint64_t entropy = started_ ? 0 : Entropy();
    for (int row = 0; row < options_.size; ++row) {
      if (!options.only.empty() && !options.only[row]) continue;
      if (!options.seeds.empty() && options.seeds[row]) {
        copies_[row] = {Random(*options.seeds[row])};
      } else if (!started_) {
        copies_[row] = {Random(entropy, row)};
      }
      Begin(copies_[row], start);
    }
    started_ = true;
    ObserveAll(observations);
    return absl::OkStatus();
  }

  absl::Status Step(const Batch& actions, Timestep& timestep) override {
    RETURN_IF_ERROR(CheckStep(actions));
    const int size = options_.size;
    Resize(timestep.observations, size);
    timestep.rewards.resize(size);
    timestep.terminated.resize(size);
    timestep.truncated.resize(size);
    RunShards(options_.team, (size + kShardRows - 1) / kShardRows, [&](int shard) {
      StepRows(shard * kShardRows, std::min(size, (shard + 1) * kShardRows), actions, timestep);
    });
    RestartEnded(timestep);
    return absl::OkStatus();
  }

  std::string Snapshot() override {
    Archive archive;
    archive(started_, std::span(copies_));
    return SealSnapshot(header(), archive.Take());
  }

  absl::Status Restore(absl::string_view snapshot, Observations& observations) override {
    ASSIGN_OR_RETURN(const std::string contents, OpenSnapshot(header(), snapshot));
    bool started = false;
    std::vector<Copy> copies(options_.size);
    Archive archive(contents);
    archive(started, std::span(copies));
    if (!archive.Finish().ok() ||
        !std::ranges::all_of(copies, [this](const Copy& copy) { return Valid(copy); })) {
      return Invalid("the snapshot holds a state that ", spec_.id, " cannot be in");
    }
    started_ = started;
    copies_ = std::move(copies);
    ObserveAll(observations);
    return absl::OkStatus();
  }

  absl::StatusOr<Picture> Render(int row) const override {
    if (!started_) return NeedsReset();
    if constexpr (requires { &Rules::Draw; }) {
      return rules_->Draw(copies_[row].state);
    } else {
      Observations seen(spec_);
      Resize(seen, 1);
      rules_->Observe(copies_[row].state, seen, 0);
      return DrawObservation(seen.values, 0);
    }
  }

 private:
  using Action = typename Rules::Action;
  using State = typename Rules::State;

  static constexpr bool kMovesInPacks = requires { typename Rules::Numbers; };
  // Packs move one after another, so that their waits overlap, for as many rows as stay in cache.
  static constexpr int kBlockRows = 128;
  // Enough to be worth waking a thread for, and moving the rows to its cache and back.
  static constexpr int kShardRows = kMovesInPacks ? 16'384 : 1024;

  void Begin(Copy& copy, const typename Rules::Start& start = {}) const {
    copy.steps = 0;
    copy.ended = false;
    if constexpr (requires { &Rules::Enter; }) {
      if (!exploring_starts_.empty()) {
        const int state = exploring_starts_[copy.random.Below(exploring_starts_.size())];
        return rules_->Enter(copy.state, state, copy.random);
      }
    }
    rules_->Reset(copy.state, start, copy.random);
  }

  absl::Status CheckStep(const Batch& actions) const {
    if (!started_) return NeedsReset();
    const bool manual = options_.autoreset == Autoreset::kDisabled;
    if (!manual && !rules_->restricts_actions()) return absl::OkStatus();
    for (int row = 0; row < options_.size; ++row) {
      if (copies_[row].ended) {
        if (manual) return NeedsReset(row);
      } else if (!rules_->Allows(copies_[row].state, actions.leaf<Action>()[row])) {
        return Forbidden(actions, row);
      }
    }
    return absl::OkStatus();
  }

  void StepRows(int first, int last, const Batch& actions, Timestep& timestep) {
    // A store to a flag may alias anything, so the compiler cannot hoist these itself.
    const Rules& rules = *rules_;
    const int64_t time_limit = time_limit_;
    const std::span<const Action> chosen = actions.leaf<Action>();
    const std::span copies(copies_);
    const std::span rewards(timestep.rewards);
    const std::span terminated(timestep.terminated);
    const std::span truncated(timestep.truncated);
    const auto advance = [&](int row, auto step) {
      Copy& copy = copies[row];
      StepResult result;
      if (copy.ended) {
        Begin(copy);
      } else {
        result = step(copy);
        ++copy.steps;
      }
      const bool out_of_time = copy.steps >= time_limit;
      copy.ended = result.terminated || out_of_time;
      rewards[row] = result.reward;
      terminated[row] = result.terminated;
      truncated[row] = out_of_time;
      rules.Observe(copy.state, timestep.observations, row);
    };
    int row = first;
    if constexpr (kMovesInPacks) {
      constexpr int kPack = Rules::Numbers::kSize;
      while (last - row >= kPack) {
        const int count = std::min(kBlockRows, (last - row) / kPack * kPack);
        Rules::Numbers::Run([&] {
          for (int i = row; i < row + count; i += kPack) MovePack(rules, &copies[i], &chosen[i]);
        });
        for (const int end = row + count; row < end; ++row) {
          advance(row, [&](const Copy& copy) { return rules.Judge(copy.state); });
        }
      }
    }
    for (; row < last; ++row) {
      advance(row, [&](Copy& copy) { return rules.Step(copy.state, chosen[row], copy.random); });
    }
  }

  // Copies that have ended move too, just before they begin again.
  static void MovePack(const Rules& rules, Copy* copies, const Action* chosen) {
    using Numbers = typename Rules::Numbers;
    using Members = std::array<double, sizeof(State) / sizeof(double)>;
    std::array<Numbers, std::tuple_size_v<Members>> before;
    for (size_t m = 0; m < before.size(); ++m) {
      before[m] = Numbers::Of([&](int i) { return std::bit_cast<Members>(copies[i].state)[m]; });
    }
    const auto after =
        rules.Move(before, Numbers::Of([&](int i) { return static_cast<double>(chosen[i]); }));
    for (int i = 0; i < Numbers::kSize; ++i) {
      Members members;
      for (size_t m = 0; m < members.size(); ++m) members[m] = after[m][i];
      copies[i].state = std::bit_cast<State>(members);
    }
  }

  // Same-step autoreset.
  void RestartEnded(Timestep& timestep) {
    int remaining = 0;
    if (options_.autoreset == Autoreset::kSameStep) {
      for (int row = 0; row < options_.size; ++row) {
        remaining += timestep.terminated[row] | timestep.truncated[row];
      }
    }
    Resize(timestep.final_observations, remaining);
    for (int row = 0, final_row = 0; final_row < remaining; ++row) {
      Copy& copy = copies_[row];
      if (!copy.ended) continue;
      rules_->Observe(copy.state, timestep.final_observations, final_row++);
      Begin(copy);
      rules_->Observe(copy.state, timestep.observations, row);
    }
  }

  void ObserveAll(Observations& observations) const {
    Resize(observations, options_.size);
    for (int row = 0; row < options_.size; ++row) {
      rules_->Observe(copies_[row].state, observations, row);
    }
  }

  bool Valid(const Copy& copy) const {
    const bool in_time = copy.ended ? options_.autoreset != Autoreset::kSameStep
                                    : copy.steps >= 0 && copy.steps < time_limit_;
    return in_time && rules_->Valid(copy.state, !copy.ended);
  }

  const std::shared_ptr<const Rules> rules_;
  std::vector<Copy> copies_;
};

template <class Rules>
class EnvOf final : public Env {
 public:
  EnvOf(EnvSpec spec, Rules rules, std::shared_ptr<const FiniteModel> model)
      : spec_(std::move(spec)),
        rules_(std::make_shared<const Rules>(std::move(rules))),
        model_(std::move(model)) {}

  const EnvSpec& spec() const override { return spec_; }
  std::shared_ptr<const FiniteModel> model() const override { return model_; }

  absl::StatusOr<std::unique_ptr<VectorEnv>> MakeVector(
      const VectorOptions& options) const override {
    RETURN_IF_ERROR(BatchBase::CheckSize(
        spec_, options, sizeof(typename BatchOf<Rules>::Copy) + rules_->heap_bytes()));
    return std::make_unique<BatchOf<Rules>>(spec_, rules_, model_.get(), options);
  }

 private:
  const EnvSpec spec_;
  const std::shared_ptr<const Rules> rules_;
  const std::shared_ptr<const FiniteModel> model_;
};

// `Rules` derives from Dynamics, and `spec` is complete.
template <class Rules>
std::shared_ptr<const Env> Batched(EnvSpec spec, Rules rules,
                                   std::shared_ptr<const FiniteModel> model = nullptr) {
  return std::make_shared<const EnvOf<Rules>>(std::move(spec), std::move(rules), std::move(model));
}

}  // namespace rlserve
