"""Certificates that are made when the tests run."""

import subprocess


class Authority:
    """Its own certificate is at `path`."""

    def __init__(self, folder, name):
        self._folder = folder
        self.path, self._key = self._make(name)

    def issue(self, name, names="DNS:localhost,IP:127.0.0.1"):
        """Returns the paths of a certificate and its key."""
        extensions = "-addext", f"subjectAltName={names}", "-addext", "basicConstraints=CA:FALSE"
        return self._make(name, "-CA", self.path, "-CAkey", self._key, *extensions)

    def _make(self, name, *flags):
        certificate, key = self._folder / f"{name}.pem", self._folder / f"{name}.key"
        command = ["openssl", "req", "-x509", "-days", "2", "-subj", f"/CN={name}", "-nodes"]
        command += ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1"]
        command += ["-out", certificate, "-keyout", key, *flags]
        subprocess.run(command, check=True, capture_output=True)
        return certificate, key
