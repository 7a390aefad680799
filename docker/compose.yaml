# Three replicas behind HAProxy, at http://127.0.0.1:8080:
#     docker compose -f docker/compose.yaml up --build
name: samepad

x-replica: &replica
  build:
    context: ..
    dockerfile: docker/Dockerfile
  environment:
    SAMEPAD_DRAIN_DELAY: "2" # HAProxy needs a second to see /readyz fail
  stop_grace_period: 70s # the drain delay and the deadline
  restart: unless-stopped
  mem_limit: 4g
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  replica-1: *replica
  replica-2: *replica
  replica-3: *replica
  balancer:
    image: docker.io/library/haproxy:2.8-alpine
    ports: ["127.0.0.1:8080:8080"]
    volumes: ["./haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro"]
    depends_on: [replica-1, replica-2, replica-3]
    restart: unless-stopped
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
