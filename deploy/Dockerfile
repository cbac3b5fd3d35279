# From the repository's root: docker build -f deploy/Dockerfile -t softsense .
FROM python:3.11.14-slim-bookworm AS base

FROM base AS build
COPY . /source
RUN python -m venv /opt/softsense \
 && /opt/softsense/bin/pip install --no-cache-dir --constraint /source/deploy/constraints.txt /source

FROM base
RUN groupadd --gid 10001 softsense \
 && useradd --uid 10001 --gid 10001 --home-dir /var/lib/softsense --shell /usr/sbin/nologin softsense \
 && install -d -o softsense -g softsense -m 750 /var/lib/softsense
COPY --from=build /opt/softsense /opt/softsense
ENV PATH=/opt/softsense/bin:$PATH PYTHONUNBUFFERED=1
# A number, so that Kubernetes can tell that it is not root.
USER 10001:10001
WORKDIR /var/lib/softsense
VOLUME /var/lib/softsense
EXPOSE 8080
ENTRYPOINT ["softsense"]
CMD ["run", "/etc/softsense/softsense.toml"]
