# Orderhub's settings. Every value here is the default, so keep only what you change.
#
#   orderhub check --config config.yaml    validates the file and prints the result
#   orderhub serve --config config.yaml
#
# The environment wins over this file: alerts.email.password is
# ORDERHUB_ALERTS_EMAIL_PASSWORD. Durations need a unit: 90s, 15m, 24h.

# Where the API and the pages listen. 0.0.0.0:8080 opens them to other machines.
listen: 127.0.0.1:8080
# The hub's address as people open it, for links in alerts: https://orders.example.com
public_url: ""
# PEM files that turn on TLS, for HTTP and for intake.listen. Give both or neither.
tls:
  cert_file: ""
  key_file: ""

# Holds orderhub.db and broker/. Paths are relative to this file.
data_dir: data
# An ISO 4217 code. It cannot change once there are orders.
currency: CNY
# For stores that name no zone of their own. Change it along with the currency.
timezone: Asia/Shanghai
# en or zh, for alerts and tickets. Pages follow the browser.
language: en
# Lets scripts act as an admin. 32 characters or more (openssl rand -hex 32); empty means none.
admin_token: ""

log:
  level: info # debug, info, warn or error
  format: text # or json

orders:
  # An order still unpaid after this is cancelled. At most 168h.
  pay_within: 15m
  # A paid order that its store has not accepted after this raises an alert.
  accept_within: 3m
  # A paid order that has not reached its store after this is cancelled, and a
  # refund is owed. Counts afresh when the hub starts; 0s means never.
  deliver_within: 15m
  # After this a ready order counts as completed, and any other open one raises an alert.
  complete_after: 6h
  # How long a payment or status report that came early waits for its turn.
  hold_for: 5m
  # No deadline or age limit left from before a start fires this soon after it.
  startup_grace: 1m
  # When a store's business day, and its pickup numbers, begin, by its own clock.
  day_starts: "04:00"

# Events on their way to stores and apps.
delivery:
  # How long a receiver has to answer one push.
  timeout: 5s
  # The pauses between attempts, with a little jitter. The last one repeats.
  backoff: [1s, 2s, 4s, 8s, 15s]
  # Past either limit, an event becomes a dead letter and an alert.
  max_deliver: 0 # attempts in all; 0 means no limit
  max_age: 24h # 0s means no limit
  # A store that is silent this long is offline, and gets no new unpaid orders.
  offline_after: 2m

# Set at least one channel: docs/alert-channels.md shows how.
alerts:
  # How long to gather related faults into one message.
  group_wait: 5s
  # This many messages waiting on any one queue raise an alert.
  backlog: 200
  # Fetched every minute while the hub is healthy. Point it at a monitor that
  # complains when the calls stop, as a dead hub cannot raise its own alarm.
  heartbeat_url: ""
  email:
    host: "" # such as smtp.exmail.qq.com; empty means no e-mail
    port: 465
    tls: implicit # implicit (port 465), starttls (port 587) or none
    username: ""
    password: "" # for QQ and 163 mail, the authorisation code
    from: "" # most providers insist that this is the username
    to: [] # such as [ops@example.com, owner@example.com]
  dingtalk:
    url: "" # the group robot's webhook address; empty means no DingTalk
    secret: "" # its signing secret, SEC...
    keyword: "" # one of its keywords, if it has any
    at_mobiles: [] # members to mention, by mobile number

# The queue entrance, for apps that place orders through NATS. Set listen or url, not both.
intake:
  listen: "" # host:port opens the embedded NATS server to apps
  url: "" # an existing NATS cluster: nats://a:4222,nats://b:4222,nats://c:4222
  credentials_file: "" # the hub's .creds file for that cluster
  replicas: 3 # copies of the queue on that cluster

backup:
  dir: backups # relative to data_dir; another disk is better
  every: 24h # 0s means none
  keep: 3
