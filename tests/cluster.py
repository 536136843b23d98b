"""A real Kubernetes control plane with no nodes, and a stand-in for the kubelet."""

import base64
import contextlib
import http.client
import json
import os
import secrets
import ssl
import subprocess

from certificates import Authority
from containers import DEPLOY, Container, Image, output, volume
from harness import eventually, http_status

CHART = DEPLOY / "helm/rlserve"
# An address of the pod that is in no certificate.
POD_IP = "127.0.0.2"


@contextlib.contextmanager
def control_plane(folder):
    """Yields the path of its kubeconfig. It takes the usual ports, so give it a private network."""
    authority, token = Authority(folder, "cluster"), secrets.token_hex()
    certificate, key = authority.issue("apiserver")
    (users := folder / "users.csv").write_text(f"{token},admin,admin,system:masters\n")
    address = {"server": "https://127.0.0.1:6443", "certificate-authority": str(authority.path)}
    (config := folder / "kubeconfig").touch(0o600)
    config.write_text(
        json.dumps(
            {
                "clusters": [{"name": "test", "cluster": address}],
                "users": [{"name": "test", "user": {"token": token}}],
                "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
                "current-context": "test",
            }
        )
    )
    with contextlib.ExitStack() as stack:

        def start(*command):
            log = stack.enter_context((folder / f"{command[0]}.log").open("w"))
            process = stack.enter_context(subprocess.Popen(command, stdout=log, stderr=log))
            stack.callback(process.kill)
            return process

        start("etcd", f"--data-dir={folder}/etcd")
        apiserver = start(
            "kube-apiserver",
            "--etcd-servers=http://127.0.0.1:2379",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            f"--tls-cert-file={certificate}",
            f"--tls-private-key-file={key}",
            f"--token-auth-file={users}",
            "--service-account-issuer=test",
            f"--service-account-key-file={certificate}",
            f"--service-account-signing-key-file={key}",
        )

        def ready():
            assert apiserver.poll() is None, (folder / "kube-apiserver.log").read_text()
            context = ssl.create_default_context(cafile=authority.path)
            bearer = {"Authorization": f"Bearer {token}"}
            with contextlib.suppress(OSError):
                return http_status("127.0.0.1:6443", "/readyz", bearer, context).status == 200

        eventually(ready, seconds=120)
        start(
            "kube-controller-manager",
            f"--kubeconfig={config}",
            "--controllers=serviceaccount,statefulset,deployment,replicaset",
            "--leader-elect=false",
            "--secure-port=0",
        )
        yield config


class Namespace:
    """A new one, which enforces the restricted Pod Security Standard."""

    def __init__(self, folder):
        self.name, self.folder = f"test-{secrets.token_hex(4)}", folder
        labels = {"pod-security.kubernetes.io/enforce": "restricted"}
        self.create("Namespace", self.name, labels=labels)

    def kubectl(self, *arguments, **options):
        return output("kubectl", "--namespace", self.name, *arguments, **options)

    def create(self, kind, name, version="v1", labels=None, **fields):
        metadata = {"name": name, "labels": labels}
        manifest = {"apiVersion": version, "kind": kind, "metadata": metadata, **fields}
        self.kubectl("create", "--validate=false", "--filename=-", input=json.dumps(manifest))

    def get(self, kinds, *flags):
        return json.loads(self.kubectl("get", kinds, *flags, "--output=json"))["items"]

    def secrets(self):
        return {
            secret["metadata"]["name"]: {k: base64.b64decode(v) for k, v in secret["data"].items()}
            for secret in self.get("secrets", "--field-selector=type!=helm.sh/release.v1")
        }

    def install(self, release, values):
        """Installs or upgrades the chart, and returns its notes."""
        values = json.dumps({"image": {"repository": "example/rlserve"}, **values})
        command = ["helm", "upgrade", "--install", release, CHART, "--namespace", self.name]
        return output(*command, "--values=-", input=values).partition("NOTES:")[2]

    def pod(self, component):
        """One that the controllers have made, and so one that was admitted."""
        selector = f"--selector=app.kubernetes.io/component={component}"
        return eventually(lambda: self.get("pods", selector))[0]

    def run(self, pod, binary):
        """Gives the pod its volumes and the services' names, and starts its container."""
        spec, image, stored = pod["spec"], Image(), self.secrets()
        (container,) = spec["containers"]
        context = spec["securityContext"]
        files, volumes = {}, {}
        for mount in container["volumeMounts"]:
            (source,) = [entry for entry in spec["volumes"] if entry["name"] == mount["name"]]
            folder = self.folder / f"{pod['metadata']['name']}-{mount['name']}"
            volume(folder, 0, context["fsGroup"], 0o2775)
            (files if mount.get("readOnly") else volumes)[mount["mountPath"]] = folder
            for part in source.get("projected", {}).get("sources", []):
                for item in part["secret"]["items"]:
                    path = folder / item["path"]
                    path.write_bytes(stored[part["secret"]["name"]][item["key"]])
                    os.chmod(path, source["projected"]["defaultMode"])
        names = [service["metadata"]["name"] for service in self.get("services")]
        return Container(
            binary,
            image.entrypoint + container["args"],
            context["runAsUser"],
            files,
            volumes,
            image.environment,
            hosts=[f"{name}.{self.name}.svc" for name in names],
            memory=int(container["resources"]["limits"]["memory"].removesuffix("Gi")) << 30,
        )


def port_of(pod, name):
    (container,) = pod["spec"]["containers"]
    return next(port["containerPort"] for port in container["ports"] if port["name"] == name)


def passes(pod, probe, **headers):
    """As the kubelet does, it brings no credentials and checks no certificate."""
    request = pod["spec"]["containers"][0][probe]["httpGet"]
    context = None
    if request["scheme"] == "HTTPS":
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    address = f"{POD_IP}:{port_of(pod, request['port'])}"
    with contextlib.suppress(OSError, http.client.HTTPException):
        return http_status(address, request["path"], headers, context).status == 200
