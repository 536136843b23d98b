#include "server/access/tls.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "core/status.h"

namespace rlserve {
namespace {

// Without it, OpenSSL would ask at the terminal.
int NoPassphrase(char*, int, int, void*) { return -1; }

std::shared_ptr<BIO> Reader(const std::string& text) {
  return {BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_free};
}

absl::StatusOr<std::vector<std::shared_ptr<X509>>> Certificates(const std::string& text,
                                                                const char* flag) {
  const std::shared_ptr<BIO> reader = Reader(text);
  std::vector<std::shared_ptr<X509>> certificates;
  while (X509* next = PEM_read_bio_X509(reader.get(), nullptr, NoPassphrase, nullptr)) {
    certificates.emplace_back(next, X509_free);
  }
  if (certificates.empty() || ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE) {
    return Invalid(flag, " must hold certificates in PEM, each beginning -----BEGIN CERTIFICATE");
  }
  return certificates;
}

absl::Status Identify(const Tls::Texts& texts, SSL_CTX* context) {
  ASSIGN_OR_RETURN(const auto chain, Certificates(texts.certificate, "--tls-cert"));
  for (const std::shared_ptr<X509>& link : chain) {
    if ((link == chain.front() ? SSL_CTX_use_certificate(context, link.get())
                               : SSL_CTX_add1_chain_cert(context, link.get())) != 1) {
      const char* reason = ERR_reason_error_string(ERR_peek_last_error());
      return Invalid("--tls-cert cannot be used: ", absl::NullSafeStringView(reason));
    }
  }
  const std::shared_ptr<EVP_PKEY> key(
      PEM_read_bio_PrivateKey(Reader(texts.key).get(), nullptr, NoPassphrase, nullptr),
      EVP_PKEY_free);
  if (key == nullptr)
    return Invalid("--tls-key must hold a private key in PEM, with no passphrase");
  if (SSL_CTX_use_PrivateKey(context, key.get()) != 1 || SSL_CTX_check_private_key(context) != 1) {
    return Invalid("--tls-key is not the key of the first certificate in --tls-cert");
  }
  return absl::OkStatus();
}

absl::Status Trust(const std::string& client_ca, SSL_CTX* context) {
  ASSIGN_OR_RETURN(const auto authorities, Certificates(client_ca, "--client-ca"));
  for (const std::shared_ptr<X509>& authority : authorities) {
    X509_STORE_add_cert(SSL_CTX_get_cert_store(context), authority.get());
    SSL_CTX_add_client_CA(context, authority.get());
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::shared_ptr<const Tls>> Tls::Parse(Texts texts) {
  // An error left in this thread's queue would be blamed on its next handshake.
  const absl::Cleanup forget = [] { ERR_clear_error(); };
  const auto tls = std::make_shared<Tls>();
  tls->context_.reset(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  RETURN_IF_ERROR(Identify(texts, tls->context()));
  if (!texts.client_ca.empty()) RETURN_IF_ERROR(Trust(texts.client_ca, tls->context()));
  tls->texts_ = std::move(texts);
  return tls;
}

bool Tls::Covers(const std::string& host) const {
  return X509_check_host(SSL_CTX_get0_certificate(context()), host.data(), host.size(), 0,
                         nullptr) == 1;
}

bool Tls::expired() const {
  return X509_cmp_current_time(X509_get0_notAfter(SSL_CTX_get0_certificate(context()))) < 0;
}

}  // namespace rlserve
