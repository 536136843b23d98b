// The server's gRPC services.
#pragma once

#include <memory>
#include <string>
#include <vector>

namespace grpc {
class Service;
}

namespace rlserve {

struct Host;
class Quota;
class StreamDriver;

class Service {
 public:
  virtual ~Service() = default;

  virtual grpc::Service& grpc_service() = 0;
  // Its full name in the protocol, by which health checks ask for it.
  virtual const char* name() const = 0;
  // Hands its two-way streams to the driver, once the server is running.
  virtual void Start(StreamDriver& /*driver*/) {}
  // Called about once a second, to let go of what has expired.
  virtual void Tidy() {}
  // Called once, when the server begins to shut down.
  virtual void BeginClosing() {}
};

// `Generated` is the class that protoc makes of a service, and `Handlers` one of its members.
template <class Generated, class Handlers = typename Generated::Service>
class ServiceOf : public Service, public Handlers {
 public:
  grpc::Service& grpc_service() final { return *this; }
  const char* name() const final { return Generated::service_full_name(); }
};

std::unique_ptr<Service> MakeEnvService(Host& host);
std::unique_ptr<Service> MakeAgentService(Host& host);
std::unique_ptr<Service> MakeTrainingService(Host& host);
std::unique_ptr<Service> MakePlanningService(Host& host);
std::unique_ptr<Service> MakeMdpFileService(Host& host);
std::unique_ptr<Service> MakeSelfPlayService(Host& host);
std::unique_ptr<Service> MakeTableService(Host& host);
std::unique_ptr<Service> MakeRolloutService(Host& host);
// DeepMind's dm_env_rpc.
std::unique_ptr<Service> MakeDmEnvService(Host& host);
// Reports on the services with these names. No limit refuses a check, but a watch is a stream.
std::unique_ptr<Service> MakeHealthService(std::vector<std::string> names, Quota& streams);

}  // namespace rlserve
