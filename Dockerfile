# docker build --build-arg VERSION=1.0.0 -t orderhub .
#
# Where the public images or modules are out of reach, point BUILD_IMAGE and
# GOPROXY at mirrors. BASE_IMAGE can be any image, if you want a shell.
ARG BUILD_IMAGE=golang:1.26
ARG BASE_IMAGE=scratch

FROM ${BUILD_IMAGE} AS build
ARG GOPROXY
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=dev
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X main.version=${VERSION}" -o /out/bin/orderhub . \
    && mkdir -m 0700 /out/data \
    && mkdir -p /out/root/tmp && chmod 1777 /out/root/tmp

FROM ${BASE_IMAGE}
# Pushes and alerts need the certificates, and SQLite a /tmp. Time zones are in the binary.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/root/ /
COPY --from=build /out/bin/orderhub /usr/local/bin/orderhub
COPY --from=build --chown=65532:65532 /out/data /data
USER 65532:65532
WORKDIR /data
ENV ORDERHUB_LISTEN=0.0.0.0:8080 ORDERHUB_DATA_DIR=/data
VOLUME /data
EXPOSE 8080
HEALTHCHECK --interval=30s --timeout=10s --start-period=1m CMD ["/usr/local/bin/orderhub", "health"]
ENTRYPOINT ["/usr/local/bin/orderhub"]
CMD ["serve"]
