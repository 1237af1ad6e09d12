# BUNDLE=./bundles/shop REFERENCE_AGENT_TOKEN=... docker compose up
services:
  app:
    build: .
    command: ["--writable"]
    user: "${OWNER:-1000:1000}"
    environment:
      REFERENCE_AGENT_TOKEN: "${REFERENCE_AGENT_TOKEN:?Set it to a long random text}"
    volumes:
      - "${BUNDLE:?Set it to the folder of the bundle}:/bundle"
    ports:
      - "127.0.0.1:8000:8000"  # it speaks plain HTTP: let others in through a TLS proxy
    cap_drop: [ALL]
    restart: unless-stopped
