#include "server/server.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <malloc.h>
#include <sys/resource.h>

#include <csignal>
#include <filesystem>

#include "core/page_path.h"
#include "server/access/gate.h"
#include "server/access/grpc_port.h"
#include "server/address.h"
#include "server/hosting/host.h"
#include "server/log.h"
#include "server/metrics/exposition.h"
#include "server/periodic.h"
#include "server/services/service.h"
#include "server/services/stream_driver.h"
#include "server/web/http_server.h"
#include "server/web/page.h"

namespace rlserve {
namespace {

// Recovery reads a file of the journal whole.
constexpr double kMaxJournalMib = 4096;
// A connection whose peer has vanished is closed, and what it held freed, within twice this time.
constexpr int kKeepaliveMilliseconds = 30'000;
// Clients ping to learn that the server still runs. By default gRPC hangs up on those who do.
constexpr int kShortestPingMilliseconds = 1000;
// Half of the second within which a stream's steps are to be on disk.
constexpr absl::Duration kSyncInterval = absl::Milliseconds(500);
// How long the calls under way at shutdown may take to finish before they are cancelled.
constexpr auto kShutdownGrace = std::chrono::milliseconds(300);
// The most to which glibc raises M_MMAP_THRESHOLD by itself, with M_TRIM_THRESHOLD at twice that.
constexpr int kLargestReusedBytes = 32 << 20;

void PrepareProcess() {
  // Debian builds Abseil with a lock-order checker that would slow every lock, gRPC's included.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  std::signal(SIGPIPE, SIG_IGN);
  // A limit on the size of files is then a full disk like any other.
  std::signal(SIGXFSZ, SIG_IGN);
  // Each of the allocator's arenas keeps the most that it has ever held, and calls wander from
  // thread to thread. With its default of eight for each core, a server would grow for hours.
  mallopt(M_ARENA_MAX, std::max(2, AvailableCores()));
  // Large messages would otherwise often get new pages, which costs as much as filling them.
  mallopt(M_MMAP_THRESHOLD, kLargestReusedBytes);
  mallopt(M_TRIM_THRESHOLD, 2 * kLargestReusedBytes);
  // Every loaded agent and every connection takes a descriptor.
  if (rlimit files; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
}

// Hands freed memory back to the system, once much less is reserved than at the `peak`.
void ReturnMemory(const Quota& memory, int64_t& peak) {
  constexpr int64_t kWorthwhileBytes = 64 << 20;
  const int64_t reserved = memory.used();
  peak = std::max(peak, reserved);
  if (peak - reserved < kWorthwhileBytes) return;
  malloc_trim(0);
  peak = reserved;
}

std::optional<std::filesystem::space_info> SpaceFor(const std::filesystem::path& state_dir) {
  std::error_code error;
  std::filesystem::path folder = std::filesystem::absolute(state_dir, error);
  // The state directory is made with the first agent.
  while (!std::filesystem::exists(folder, error) && folder.has_relative_path()) {
    folder = folder.parent_path();
  }
  const std::filesystem::space_info space = std::filesystem::space(folder, error);
  return error ? std::nullopt : std::optional(space);
}

absl::Status CheckOptions(const ServerOptions& options) {
  if (options.threads < 0 || options.threads > ServerOptions::kMaxThreads) {
    return Invalid("--threads is ", options.threads, ", but takes 0 (all cores) to ",
                   ServerOptions::kMaxThreads);
  }
  if (!(options.save_seconds > 0)) return Invalid("--save-interval must be above 0");
  if (!(options.journal_mib > 0 && options.journal_mib <= kMaxJournalMib)) {
    return Invalid("--journal-size takes above 0 to ", kMaxJournalMib, " MiB");
  }
  if (options.state_dir.empty()) return Invalid("--state-dir is empty");
  return absl::OkStatus();
}

}  // namespace

// In the order in which they start. They stop in the opposite one.
struct Server::Parts {
  absl::Status StartGrpc(Address& address);
  void ReloadAccess(bool at_once);
  std::string Metrics() const;

  Host host;
  std::filesystem::path state_dir = {};
  std::unique_ptr<Gate> gate = {};
  std::string address = {};
  std::string http_address = {};
  std::vector<std::unique_ptr<Service>> services = {};
  std::unique_ptr<StreamDriver> driver = {};
  std::unique_ptr<grpc::Server> grpc = {};
  Page page{host};
  std::unique_ptr<HttpServer> http = {};
  std::optional<Periodic> tidier = {};
  std::optional<Periodic> syncer = {};
  std::optional<Periodic> saver = {};
};

absl::Status Server::Parts::StartGrpc(Address& listen) {
  grpc::ServerBuilder builder;
  const std::string wanted = listen.ToString();
  builder.AddListeningPort(wanted, GuardedCredentials(*gate, host.counters), &listen.port);
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, kKeepaliveMilliseconds);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, kKeepaliveMilliseconds);
  // Newer versions of gRPC time a ping by this instead.
  builder.AddChannelArgument("grpc.http2.ping_timeout_ms", kKeepaliveMilliseconds);
  // By default, a connection that has no call is never pinged, and may not ping.
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS,
                             kShortestPingMilliseconds);
  builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
  builder.SetMaxReceiveMessageSize(static_cast<int>(host.quotas.limits.request_bytes));
  std::vector<std::string> names;
  for (const auto make : {MakeEnvService, MakeAgentService, MakeTrainingService,
                          MakePlanningService, MakeMdpFileService, MakeSelfPlayService,
                          MakeTableService, MakeRolloutService, MakeDmEnvService}) {
    names.push_back(services.emplace_back(make(host))->name());
  }
  services.push_back(MakeHealthService(std::move(names), host.quotas.streams));
  for (const auto& service : services) builder.RegisterService(&service->grpc_service());
  // Queues hand events to each other through the kernel, so more pay only on a large machine.
  driver = std::make_unique<StreamDriver>(builder, std::max(1, host.team.size() / 4),
                                          host.quotas.streams, host.open_streams);
  grpc = builder.BuildAndStart();
  if (grpc == nullptr) return NotNow("cannot listen on ", wanted, "; choose another with --listen");
  address = listen.ToString();
  host.store.set_holder(address);
  for (const std::unique_ptr<Service>& service : services) service->Start(*driver);
  driver->Start();
  return absl::OkStatus();
}

