FROM python:3.11.13-slim-bookworm AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
RUN python -m venv /opt/pamas
WORKDIR /source
COPY requirements.txt ./
RUN /opt/pamas/bin/pip install --no-deps --requirement requirements.txt
COPY pyproject.toml README.md ./
COPY agents agents
COPY state state
COPY stream stream
COPY src src
RUN /opt/pamas/bin/pip install --no-deps . && /opt/pamas/bin/pip check
# `images` or `evidence`. An extra's own packages are not locked, and pdqhash may need a compiler.
ARG EXTRA=""
RUN if [ -n "$EXTRA" ]; then apt-get update && apt-get install --yes --no-install-recommends g++ \
    && /opt/pamas/bin/pip install --constraint requirements.txt ".[$EXTRA]" ; fi

FROM python:3.11.13-slim-bookworm
RUN groupadd --gid 10001 pamas \
    && useradd --uid 10001 --gid 10001 --home-dir /var/lib/pamas --create-home pamas
COPY --from=build /opt/pamas /opt/pamas
# Numba compiles for the CPU that it finds, so its cache lives on the volume, not in the image.
ENV PATH=/opt/pamas/bin:$PATH \
    NUMBA_CACHE_DIR=/var/lib/pamas/numba \
    PAMAS_STATE_DIR=/var/lib/pamas/state \
    PAMAS_METRICS__HOST=0.0.0.0 \
    PAMAS_METRICS__PORT=9464
USER 10001:10001
WORKDIR /var/lib/pamas
VOLUME /var/lib/pamas
EXPOSE 9464
ENTRYPOINT ["pamas"]
CMD ["run"]
