# docker build --build-arg BINARY=ncmp-gateway --build-arg VERSION=v0.1.0 --tag ncmp/ncmp-gateway:v0.1.0 .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY . .
ARG TARGETOS TARGETARCH VERSION
# All binaries at once, so that the images share this layer.
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    GOOS=$TARGETOS GOARCH=$TARGETARCH make install PREFIX=/out VERSION="$VERSION" && mkdir -p /writable/data /writable/tmp

FROM scratch
ARG BINARY=ncmp-gateway
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/bin/$BINARY /app
# A new volume takes the owner of the directory that it covers.
COPY --from=build --chown=65532:65532 /writable/ /
ENV NCMP_DATA_DIR=/data
USER 65532:65532
ENTRYPOINT ["/app"]
