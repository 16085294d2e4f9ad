# Build from the repository's root: docker build -f deploy/Dockerfile -t askback .
FROM python:3.11-slim AS build
WORKDIR /source
RUN python -m venv /opt/askback
COPY requirements.txt ./
RUN /opt/askback/bin/pip install --no-cache-dir --no-deps -r requirements.txt
COPY pyproject.toml README.md LICENSE ./
COPY events events
COPY projections projections
COPY service service
# With --build-arg EXTRAS=otlp the image can export spans.
ARG EXTRAS=
RUN /opt/askback/bin/pip install --no-cache-dir --constraint requirements.txt ".${EXTRAS:+[$EXTRAS]}"

FROM python:3.11-slim
RUN useradd --uid 10001 --home-dir /var/lib/askback --no-create-home askback \
    && install --directory --owner askback --mode 700 /var/lib/askback
COPY --from=build /opt/askback /opt/askback
ENV PATH=/opt/askback/bin:$PATH ASKBACK_HOME=/var/lib/askback
USER 10001
WORKDIR /var/lib/askback
VOLUME /var/lib/askback
EXPOSE 8470
ENTRYPOINT ["askback"]
CMD ["server", "--host", "0.0.0.0"]
