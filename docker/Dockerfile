# Any Debian or Ubuntu image will do to build on. The result holds only the binary and its libraries.
ARG BASE=docker.io/library/debian:bookworm-slim

FROM ${BASE} AS build
WORKDIR /source
COPY mk/need mk/need
RUN apt-get update -qq && apt-get install -qq --no-install-recommends make xz-utils && mk/need build
COPY . .
# These flags keep the image small. Nothing in it unwinds a stack, and loops stay aligned.
RUN make build/samepad \
        CFLAGS="-O2 -fno-asynchronous-unwind-tables -fno-align-functions -fno-align-jumps -fno-inline-functions" \
        LDFLAGS="-s -static-libstdc++ -static-libgcc -Wl,-z,pack-relative-relocs" && \
    docker/gather build/samepad /image

FROM scratch
COPY --from=build /image /
USER 65532:65532
WORKDIR /work
ENV SAMEPAD_HOST=0.0.0.0
EXPOSE 8080
HEALTHCHECK --interval=10s --timeout=5s CMD ["/samepad", "--check-health", "--flags-of=1"]
ENTRYPOINT ["/samepad"]
