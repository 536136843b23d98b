// Environments, as the server and the learners see them: always in batches.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/allowance.h"
#include "core/batch.h"
#include "core/picture.h"
#include "core/space.h"

namespace rlserve {

class Game;
class Team;
struct FiniteModel;

// Gymnasium's three modes; env_service.proto describes them.
enum class Autoreset : uint8_t { kNextStep, kSameStep, kDisabled };

struct EnvSpec {
  std::string id;
  Spaces spaces;
  bool masked = false;
  int max_episode_steps = 0;  // 0 if there is no time limit.
  std::optional<double> pass_mark;
  std::vector<std::string> info_keys;
  uint32_t options_checksum = 0;  // Keeps a snapshot from an environment with other options.
  bool slow = false;              // Any step or reset may take long.
  Allowance allowance = {};       // For its table, while it is being made.
  int frames_per_second = 4;      // At which its pictures are best watched, one for each step.
  // Set if it is a seat at a game with hidden information. Its snapshots hold the others' secrets,
  // so they must not leave the server.
  std::shared_ptr<const Game> hidden_game = {};
};

// What some environments show, a row for each.
struct Observations {
  explicit Observations(const EnvSpec& spec) : values(spec.spaces.observation) {}

  Batch values;
  Masks masks;                // Empty unless the environment is masked.
  std::vector<double> infos;  // [rows, info_keys]
};

// The result of a step. Reusing one across calls avoids allocation.
struct Timestep {
  explicit Timestep(const EnvSpec& spec) : observations(spec), final_observations(spec) {}

  Observations observations;
  std::vector<double> rewards;
  Flags terminated;
  Flags truncated;
  // With same-step autoreset: a row for each environment whose episode ended, in order.
  Observations final_observations;
};

struct ResetOptions {
  // Empty, or one for each environment. With none, a generator carries on or starts from entropy.
  std::span<const std::optional<uint64_t>> seeds = {};
  // Empty, or which environments to reset.
  std::span<const uint8_t> only = {};
  // Gymnasium's reset options. An unknown one is an error.
  std::map<std::string, double> options = {};
};

// Live copies of one environment. Not thread-safe. A call that fails changes nothing. Outputs are
// resized and wholly overwritten, so they need not be the same objects from call to call.
class VectorEnv {
 public:
  virtual ~VectorEnv() = default;

  virtual absl::Status Reset(const ResetOptions& options, Observations& observations) = 0;

  // `actions` has a row for each environment, finite and with its integers in range.
  // FAILED_PRECONDITION if an environment needs a reset, and INVALID_ARGUMENT if its state lacks
  // the action.
  virtual absl::Status Step(const Batch& actions, Timestep& timestep) = 0;

  // The whole state, generators included, in the same bytes on every machine. It has a version and
  // a checksum, and says what it is of.
  virtual std::string Snapshot() = 0;

  // Takes a snapshot of a batch that was made the same way, and shows where it stood. The bytes may
  // come from a client: a state that the environment could not step from is refused.
  virtual absl::Status Restore(absl::string_view snapshot, Observations& observations) = 0;

  // How the environment in `row`, which must be one of the batch, looks now. A game shows only what
  // the caller's seat may see. FAILED_PRECONDITION before the first reset.
  virtual absl::StatusOr<Picture> Render(int row) const = 0;
};

struct VectorOptions {
  int size = 1;
  Autoreset autoreset = Autoreset::kNextStep;
  // The time limit to use if the environment has none.
  int fallback_episode_steps = 0;
  // A finite environment starts in any live state, with equal probability. Others ignore this.
  bool exploring_starts = false;
  Team* team = nullptr;
  Allowance allowance = {};
};

// An environment with its options fixed. Immutable and thread-safe.
class Env {
 public:
  virtual ~Env() = default;

  virtual const EnvSpec& spec() const = 0;

  // The result may outlive this object. RESOURCE_EXHAUSTED if its state would pass 1 GiB, or
  // the allowance.
  virtual absl::StatusOr<std::unique_ptr<VectorEnv>> MakeVector(
      const VectorOptions& options) const = 0;

  // The exact model, if the environment is finite; otherwise null.
  virtual std::shared_ptr<const FiniteModel> model() const = 0;
};

}  // namespace rlserve
