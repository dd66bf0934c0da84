# From a checkout:  docker compose -f deploy/compose.yaml up -d --build
#
# Settings go in orderhub.env beside this file, one a line, such as
#   ORDERHUB_ALERTS_DINGTALK_URL='https://oapi.dingtalk.com/robot/send?access_token=...'
# docs/configuration.md lists them.
name: orderhub

services:
  orderhub:
    build: ..
    image: orderhub
    pull_policy: build
    restart: unless-stopped
    env_file:
      - path: orderhub.env
        required: false
    ports:
      # Docker's published ports bypass the host's firewall. Remove "127.0.0.1:"
      # once the hub has TLS, or leave it and put an HTTPS proxy in front.
      - "127.0.0.1:8080:8080"
    volumes:
      # The orders. "docker compose down -v" deletes them.
      - data:/data
    # Time to finish what the hub has taken.
    stop_grace_period: 1m
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    logging:
      driver: local
      options: {max-size: 50m, max-file: "10"}

volumes:
  data:
