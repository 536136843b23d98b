#include "client/cli/server_flags.h"

#include <iostream>

#include "core/status.h"

namespace rlserve::cli {

std::vector<Parameter> ServerFlags::Parameters() {
  const auto not_negative = [this](const std::string& text) {
    RETURN_IF_ERROR(Real(reconnect_)(text));
    return reconnect_ < 0.0 ? Invalid("must not be negative") : absl::OkStatus();
  };
  std::vector<Parameter> parameters = {
      {"--token-file FILE", "A file that holds your token ($RLSERVE_TOKEN_FILE, or $RLSERVE_TOKEN)",
       Text(credentials_.token_file)},
      {"--tls", "Use TLS, and trust the system's authorities ($RLSERVE_TLS)",
       Switch(credentials_.tls)},
      {"--ca FILE", "Use TLS, and trust these authorities ($RLSERVE_CA)",
       Text(credentials_.ca_file)},
      {"--tls-name NAME", "The name in the server's certificate, if not HOST ($RLSERVE_TLS_NAME)",
       Text(credentials_.tls_name)},
      {"--cert FILE", "Your certificate, for mutual TLS ($RLSERVE_CERT)",
       Text(credentials_.cert_file)},
      {"--key FILE", "Its private key ($RLSERVE_KEY)", Text(credentials_.key_file)},
      {"--insecure", "Send a token beyond loopback without TLS ($RLSERVE_INSECURE)",
       Switch(credentials_.insecure)},
      {"--reconnect SECONDS", "How long to wait for a server that is lost (default: 60)",
       not_negative},
      {"--call-timeout SECONDS",
       "How long to wait for an answer (default: 600; a day for long work)",
       Positive(call_timeout_)},
  };
  for (Parameter& parameter : parameters) {
    parameter.read = [this, spelling = parameter.spelling,
                      read = parameter.read](const std::string& text) {
      words_.push_back(spelling.substr(0, spelling.find(' ')));
      if (words_.back() != spelling) words_.push_back(text);
      return read(text);
    };
  }
  return parameters;
}

ConnectOptions ServerFlags::Options() const {
  ConnectOptions options{.credentials = credentials_};
  if (reconnect_) options.reconnect = absl::Seconds(*reconnect_);
  if (call_timeout_) options.call_timeout = absl::Seconds(*call_timeout_);
  options.on_outage = [](const std::string& news) { std::cerr << "\nrlserve: " + news + "\n"; };
  return options;
}

}  // namespace rlserve::cli
