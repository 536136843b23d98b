// Small agents of every algorithm, and valid requests about them.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/space.h"
#include "google/protobuf/message.h"
#include "google/protobuf/struct.pb.h"
#include "tests/fuzz/choices.h"

namespace rlserve::fuzz {

using Method = google::protobuf::MethodDescriptor;
using Messages = std::vector<std::unique_ptr<google::protobuf::Message>>;

// The agent is called "a".
struct Scene {
  std::string algorithm;
  // Every key is there to be spoiled.
  google::protobuf::Struct settings;
  std::string env;
  google::protobuf::Struct options;
  Spaces spaces;
};

// Each algorithm with each of a few environments that it takes.
std::vector<Scene> AllScenes();
// Those of every service.
std::vector<const Method*> AllMethods();
const Method& MethodNamed(const std::string& name);

// One of the ways to make a call: its requests, in order. `handle` has two of the scene's
// environments. `sequence` is a writer's.
Messages RequestsFor(const Method& method, const Scene& scene, Choices& choices,
                     const std::string& handle, int sequence);

std::unique_ptr<google::protobuf::Message> NewMessage(const google::protobuf::Descriptor& type);

// The way to call StartRun whose run feeds the agent nothing, and waits for parcels.
inline constexpr char kWorkersOnly = 3;

}  // namespace rlserve::fuzz
