// Series of calls to every service, with spoiled fields.
#include "tests/fuzz/stage.h"

namespace rlserve::fuzz {
namespace {

class Requests final : public Target {
 public:
  bool Try(Choices& choices) override {
    const Scene& scene = choices.From(stage_.scenes());
    // The settings and the options are spoiled too, now and then.
    bool accepted = false;
    for (const char* name : {"CreateAgent", "CreateEnv"}) {
      if (choices.Below(2) == 1 && stage_.Play(MethodNamed(name), scene, choices, 1).ok()) continue;
      stage_.Play(name, scene).IgnoreError();
    }
    stage_.Play("Reset", scene).IgnoreError();
    // Only while nothing else can be feeding the agent is a change the refused call's doing.
    bool quiet = true;
    for (size_t calls = 1 + choices.Below(8); calls > 0; --calls) {
      const Method& method = *choices.From(methods_);
      const bool brings_parcel = method.name() == "SubmitRollouts";
      if (brings_parcel) stage_.Play("StartRun", scene, kWorkersOnly).IgnoreError();
      const bool watched = quiet && (brings_parcel || method.name() == "Update");
      const int64_t before = watched ? stage_.Transitions() : 0;
      const int spoils = choices.Of({0, 1, 1, 2, 4});
      const absl::Status status = stage_.Play(method, scene, choices, spoils);
      Demand(!watched || !absl::IsInvalidArgument(status) || stage_.Transitions() == before,
             "an invalid update changes nothing");
      quiet &= method.name() != "StartRun" && !absl::IsDeadlineExceeded(status);
      accepted |= spoils > 0 && status.ok();
    }
    stage_.Clear();
    return accepted;
  }

 private:
  // Those that take experience or a problem are the richest, so they come up more often.
  static std::vector<const Method*> WeightedMethods() {
    std::vector<const Method*> methods = AllMethods();
    for (const char* name :
         {"Update", "Interact", "StartRun", "Solve", "Act", "StreamEnv", "SubmitRollouts"}) {
      methods.insert(methods.end(), 4, &MethodNamed(name));
    }
    return methods;
  }

  Stage stage_;
  const std::vector<const Method*> methods_ = WeightedMethods();
};

}  // namespace

std::unique_ptr<Target> MakeRequestsTarget() { return std::make_unique<Requests>(); }

}  // namespace rlserve::fuzz
