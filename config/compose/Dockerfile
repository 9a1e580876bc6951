FROM python:3.12-slim AS build
COPY pyproject.toml README.md /source/
COPY monitor /source/monitor
COPY adapters /source/adapters
RUN python -m venv /opt/deformon && /opt/deformon/bin/pip install --no-cache-dir /source

FROM python:3.12-slim
COPY --from=build /opt/deformon /opt/deformon
RUN useradd --system --uid 10001 deformon && install -d -o deformon /state /etc/grafana/provisioning
ENV PATH=/opt/deformon/bin:$PATH
USER deformon
ENTRYPOINT ["deformon"]
