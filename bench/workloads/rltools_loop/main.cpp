// RLtools's training loop as a program, which rltools_build.py compiles.
//
//   PROGRAM SEED EPISODES STEPS...
//
// Trains until each count of steps in turn. At each it prints a line of JSON with the time spent
// training, and the greedy policy's mean return over EPISODES episodes, with the time that took.

// The library's headers must come in this order.
// clang-format off
#include <rl_tools/operations/cpu_mux.h>
#include "environments.h"
#include <rl_tools/nn/optimizers/adam/instance/operations_generic.h>
#include <rl_tools/nn/operations_cpu_mux.h>
#include <rl_tools/nn/layers/sample_and_squash/operations_generic.h>
#include <rl_tools/nn/layers/standardize/operations_generic.h>
#include <rl_tools/nn_models/mlp_unconditional_stddev/operations_generic.h>
#include <rl_tools/nn_models/mlp/operations_generic.h>
#include <rl_tools/nn_models/sequential/operations_generic.h>
#include <rl_tools/nn/optimizers/adam/operations_generic.h>
#include "loop_core_config.h"
// clang-format on

#include <chrono>
#include <cstdio>
#include <cstdlib>

namespace RL_TOOLS_MODULE_NAME {

namespace rlt = rl_tools;

using Device = rlt::devices::DEVICE_FACTORY<>;
using Rng = Device::SPEC::RANDOM::ENGINE<>;
using Env = rlt::tasks::ENVIRONMENT_NAME;
using Config = LOOP_CORE_CONFIG_FACTORY<rlt::numeric_types::Policy<float>, size_t, Rng, Env>;
using Loop = Config::State<Config>;

template <size_t kSize>
using Row = rlt::Tensor<
    rlt::tensor::Specification<float, size_t, rlt::tensor::Shape<size_t, 1, kSize>, false>>;

// Plays a copy of the loop's actor, from the same starts each time and with its own generator.
class Examiner {
 public:
  Examiner(Device& device, size_t seed) : device_(device), seed_(~seed) {
    rlt::malloc(device, actor_);
    rlt::malloc(device, memory_);
    rlt::malloc(device, buffer_);
  }

  double MeanReturn(Loop& loop, int episodes) {
    rlt::init(device_, rng_, seed_);
    rlt::copy(device_, device_, rlt::get_actor(loop), actor_);
    double total = 0;
    for (int episode = 0; episode < episodes; ++episode) total += Play();
    return total / episodes;
  }

 private:
  using Trained = std::remove_reference_t<decltype(rlt::get_actor(std::declval<Loop&>()))>;
  using Actor =
      Trained::CHANGE_BATCH_SIZE<size_t, 1>::CHANGE_CAPABILITY<rlt::nn::capability::Forward<>>;

  double Play() {
    Env env;
    Env::Parameters parameters;
    Env::State state, next;
    Row<Env::Observation::DIM> observation;
    Row<Env::ACTION_DIM> action;
    auto seen = rlt::matrix_view(device_, observation);
    const auto chosen = rlt::matrix_view(device_, action);
    double total = 0;
    rlt::sample_initial_state(device_, env, parameters, state, rng_);
    for (size_t step = 0; step < Env::EPISODE_STEP_LIMIT; ++step, state = next) {
      rlt::observe(device_, env, parameters, state, Env::Observation{}, seen, rng_);
      rlt::evaluate_step(device_, actor_, observation, memory_, action, buffer_, rng_,
                         rlt::Mode<rlt::mode::Evaluation<>>{});
      rlt::step(device_, env, parameters, state, chosen, next, rng_);
      total += rlt::reward(device_, env, parameters, state, chosen, next, rng_);
      if (rlt::terminated(device_, env, parameters, next, rng_)) break;
    }
    return total;
  }

  Device& device_;
  size_t seed_;
  Rng rng_;
  Actor actor_;
  Actor::State<> memory_;
  Actor::Buffer<> buffer_;
};

void Run(int count, char** words) {
  using Clock = std::chrono::steady_clock;
  using Seconds = std::chrono::duration<double>;
  const size_t seed = std::atol(words[1]);
  const int episodes = std::atoi(words[2]);
  Device device;
  Examiner examiner(device, seed);
  static Loop loop;
  Seconds spent{};
  rlt::malloc(device, loop);
  rlt::init(device, loop, seed);
  auto start = Clock::now();
  long steps = 0;
  for (int word = 3; word < count; ++word, start = Clock::now()) {
    for (const long limit = std::atol(words[word]); steps < limit;) {
      rlt::step(device, loop);
      steps += Config::ENVIRONMENT_STEPS_PER_LOOP_STEP;
    }
    const auto end = Clock::now();
    spent += end - start;
    const double score = examiner.MeanReturn(loop, episodes);
    std::printf(R"({"steps": %ld, "seconds": %.6f, "return": %.2f, "evaluating": %.6f})"
                "\n",
                steps, spent.count(), score, Seconds(Clock::now() - end).count());
    std::fflush(stdout);
  }
}

}  // namespace RL_TOOLS_MODULE_NAME

int main(int count, char** words) {
  if (count < 4) {
    std::fputs("usage: PROGRAM SEED EPISODES STEPS...\n", stderr);
    return 2;
  }
  RL_TOOLS_MODULE_NAME::Run(count, words);
}
