#include "client/worker/rollout_job.h"

#include <algorithm>
#include <utility>

#include "client/cpp/work.h"
#include "core/archive.h"
#include "core/quota.h"
#include "core/settings.h"
#include "core/wire.h"

namespace rlserve {
namespace {

// Other workers may be waiting for it.
constexpr auto kLongestParcel = std::chrono::milliseconds(250);
// Well before the server would cut idle lanes, they start afresh.
constexpr auto kLongestPause = std::chrono::seconds(10);
// A parcel is shared out no more finely, since each batch adds lanes, and more lanes make every
// episode take longer.
constexpr int kLeastTransitions = 256;
constexpr int kLeastSteps = 16;

// A learner allocates its replay as that fills, so one that is made only for its policy is cheap.
absl::StatusOr<std::unique_ptr<Learner>> MakeLearner(const AlgorithmRegistry& algorithms,
                                                     const v1::RolloutSetup& setup,
                                                     const Spaces& spaces, Allowance allowance) {
  ASSIGN_OR_RETURN(const Algorithm* const algorithm, algorithms.Find(setup.algorithm()));
  const std::unique_ptr<google::protobuf::Message> settings = algorithm->defaults(spaces);
  settings->Clear();
  RETURN_IF_ERROR(Overlay(setup.settings(), *settings));
  return algorithm->make(*settings, {.spaces = spaces, .allowance = allowance});
}

// Trying again would not mend it.
absl::Status Unable(const absl::Status& status) {
  return status.ok() ? status : Invalid("this worker cannot act for the run: ", status.message());
}

}  // namespace

RolloutJob::RolloutJob(std::string agent, EnvRegistry envs, AlgorithmRegistry algorithms,
                       int threads)
    : agent_(std::move(agent)),
      envs_(std::move(envs)),
      algorithms_(std::move(algorithms)),
      actors_(threads) {}

void RolloutJob::Produce(std::stop_token stop) {
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [this] { return !unclaimed_.empty(); })) {
    const int steps = unclaimed_.back();
    unclaimed_.pop_back();
    const auto place = static_cast<int>(unclaimed_.size());
    lock.unlock();
    absl::StatusOr<v1::Trajectories> batch = Play(place, steps);
    lock.lock();
    Keep(place, std::move(batch));
  }
}

absl::StatusOr<v1::Trajectories> RolloutJob::Play(int place, int steps) {
  std::optional<RolloutActor>& actor = actors_[place];
  if (!actor) {
    ASSIGN_OR_RETURN(actor, RolloutActor::Make(*env_, env_options_, policy_->memory_size()));
  }
  return actor->Play(*policy_, steps, end_);
}

void RolloutJob::Keep(int place, absl::StatusOr<v1::Trajectories> batch) {
  failure_.Update(batch.status());
  if (batch.ok()) {
    making_.transitions += batch->lane_count() * batch->steps();
    *making_.request.mutable_batches(place) = *std::move(batch);
  }
  if (--unfinished_ > 0) return;
  if (failure_.ok()) finished_.push_back(std::move(making_));
  changed_.notify_all();
}

int64_t RolloutJob::held() const {
  const std::lock_guard lock(mutex_);
  int64_t transitions = 0;
  for (const Parcel& parcel : finished_) transitions += parcel.transitions;
  return transitions;
}

absl::StatusOr<Job::Orders> RolloutJob::Fetch(const Client& client) {
  auto request = About<v1::GetRolloutWorkRequest>(agent_);
  {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return unfinished_ == 0; });
    RETURN_IF_ERROR(Unable(failure_));
    request.set_held(finished_.size());
  }
  request.set_worker(id());
  request.set_run(run_);
  request.set_sequence(sequence_);
  if (fingerprint_) request.set_fingerprint(*fingerprint_);
  ASSIGN_OR_RETURN(const auto assignment, Download(client, request));
  const auto& [work, weights] = assignment;

  paused_ = work.run() == 0;
  if (work.has_setup()) {
    RETURN_IF_ERROR(Unable(SetUp(work.setup())));
    run_ = work.run();
  }
  if (work.transitions() > 0) {
    if (policy_ == nullptr) return Unable(Invalid("the server granted steps without a setup"));
    if (fingerprint_ != work.fingerprint()) {
      RETURN_IF_ERROR(Unable(LoadFromBytes(weights, *policy_)));
    }
    fingerprint_ = work.fingerprint();
    version_ = work.version();
    Begin(work);
  }
  return Orders{.paused = paused_, .version = version_, .standby = work.standby()};
}

absl::Status RolloutJob::SetUp(const v1::RolloutSetup& setup) {
  if (setup.lane_count() < 1) return Invalid("the server asked for no lanes");
  // The server has held all this to its own limits.
  const Limits limits = Limits::Highest();
  Quota unlimited(limits, nullptr);
  Claim claim(unlimited);
  ASSIGN_OR_RETURN(env_, MakeEnv(envs_, setup.env(), Allowance(claim)));
  ASSIGN_OR_RETURN(const std::unique_ptr<Learner> learner,
                   MakeLearner(algorithms_, setup, env_->spec().spaces, Allowance(claim)));
  policy_ = learner->Freeze();
  env_options_ = {.size = setup.lane_count(),
                  .exploring_starts = learner->traits().exploring_starts};
  fingerprint_.reset();
  start_.reset();
  return absl::OkStatus();
}

void RolloutJob::Begin(const v1::RolloutWork& work) {
  const RolloutActor::Clock::time_point now = RolloutActor::Clock::now();
  const bool continues = start_ && now - end_ < kLongestPause;
  if (!continues) {
    start_ = sequence_;
    for (std::optional<RolloutActor>& actor : actors_) actor.reset();
  }
  end_ = now + kLongestParcel;
  const int steps = std::max(work.transitions() / env_options_.size, 1);
  const int batches =
      std::clamp(std::min(work.transitions() / kLeastTransitions, steps / kLeastSteps), 1,
                 int(actors_.size()));

  const std::lock_guard lock(mutex_);
  making_ = {About<v1::SubmitRolloutsRequest>(agent_), 0, *start_};
  v1::SubmitRolloutsRequest& request = making_.request;
  request.set_worker(id());
  request.set_sequence(sequence_++);
  request.set_run(run_);
  request.set_version(version_);
  request.set_continues(continues);
  for (int place = 0; place < batches; ++place) {
    request.add_batches();
    unclaimed_.push_back((steps + place) / batches);
  }
  unfinished_ = batches;
  changed_.notify_all();
}

// Only its caller's thread removes one, and adding to a deque moves none.
RolloutJob::Parcel& RolloutJob::Oldest() {
  const std::lock_guard lock(mutex_);
  return finished_.front();
}

int RolloutJob::Pack() { return Oldest().transitions; }

absl::StatusOr<Job::Receipt> RolloutJob::Send(const Client& client) {
  const Parcel& parcel = Oldest();
  ASSIGN_OR_RETURN(const v1::SubmitRolloutsResponse response, client.Call(parcel.request));
  if (response.refused() > 0 && start_ == parcel.start) start_.reset();
  const std::lock_guard lock(mutex_);
  finished_.pop_front();
  return Receipt{.stored = response.stored(),
                 .refused = response.refused(),
                 .refusal = StatusFromProto(response.refusal()),
                 .paused = paused_};
}

}  // namespace rlserve
