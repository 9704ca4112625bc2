FROM python:3.11-slim-bookworm AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/matchbus \
    && /opt/matchbus/bin/pip install --no-cache-dir --constraint requirements.txt .

# Physics depends on the C library, so all workers must run one base image.
FROM python:3.11-slim-bookworm
# As process 1, it reaps the children of a role that has died under `matchbus up`.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends tini \
    && rm -r /var/lib/apt/lists/*
COPY --from=build /opt/matchbus /opt/matchbus
ENV PATH=/opt/matchbus/bin:$PATH \
    MATCHBUS_HOST=0.0.0.0 \
    MATCHBUS_METRICS_HOST=0.0.0.0 \
    MATCHBUS_METRICS_PORT=9100
USER 10001:10001
EXPOSE 8081 7777 7778 7779 9100
ENTRYPOINT ["tini", "--", "matchbus"]
CMD ["--help"]
