# One image for the head, the workers and the command. From the repository's root:
#   docker build --file deploy/Dockerfile --tag teamwire:0.1.0 .
FROM python:3.12-slim

# KubeRay's health probes may call wget.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends wget \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 teamwire \
    && install --directory --owner teamwire /results

RUN --mount=target=/source,readwrite pip install --no-cache-dir "/source[cluster]"
COPY deploy/node-address deploy/ray.env deploy/start-node /opt/teamwire/
COPY examples /opt/teamwire/examples

USER 1000
ENV HOME=/home/teamwire
WORKDIR /results

# Without this file, Ray asks three clouds' metadata servers where it is running.
RUN echo '{}' >"$HOME/ray_bootstrap_config.yaml"

# Compile the simulations once, instead of in every new container. numba would compile for the very
# processor that builds the image. If every node has AVX2, add --build-arg PROCESSOR=x86-64-v3.
ARG PROCESSOR=generic
ENV NUMBA_CPU_NAME=$PROCESSOR NUMBA_CPU_FEATURES=""
RUN teamwire team --backend inline --actors 2 --steps 20 \
    && teamwire observe --backend inline --subset-size 6 --actors 2 --steps 20

CMD ["teamwire", "--help"]
