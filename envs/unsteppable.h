// An environment that can be described, and perhaps solved, but makes no batch.
#pragma once

#include <memory>
#include <utility>

#include "envs/env.h"

namespace rlserve {

class Unsteppable final : public Env {
 public:
  // `refusal` says why.
  Unsteppable(absl::Status refusal, EnvSpec spec,
              std::shared_ptr<const FiniteModel> model = nullptr)
      : refusal_(std::move(refusal)), spec_(std::move(spec)), model_(std::move(model)) {}

  const EnvSpec& spec() const override { return spec_; }
  std::shared_ptr<const FiniteModel> model() const override { return model_; }
  absl::StatusOr<std::unique_ptr<VectorEnv>> MakeVector(const VectorOptions&) const override {
    return refusal_;
  }

 private:
  const absl::Status refusal_;
  const EnvSpec spec_;
  const std::shared_ptr<const FiniteModel> model_;
};

}  // namespace rlserve