void Server::Parts::ReloadAccess(bool at_once) {
  gate->Reload(at_once);
  host.open_streams.EndUnwelcome(*gate);
}

std::string Server::Parts::Metrics() const {
  std::vector<v1::AgentInfo> agents;
  for (const std::shared_ptr<Agent>& agent : host.agents.Loaded())
    agents.push_back(agent->Summary());
  std::vector<v1::Run> runs;
  for (const std::shared_ptr<Run>& run : host.runs.All()) runs.push_back(run->Status());
  return RenderMetrics({host.counters, host.quotas, agents, runs, SpaceFor(state_dir)});
}

absl::StatusOr<std::unique_ptr<Server>> Server::Start(ServerOptions options, EnvRegistry envs,
                                                      AlgorithmRegistry algorithms) {
  RETURN_IF_ERROR(CheckOptions(options));
  static std::once_flag prepared;
  std::call_once(prepared, PrepareProcess);
  ConfigureLog(options.quiet);
  ASSIGN_OR_RETURN(std::unique_ptr<Gate> gate, Gate::Open(options.access));
  const bool anywhere = options.insecure || (gate->encrypts() && gate->authenticates());
  ASSIGN_OR_RETURN(Address listen, ListeningAddress(options.listen, "--listen", anywhere));
  ASSIGN_OR_RETURN(const Address http, ListeningAddress(options.http, "--http", anywhere));
  options.access.http_hosts.push_back(options.http);

  std::unique_ptr<Server> server(new Server(std::unique_ptr<Parts>(
      new Parts{{std::move(envs),
                 std::move(algorithms),
                 Team(options.threads == 0 ? AvailableCores() : options.threads),
                 Store(options.state_dir),
                 {options.limits},
                 static_cast<int64_t>(options.journal_mib * (1 << 20))}})));
  Parts& parts = *server->parts_;
  parts.host.envs.opponents = &parts.host.opponents;
  parts.state_dir = options.state_dir;
  const bool shares_host = http.host == listen.host || http.host == "0.0.0.0" || http.host == "::";
  if (!shares_host) parts.host.http.host = http.host;
  parts.host.http.tls = gate->encrypts();
  parts.gate = std::move(gate);
  parts.host.store.Sweep();
  if (options.resume_runs) parts.host.resumer.Survey(parts.host.store);
  RETURN_IF_ERROR(parts.StartGrpc(listen));
  ASSIGN_OR_RETURN(parts.http, HttpServer::Start(http, *parts.gate, options.access.http_hosts,
                                                 parts.page, PagePath(options.access.private_token),
                                                 [&parts] { return parts.Metrics(); }));
  parts.http_address = parts.http->address().ToString();
  parts.host.http.port = parts.http->address().port;
  parts.tidier.emplace(absl::Seconds(1), [&parts, peak = int64_t{0}]() mutable {
    for (const std::unique_ptr<Service>& service : parts.services) service->Tidy();
    parts.ReloadAccess(/*at_once=*/false);
    ReturnMemory(parts.host.quotas.memory, peak);
  });
  parts.syncer.emplace(kSyncInterval, [&parts] { parts.host.agents.SyncJournals(); });
  parts.saver.emplace(absl::Seconds(options.save_seconds), [&parts] {
    parts.host.agents.ExpireLanes();
    parts.host.agents.BeginSaving();  // A failure is logged and counted, and tried again.
  });
  return server;
}

Server::Server(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {}

Server::~Server() { Shutdown().IgnoreError(); }

const std::string& Server::address() const { return parts_->address; }
const std::string& Server::http_address() const { return parts_->http_address; }

void Server::ReloadAccess() { parts_->ReloadAccess(/*at_once=*/true); }

absl::Status Server::Shutdown() {
  Parts& parts = *parts_;
  if (parts.grpc == nullptr) return absl::OkStatus();
  for (const std::unique_ptr<Service>& service : parts.services) service->BeginClosing();
  parts.page.BeginClosing();
  parts.host.agents.BeginClosing();
  parts.host.opponents.BeginClosing();
  parts.host.runs.Close();
  parts.saver.reset();
  parts.tidier.reset();
  parts.grpc->Shutdown(std::chrono::system_clock::now() + kShutdownGrace);
  parts.driver->Stop();
  parts.grpc.reset();
  parts.host.resumer.AwaitAll();
  // Nothing can be acknowledged from here on, so this save holds everything that was.
  absl::Status saved = parts.host.agents.SaveAll();
  parts.syncer.reset();
  parts.http.reset();
  return saved;
}

}  // namespace rlserve
