# From the repository's root: docker build -f deploy/Dockerfile -t rlserve .

# The package is for the release of Debian that it is built on.
ARG BASE=debian:12-slim

FROM ${BASE} AS build
COPY . /source
RUN /source/run package

FROM ${BASE}
RUN --mount=from=build,source=/source/build/package,target=/package \
    apt-get update && \
    apt-get install --yes --no-install-recommends ca-certificates /package/rlserve_*.deb && \
    rm -r /var/lib/apt/lists/* && \
    install -d -o 10001 -g 10001 -m 700 /var/lib/rlserve
# This makes /var/lib/rlserve the state directory of every command.
ENV XDG_STATE_HOME=/var/lib
USER 10001:10001
EXPOSE 50051 9464
ENTRYPOINT ["rlserve"]
CMD ["--help"]
