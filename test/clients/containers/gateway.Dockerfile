FROM debian:bookworm-slim
COPY snowflake-gateway_*.deb /tmp/
RUN apt-get update && apt-get install -y --no-install-recommends /tmp/*.deb
USER 65534
ENTRYPOINT ["snowflake-gateway", "--listen=0.0.0.0:8080"]
