// Snapshots of every environment, spoiled behind a correct checksum.
#include <algorithm>
#include <cmath>
#include <vector>

#include "core/archive.h"
#include "core/random.h"
#include "core/status.h"
#include "envs/registry.h"
#include "envs/snapshot.h"
#include "rlserve/v1/env.pb.h"
#include "tests/fuzz/spoil.h"
#include "tests/fuzz/target.h"

namespace rlserve::fuzz {
namespace {

constexpr int kCopies = 2;

absl::Status Step(VectorEnv& envs, const EnvSpec& spec, Random& random, Timestep& timestep) {
  const Space& space = spec.spaces.action;
  Batch actions(space, kCopies);
  for (int row = 0; row < kCopies; ++row) {
    std::vector<double> action(space.low().begin(), space.low().end());
    if (space.kind() == Space::Kind::kDiscrete) {
      const std::span<const uint8_t> mask = timestep.observations.masks.row(row);
      Demand(mask.empty() || std::ranges::count(mask, 1) > 0, "a live state has a legal action");
      uint32_t choice = random.Below(space.mask_width());
      while (!mask.empty() && !mask[choice]) choice = (choice + 1) % mask.size();
      action[0] += choice;
    }
    actions.Write(row, action);
  }
  RETURN_IF_ERROR(envs.Step(actions, timestep));
  std::vector<double> numbers(spec.spaces.observation.size());
  for (int row = 0; row < kCopies; ++row) {
    timestep.observations.values.Read(row, numbers);
    Demand(std::isfinite(timestep.rewards[row]) &&
               std::ranges::all_of(numbers, [](double x) { return std::isfinite(x); }),
           "what " + spec.id + " shows is finite");
  }
  return absl::OkStatus();
}

class Snapshots final : public Target {
 public:
  bool Try(Choices& choices) override {
    const size_t index = choices.Below(envs_.size());
    v1::EnvConfig config;
    config.set_id(registry_.entries()[index].name);
    if (envs_[index] == nullptr) envs_[index] = Demand(MakeEnv(registry_, config));
    const EnvSpec& spec = envs_[index]->spec();
    const auto envs = Demand(envs_[index]->MakeVector({kCopies, Autoreset::kSameStep}));
    Timestep timestep(spec);
    const std::vector<std::optional<uint64_t>> seeds = {1, 2};
    Demand(envs->Reset({.seeds = seeds}, timestep.observations));
    Random random(choices.Below(256));
    for (size_t steps = choices.Below(8); steps > 0; --steps)
      Demand(Step(*envs, spec, random, timestep));

    const std::string before = envs->Snapshot();
    std::string spoiled = before.substr(0, before.size() - sizeof(uint32_t));
    for (int spoils = choices.Of({1, 1, 2, 4}); spoils > 0; --spoils) SpoilBytes(choices, spoiled);
    uint32_t checksum = Checksum(spoiled);
    spoiled += SaveToBytes(checksum);
    const absl::Status status = envs->Restore(spoiled, timestep.observations);
    Demand(status.ok() || (absl::IsInvalidArgument(status) && envs->Snapshot() == before),
           "a refused snapshot changes nothing");
    for (int steps = 0; status.ok() && steps < 8; ++steps) {
      const absl::Status stepped = Step(*envs, spec, random, timestep);
      // It may now be a snapshot from before the first reset.
      Demand(steps == 0 && absl::IsFailedPrecondition(stepped)
                 ? envs->Reset({.seeds = seeds}, timestep.observations)
                 : stepped);
    }
    return status.ok();
  }

 private:
  const EnvRegistry registry_ = BuiltinEnvs();
  std::vector<std::shared_ptr<const Env>> envs_{registry_.entries().size()};
};

}  // namespace

std::unique_ptr<Target> MakeSnapshotsTarget() { return std::make_unique<Snapshots>(); }

}  // namespace rlserve::fuzz
