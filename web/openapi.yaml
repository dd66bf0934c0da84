openapi: 3.1.0
info:
  title: Orderhub
  version: "1"
  description: |
    Apps place and pay orders, stores receive them and report their progress, and admins look after both.

    - What got a 2xx is on disk. After no answer or a 5xx, send the same call again: a repeat changes nothing.
    - In a request, `null` is the same as absent, an empty body is `{}`, and an unknown member is refused.
    - Under `/v1`, a query parameter that no call knows is refused with 422.
    - An answer may gain members, so ignore those that you do not know. A member that does not apply yet is absent.
    - An app sees only the orders that it placed, and a store only its own, once they are paid. The rest are 404.
    - A body holds at most 256 KiB.
servers:
  - url: /
tags:
  - {name: Orders}
  - {name: Refunds}
  - {name: Events}
  - {name: Stores}
  - {name: Apps}
  - {name: Alerts}
  - {name: Reports}
  - {name: Hub}

paths:
  /v1/orders:
    post:
      tags: [Orders]
      operationId: placeOrder
      summary: Place an order
      description: |
        The same id with the same meaning is a repeat, however it is spelled and for ever; `payment` and `limits`
        are not compared. A store that is not open refuses the order, unless a payment comes with it or is held for it.
      security: [{app: []}]
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/NewOrder"}
      responses:
        "200":
          description: A repeat. The order as it is now.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Order"}
        "201":
          description: The new order.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Order"}
        "400": {$ref: "#/components/responses/Malformed"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Failure"}
    get:
      tags: [Orders]
      operationId: listOrders
      summary: List or search orders, newest first
      security: [{admin: []}, {app: []}, {store: []}]
      parameters:
        - {$ref: "#/components/parameters/StoreFilter"}
        - {name: status, in: query, description: "One status, or several with commas between them.", schema: {type: string}}
        - {name: day, in: query, description: "The business day of the payment, or until then of the placing.", schema: {$ref: "#/components/schemas/Day"}}
        - name: q
          in: query
          description: An order id, a payment id, a pickup number, or the last four or more digits of a phone number.
          schema: {$ref: "#/components/schemas/Text"}
        - {$ref: "#/components/parameters/Limit"}
        - {$ref: "#/components/parameters/Cursor"}
      responses:
        "200":
          description: A page of orders.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/OrderList"}
        "422": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/orders/{order}:
    parameters: [{$ref: "#/components/parameters/Order"}]
    get:
      tags: [Orders]
      operationId: getOrder
      summary: Read an order
      security: [{admin: []}, {app: []}, {store: []}]
      responses:
        "200":
          description: The order.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Order"}
        "404": {$ref: "#/components/responses/NotFound"}
        "422": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/orders/{order}/history:
    parameters: [{$ref: "#/components/parameters/Order"}]
    get:
      tags: [Orders]
      operationId: getHistory
      summary: Read an order's timeline, oldest first
      security: [{admin: []}, {app: []}, {store: []}]
      parameters:
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 500, default: 500}}
        - {$ref: "#/components/parameters/Cursor"}
      responses:
        "200":
          description: A page of the timeline.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/History"}
        "404": {$ref: "#/components/responses/NotFound"}
        "422": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/orders/{order}/payments:
    parameters: [{$ref: "#/components/parameters/Order"}]
    post:
      tags: [Orders]
      operationId: payOrder
      summary: Tell of a payment
      description: |
        The result is `applied` if it pays the order, and `duplicate` if it was sent before. It is `refund_due` if the
        order is cancelled or already paid, or the amount is not the total: all of it is then owed back.
      security: [{app: []}]
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/NewPayment"}
      responses:
        "200": {$ref: "#/components/responses/Outcome"}
        "202": {$ref: "#/components/responses/Held"}
        "400": {$ref: "#/components/responses/Malformed"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/orders/{order}/status:
    parameters: [{$ref: "#/components/parameters/Order"}]
    post:
      tags: [Orders]
      operationId: reportStatus
      summary: Report a step
      description: Reports may come twice and in any order. One whose `from` the order has yet to reach is held.
      security: [{admin: []}, {store: []}]
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Report"}
      responses:
        "200": {$ref: "#/components/responses/Outcome"}
        "202": {$ref: "#/components/responses/Held"}
        "400": {$ref: "#/components/responses/Malformed"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/orders/{order}/cancel:
    parameters: [{$ref: "#/components/parameters/Order"}]
    post:
      tags: [Orders]
      operationId: cancelOrder
      summary: Cancel an order
      description: An app may until the store accepts, and an admin until it is completed. What is left of its payment is owed back.
      security: [{admin: []}, {app: []}]
      requestBody:
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Cancellation"}
      responses:
        "200": {$ref: "#/components/responses/Outcome"}
        "400": {$ref: "#/components/responses/Malformed"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/orders/{order}/refunds:
    parameters: [{$ref: "#/components/parameters/Order"}]
    post:
      tags: [Refunds]
      operationId: refundPart
      summary: Owe back part of the payment
      security: [{admin: []}, {app: []}]
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/NewRefund"}
      responses:
        "200": {$ref: "#/components/responses/Outcome"}
        "400": {$ref: "#/components/responses/Malformed"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/orders/{order}/reprint:
    parameters: [{$ref: "#/components/parameters/Order"}]
    post:
      tags: [Orders]
      operationId: reprintOrder
      summary: Send the store an order.reprint
      security: [{admin: []}, {store: []}]
      requestBody:
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Reprint"}
      responses:
        "200": {$ref: "#/components/responses/Outcome"}
        "400": {$ref: "#/components/responses/Malformed"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Failure"}

  /v1/refunds:
    get:
      tags: [Refunds]
      operationId: listRefunds
      summary: List refunds, newest first
      security: [{admin: []}, {app: []}]
      parameters:
        - {name: status, in: query, schema: {type: string, enum: [due, settled]}}
        - {$ref: "#/components/parameters/Limit"}
        - {$ref: "#/components/parameters/Cursor"}
      responses:
        "200":
          description: A page of refunds.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/RefundList"}
        "422": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/refunds/{id}/settle:
    parameters: [{$ref: "#/components/parameters/ID"}]
    post:
      tags: [Refunds]
      operationId: settleRefund
      summary: Mark a refund as paid back
      security: [{admin: []}, {app: []}]
      requestBody:
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Settlement"}
      responses:
        "200":
          description: The refund, with a `result`.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Refund"}
        "400": {$ref: "#/components/responses/Malformed"}
        "404": {$ref: "#/components/responses/NotFound"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Failure"}

  /v1/feed:
    get:
      tags: [Events]
      operationId: readFeed
      summary: Wait for events
      description: It gives at most one event per order. What is not acknowledged within 30 s, or before a restart, comes again.
      security: [{app: []}, {store: []}]
      parameters:
        - name: wait
          in: query
          description: How long to wait for the first event. More than a minute counts as a minute.
          schema: {type: string, default: 25s}
        - {$ref: "#/components/parameters/Limit"}
      responses:
        "200":
          description: The waiting events, or none once `wait` has passed.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Feed"}
        "409": {$ref: "#/components/responses/Conflict"}
        "422": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/feed/ack:
    post:
      tags: [Events]
      operationId: acknowledgeEvents
      summary: Settle events from the feed
      security: [{app: []}, {store: []}]
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Acknowledgement"}
      responses:
        "200":
          description: Ids that are unknown, or settled already, are passed over.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Acknowledged"}
        "400": {$ref: "#/components/responses/Malformed"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Failure"}

  /v1/stores:
    get:
      tags: [Stores]
      operationId: listStores
      summary: List stores, newest first
      description: A store sees only itself.
      security: [{admin: []}, {app: []}, {store: []}]
      parameters:
        - {$ref: "#/components/parameters/Limit"}
        - {$ref: "#/components/parameters/Cursor"}
      responses:
        "200":
          description: A page of stores.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/StoreList"}
        "422": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/stores/{id}:
    parameters: [{$ref: "#/components/parameters/ID"}]
    get:
      tags: [Stores]
      operationId: getStore
      summary: Read a store
      security: [{admin: []}, {app: []}, {store: []}]
      responses:
        "200": {$ref: "#/components/responses/Store"}
        "404": {$ref: "#/components/responses/NotFound"}
        "422": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Failure"}
    put:
      tags: [Stores]
      operationId: putStore
      summary: Create a store, or change the members that are given
      security: [{admin: []}]
      requestBody:
        content:
          application/json:
            schema: {$ref: "#/components/schemas/StoreSettings"}
      responses:
        "200": {$ref: "#/components/responses/Store"}
        "201":
          description: The new store, with its token and signing secret. They are not shown again.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Store"}
        "400": {$ref: "#/components/responses/Malformed"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/stores/{id}/rotate:
    parameters: [{$ref: "#/components/parameters/ID"}]
    post:
      tags: [Stores]
      operationId: rotateStore
      summary: Give a store a new token and signing secret
      security: [{admin: []}]
      requestBody:
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Rotation"}
      responses:
        "200": {$ref: "#/components/responses/Store"}
        "400": {$ref: "#/components/responses/Malformed"}
        "404": {$ref: "#/components/responses/NotFound"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/stores/{id}/pause:
    parameters: [{$ref: "#/components/parameters/ID"}]
    post:
      tags: [Stores]
      operationId: pauseStore
      summary: Stop taking unpaid orders
      security: [{admin: []}, {store: []}]
      requestBody:
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Pause"}
      responses:
        "200": {$ref: "#/components/responses/Store"}
        "400": {$ref: "#/components/responses/Malformed"}
        "404": {$ref: "#/components/responses/NotFound"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/stores/{id}/resume:
    parameters: [{$ref: "#/components/parameters/ID"}]
    post:
      tags: [Stores]
      operationId: resumeStore
      summary: End a pause
      security: [{admin: []}, {store: []}]
      responses:
        "200": {$ref: "#/components/responses/Store"}
        "404": {$ref: "#/components/responses/NotFound"}
        "422": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/stores/{id}/trouble:
    parameters: [{$ref: "#/components/parameters/ID"}]
    post:
      tags: [Stores]
      operationId: reportTrouble
      summary: Raise or clear an alert about the store's own equipment
      security: [{admin: []}, {store: []}]
      requestBody:
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Trouble"}
      responses:
        "200": {$ref: "#/components/responses/Store"}
        "400": {$ref: "#/components/responses/Malformed"}
        "404": {$ref: "#/components/responses/NotFound"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/stores/{id}/ping:
    parameters: [{$ref: "#/components/parameters/ID"}]
    post:
      tags: [Stores]
      operationId: pingStore
      summary: Send a store a ping
      description: A push store is called at once. Any other finds the ping in its feed.
      security: [{admin: []}]
      responses:
        "200": {$ref: "#/components/responses/Store"}
        "404": {$ref: "#/components/responses/NotFound"}
        "422": {$ref: "#/components/responses/Invalid"}
        "502": {$ref: "#/components/responses/PingFailed"}
        default: {$ref: "#/components/responses/Failure"}

  /v1/apps:
    get:
      tags: [Apps]
      operationId: listApps
      summary: List apps, newest first
      security: [{admin: []}]
      parameters:
        - {$ref: "#/components/parameters/Limit"}
        - {$ref: "#/components/parameters/Cursor"}
      responses:
        "200":
          description: A page of apps.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/AppList"}
        "422": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/apps/{id}:
    parameters: [{$ref: "#/components/parameters/ID"}]
    get:
      tags: [Apps]
      operationId: getApp
      summary: Read an app
      security: [{admin: []}]
      responses:
        "200": {$ref: "#/components/responses/App"}
        "404": {$ref: "#/components/responses/NotFound"}
        "422": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Failure"}
    put:
      tags: [Apps]
      operationId: putApp
      summary: Create an app, or change the members that are given
      security: [{admin: []}]
      requestBody:
        content:
          application/json:
            schema: {$ref: "#/components/schemas/AppSettings"}
      responses:
        "200": {$ref: "#/components/responses/App"}
        "201":
          description: The new app, with its token and signing secret. They are not shown again.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/App"}
        "400": {$ref: "#/components/responses/Malformed"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/apps/{id}/rotate:
    parameters: [{$ref: "#/components/parameters/ID"}]
    post:
      tags: [Apps]
      operationId: rotateApp
      summary: Give an app a new token and signing secret
      security: [{admin: []}]
      requestBody:
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Rotation"}
      responses:
        "200": {$ref: "#/components/responses/App"}
        "400": {$ref: "#/components/responses/Malformed"}
        "404": {$ref: "#/components/responses/NotFound"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Failure"}

  /v1/dead-letters:
    get:
      tags: [Alerts]
      operationId: listDeadLetters
      summary: List the open dead letters, newest first
      security: [{admin: []}]
      parameters:
        - {$ref: "#/components/parameters/StoreFilter"}
        - {name: order, in: query, schema: {type: string}}
        - {$ref: "#/components/parameters/Limit"}
        - {$ref: "#/components/parameters/Cursor"}
      responses:
        "200":
          description: A page of dead letters.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/DeadLetterList"}
        "422": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/dead-letters/{id}/replay:
    parameters: [{$ref: "#/components/parameters/ID"}]
    post:
      tags: [Alerts]
      operationId: replayDeadLetter
      summary: Try a dead letter's message again, with its limits afresh
      description: It is refused where it would have a store make an order that is cancelled or has reached it, or use a payment that is owed back.
      security: [{admin: []}]
      responses:
        "200": {$ref: "#/components/responses/Result"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "422": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/dead-letters/{id}/dismiss:
    parameters: [{$ref: "#/components/parameters/ID"}]
    post:
      tags: [Alerts]
      operationId: dismissDeadLetter
      summary: Close a dead letter without sending it
      security: [{admin: []}]
      responses:
        "200": {$ref: "#/components/responses/Result"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "422": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/alerts:
    get:
      tags: [Alerts]
      operationId: listAlerts
      summary: List alerts, newest first
      security: [{admin: []}]
      parameters:
        - {name: status, in: query, description: Leaves out those that have cleared., schema: {type: string, enum: [open]}}
        - {$ref: "#/components/parameters/Limit"}
        - {$ref: "#/components/parameters/Cursor"}
      responses:
        "200":
          description: A page of alerts.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/AlertList"}
        "422": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/alerts/{id}/ack:
    parameters: [{$ref: "#/components/parameters/ID"}]
    post:
      tags: [Alerts]
      operationId: acknowledgeAlert
      summary: Say that someone has seen an alert
      security: [{admin: []}]
      responses:
        "200":
          description: The alert.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Alert"}
        "404": {$ref: "#/components/responses/NotFound"}
        "422": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/alerts/test:
    post:
      tags: [Alerts]
      operationId: testAlerts
      summary: Send a test through every channel
      security: [{admin: []}]
      responses:
        "200":
          description: How each channel did.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/ChannelTests"}
        "422": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Failure"}

  /v1/reports/daily.csv:
    get:
      tags: [Reports]
      operationId: getDailyReport
      summary: Download the sums of each store and business day
      security: [{admin: []}]
      parameters:
        - {$ref: "#/components/parameters/From"}
        - {$ref: "#/components/parameters/To"}
        - {$ref: "#/components/parameters/StoreFilter"}
      responses:
        "200": {$ref: "#/components/responses/CSV"}
        "422": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/reports/orders.csv:
    get:
      tags: [Reports]
      operationId: getOrdersReport
      summary: Download the orders of some business days
      security: [{admin: []}]
      parameters:
        - {$ref: "#/components/parameters/From"}
        - {$ref: "#/components/parameters/To"}
        - {$ref: "#/components/parameters/StoreFilter"}
      responses:
        "200": {$ref: "#/components/responses/CSV"}
        "422": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/reports/money.csv:
    get:
      tags: [Reports]
      operationId: getMoneyReport
      summary: Download the payments and refunds of some calendar days
      security: [{admin: []}]
      parameters:
        - {$ref: "#/components/parameters/From"}
        - {$ref: "#/components/parameters/To"}
        - {$ref: "#/components/parameters/StoreFilter"}
      responses:
        "200": {$ref: "#/components/responses/CSV"}
        "422": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Failure"}

  /v1/status:
    get:
      tags: [Hub]
      operationId: getStatus
      summary: Read each queue's depth and oldest age, and each store's state
      security: [{admin: []}]
      responses:
        "200":
          description: How the hub is doing.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/HubStatus"}
        "422": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Failure"}
  /metrics:
    get:
      tags: [Hub]
      operationId: getMetrics
      summary: Read the metrics, in Prometheus's format
      security: [{admin: []}]
      responses:
        "200":
          description: The metrics.
          content:
            text/plain: {schema: {type: string}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/restore/release:
    post:
      tags: [Hub]
      operationId: releaseOrders
      summary: Unfreeze orders after a restore
      security: [{admin: []}]
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Release"}
      responses:
        "200":
          description: How many this call released, and how many are still frozen.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Released"}
        "400": {$ref: "#/components/responses/Malformed"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Failure"}
  /healthz:
    get:
      tags: [Hub]
      operationId: getHealth
      summary: Ask whether the process answers
      security: []
      responses:
        "200": {$ref: "#/components/responses/Health"}
  /readyz:
    get:
      tags: [Hub]
      operationId: getReadiness
      summary: Ask whether the hub can take orders
      security: []
      responses:
        "200": {$ref: "#/components/responses/Health"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /openapi.yaml:
    get:
      tags: [Hub]
      operationId: getOpenAPI
      summary: Read this document
      security: []
      responses:
        "200":
          description: This document.
          content:
            application/yaml: {}

webhooks:
  event:
    post:
      tags: [Events]
      operationId: receiveEvent
      summary: An event, posted to a store's or an app's push_url
      description: |
        One order's events come in order. Drop the ids that you have seen, and ignore `data` with a lower `version`
        than you hold, also for an order that you know only as cancelled.

        A store gets `order.paid`, `order.cancelled`, `order.reprint` and `ping`. An app gets `order.created`, one
        event for each later status, `refund.due` and `order.rejected`.
      security: []
      parameters:
        - {$ref: "#/components/parameters/WebhookID"}
        - {$ref: "#/components/parameters/WebhookTimestamp"}
        - {$ref: "#/components/parameters/WebhookSignature"}
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Event"}
      responses:
        2XX: {description: The event is settled.}
        default: {description: The event comes again. A redirect is not followed.}
  paymentCheck:
    post:
      tags: [Events]
      operationId: checkPayment
      summary: A payment.check, posted to an app's payment_check_url before an unpaid order is cancelled
      security: []
      parameters:
        - {$ref: "#/components/parameters/WebhookID"}
        - {$ref: "#/components/parameters/WebhookTimestamp"}
        - {$ref: "#/components/parameters/WebhookSignature"}
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Event"}
      responses:
        "200":
          description: A payment pays the order, and `null` lets it be cancelled. An answer with other members but no `payment` counts as a failure.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/PaymentCheckAnswer"}
        default: {description: "The hub asks again for two minutes, and then cancels the order."}

components:
  securitySchemes:
    admin: {type: http, scheme: bearer, description: The admin_token of the hub's settings.}
    app: {type: http, scheme: bearer, description: An app's token.}
    store: {type: http, scheme: bearer, description: A store's token.}

  parameters:
    Order: {name: order, in: path, required: true, schema: {$ref: "#/components/schemas/ID"}}
    ID: {name: id, in: path, required: true, schema: {$ref: "#/components/schemas/ID"}}
    StoreFilter: {name: store, in: query, description: Only those of this store., schema: {type: string}}
    From: {name: from, in: query, description: "The first day, by default today.", schema: {$ref: "#/components/schemas/Day"}}
    To: {name: to, in: query, description: "The last day, by default today.", schema: {$ref: "#/components/schemas/Day"}}
    Limit: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 500, default: 50}}
    Cursor: {name: cursor, in: query, description: The `next` of the previous page., schema: {type: string}}
    WebhookID: {name: webhook-id, in: header, required: true, description: The event's id., schema: {type: string}}
    WebhookTimestamp:
      name: webhook-timestamp
      in: header
      required: true
      description: When this attempt was made, in Unix seconds.
      schema: {type: integer}
    WebhookSignature:
      name: webhook-signature
      in: header
      required: true
      description: Standard Webhooks signatures, one for each signing secret that is valid.
      schema: {type: string, pattern: '^v1,\S+( v1,\S+)*$'}

  responses:
    Outcome:
      description: What became of the command, and the order after it.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Outcome"}
    Held:
      description: It came early. It is kept and applied in its turn, or else becomes a dead letter.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Outcome"}
    Result:
      description: It is done.
      content:
        application/json:
          schema:
            type: object
            required: [result]
            properties:
              result: {type: string, enum: [applied, duplicate]}
    Store:
      description: The store.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Store"}
    App:
      description: The app.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/App"}
    Health:
      description: It does.
      content:
        application/json:
          schema:
            type: object
            required: [status]
            properties:
              status: {type: string, enum: [ok, ready]}
    CSV:
      description: The report. If it fails on the way, the connection is broken off.
      content:
        text/csv: {schema: {type: string}}
    Malformed:
      description: The body is not JSON.
      content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}
    NotFound:
      description: There is no such thing, or none that the caller may see.
      content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}
    Conflict:
      description: It does not fit the present state. The problem holds the `order`, if the caller may see one.
      content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}
    TooLarge:
      description: The body is larger than 256 KiB.
      content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}
    Invalid:
      description: A field is unknown or has a bad value. The `detail` begins with its name.
      content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}
    PingFailed:
      description: The store did not answer with a 2xx.
      content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}
    Unavailable:
      description: The hub is stopping, or cannot write.
      content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}
    Failure:
      description: |
        Any call can answer 401 (no valid token), 403 (another role's call), 500 (a fault of the hub),
        or 503 with `Retry-After` (it is overloaded, stopping, or cannot write).
      content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}

  schemas:
    ID: {type: string, pattern: "^[A-Za-z0-9_-]{1,64}$"}
    PaymentID: {type: string, minLength: 1, maxLength: 128, description: "The provider's id of the payment, in printable characters."}
    Text: {type: string, maxLength: 500}
    Name: {type: string, minLength: 1, maxLength: 500}
    Time: {type: string, format: date-time}
    Day: {type: string, format: date}
    Duration: {type: string, pattern: '^[-+]?(0|([0-9.]+(ns|us|µs|ms|s|m|h))+)$', examples: [90s, 15m, 1h30m]}
    Amount:
      type: string
      description: In major units, with all the currency's digits.
      pattern: '^-?[0-9]+(\.[0-9]+)?$'
      examples: ["18.00"]
    AmountInput:
      type: [string, number]
      description: In major units, read exactly. It is below 10^12, and has no exponent and no fraction of the minor unit.
      pattern: '^-?[0-9]+(\.[0-9]+)?$'
      examples: ["18.00", 18]
    Status: {type: string, enum: [unpaid, paid, accepted, preparing, ready, completed, cancelled]}
    OrderType: {type: string, enum: [pickup, dine_in, delivery]}
    Next: {type: [string, "null"], description: "The cursor of the next page, and null on the last."}
    Limits:
      type: object
      description: Each member replaces the configured limit of one message. Zero means none.
      properties:
        max_deliver: {type: integer, minimum: 0, description: Attempts in all.}
        max_age: {$ref: "#/components/schemas/Duration"}
    Customer:
      type: object
      properties:
        id: {$ref: "#/components/schemas/Text"}
        name: {$ref: "#/components/schemas/Text"}
        phone: {$ref: "#/components/schemas/Text"}

    NewOrder:
      type: object
      description: "`total` is the sum of quantity × (unit price + options), plus the adjustments. A total of zero is paid at once."
      required: [id, store, items, total]
      properties:
        id: {$ref: "#/components/schemas/ID"}
        store: {$ref: "#/components/schemas/ID"}
        type: {$ref: "#/components/schemas/OrderType"}
        currency: {type: string, description: "If given, it must be the hub's."}
        customer: {$ref: "#/components/schemas/Customer"}
        items:
          type: array
          minItems: 1
          maxItems: 200
          items:
            type: object
            required: [name, quantity, unit_price]
            properties:
              sku: {$ref: "#/components/schemas/Text"}
              name: {$ref: "#/components/schemas/Name"}
              quantity: {type: integer, minimum: 1, maximum: 999}
              unit_price: {$ref: "#/components/schemas/AmountInput"}
              note: {$ref: "#/components/schemas/Text"}
              options:
                type: array
                maxItems: 30
                items:
                  type: object
                  required: [name]
                  properties:
                    name: {$ref: "#/components/schemas/Name"}
                    price: {$ref: "#/components/schemas/AmountInput"}
        adjustments:
          type: array
          maxItems: 200
          description: Fees, and with a negative amount discounts.
          items:
            type: object
            required: [name, amount]
            properties:
              name: {$ref: "#/components/schemas/Name"}
              amount: {$ref: "#/components/schemas/AmountInput"}
        total: {$ref: "#/components/schemas/AmountInput"}
        note: {$ref: "#/components/schemas/Text"}
        table: {$ref: "#/components/schemas/Text"}
        address: {$ref: "#/components/schemas/Text"}
        metadata: {type: object, description: "The app's own data, up to 4 KiB."}
        pay_within: {$ref: "#/components/schemas/Duration"}
        limits: {$ref: "#/components/schemas/Limits"}
        payment: {$ref: "#/components/schemas/NewPayment"}
      examples:
        - id: A-1001
          store: riverside
          items: [{name: Latte, quantity: 2, unit_price: "18.00", options: [{name: Oat milk, price: "3.00"}]}]
          adjustments: [{name: Coupon, amount: "-5.00"}]
          total: "37.00"
    NewPayment:
      type: object
      description: "`amount` is the whole sum, before any coupon that the provider funds. `limits` apply while it is held."
      required: [id, amount]
      properties:
        id: {$ref: "#/components/schemas/PaymentID"}
        amount: {$ref: "#/components/schemas/AmountInput"}
        paid_at: {$ref: "#/components/schemas/Time"}
        limits: {$ref: "#/components/schemas/Limits"}
    Report:
      type: object
      description: "`to` is any status after `from`. `limits` apply while it is held."
      required: [from, to]
      properties:
        from: {type: string, enum: [paid, accepted, preparing, ready]}
        to: {type: string, enum: [accepted, preparing, ready, completed, cancelled]}
        reason: {$ref: "#/components/schemas/Text"}
        limits: {$ref: "#/components/schemas/Limits"}
    Cancellation:
      type: object
      properties:
        reason: {$ref: "#/components/schemas/Text"}
    NewRefund:
      type: object
      description: Ids that start with `ohrf_` are the hub's own.
      required: [id, amount]
      properties:
        id: {$ref: "#/components/schemas/ID"}
        amount: {$ref: "#/components/schemas/AmountInput"}
        reason: {$ref: "#/components/schemas/Text"}
    Settlement:
      type: object
      properties:
        reference: {$ref: "#/components/schemas/Text"}
    Reprint:
      type: object
      description: Calls with one id count as one. Without an id, each call prints.
      properties:
        id: {$ref: "#/components/schemas/ID"}

    Order:
      type: object
      description: "`paid_at`, `pickup_number` and `business_day` come with the payment."
      required: [id, app, store, type, currency, items, total, status, version, created_at, pay_by, payments, refunds, refund_due]
      properties:
        id: {$ref: "#/components/schemas/ID"}
        app: {$ref: "#/components/schemas/ID"}
        store: {$ref: "#/components/schemas/ID"}
        type: {$ref: "#/components/schemas/OrderType"}
        currency: {type: string, pattern: "^[A-Z]{3}$"}
        customer: {$ref: "#/components/schemas/Customer"}
        items:
          type: array
          items:
            type: object
            required: [name, quantity, unit_price]
            properties:
              sku: {$ref: "#/components/schemas/Text"}
              name: {$ref: "#/components/schemas/Name"}
              quantity: {type: integer}
              unit_price: {$ref: "#/components/schemas/Amount"}
              note: {$ref: "#/components/schemas/Text"}
              options:
                type: array
                items:
                  type: object
                  required: [name, price]
                  properties:
                    name: {$ref: "#/components/schemas/Name"}
                    price: {$ref: "#/components/schemas/Amount"}
        adjustments:
          type: array
          items:
            type: object
            required: [name, amount]
            properties:
              name: {$ref: "#/components/schemas/Name"}
              amount: {$ref: "#/components/schemas/Amount"}
        total: {$ref: "#/components/schemas/Amount"}
        note: {$ref: "#/components/schemas/Text"}
        table: {$ref: "#/components/schemas/Text"}
        address: {$ref: "#/components/schemas/Text"}
        metadata: {type: object}
        pay_within: {$ref: "#/components/schemas/Duration"}
        status: {$ref: "#/components/schemas/Status"}
        version: {type: integer, minimum: 1, description: It rises with each change.}
        created_at: {$ref: "#/components/schemas/Time"}
        pay_by: {$ref: "#/components/schemas/Time"}
        paid_at: {$ref: "#/components/schemas/Time"}
        pickup_number: {type: integer, minimum: 1, description: "1, 2, 3... for each store and business day."}
        business_day: {$ref: "#/components/schemas/Day"}
        cancel_reason: {type: string, description: The hub's own are `payment_timeout` and `undelivered`.}
        frozen: {type: boolean, description: True while it waits for an admin after a restore.}
        payments: {type: array, items: {$ref: "#/components/schemas/Payment"}}
        refunds: {type: array, items: {$ref: "#/components/schemas/Refund"}}
        refund_due: {$ref: "#/components/schemas/Amount"}
    Payment:
      type: object
      required: [id, amount, paid_at, result]
      properties:
        id: {$ref: "#/components/schemas/PaymentID"}
        amount: {$ref: "#/components/schemas/Amount"}
        paid_at: {$ref: "#/components/schemas/Time"}
        result: {type: string, enum: [applied, refund_due]}
    Refund:
      type: object
      description: Money that the app must pay back, with `id` as its refund number.
      required: [id, order, payment, amount, reason, status, created_at, settled_at, reference]
      properties:
        id: {$ref: "#/components/schemas/ID"}
        order: {type: string}
        payment: {$ref: "#/components/schemas/PaymentID"}
        amount: {$ref: "#/components/schemas/Amount"}
        reason: {$ref: "#/components/schemas/Text"}
        status: {type: string, enum: [due, settled]}
        created_at: {$ref: "#/components/schemas/Time"}
        settled_at: {type: [string, "null"], format: date-time}
        reference: {$ref: "#/components/schemas/Text"}
        result: {type: string, enum: [applied, duplicate], description: Only in the answer to settling it.}
    Outcome:
      type: object
      description: There is no `order` for a payment whose order has not been placed.
      required: [result]
      properties:
        result: {type: string, enum: [applied, duplicate, held, refund_due]}
        order: {$ref: "#/components/schemas/Order"}
    OrderList:
      type: object
      required: [items, next]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Order"}}
        next: {$ref: "#/components/schemas/Next"}
    RefundList:
      type: object
      required: [items, next]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Refund"}}
        next: {$ref: "#/components/schemas/Next"}
    History:
      type: object
      required: [items, next]
      properties:
        items:
          type: array
          items:
            type: object
            required: [at, kind, status, actor]
            properties:
              at: {$ref: "#/components/schemas/Time"}
              kind:
                type: string
                enum: [created, status, reached, repeat, held, conflict, payment_returned, refund_due, refund_settled, reprint,
                  delivered, attempt_failed, dead_letter, replayed, payment_check, overdue, stuck, frozen, released]
              status: {$ref: "#/components/schemas/Status"}
              actor: {type: string, examples: [hub, "store:riverside", "app:mini", "admin:token"]}
              ref: {type: string, description: "The payment, refund, report or event that it concerns."}
              amount: {$ref: "#/components/schemas/Amount"}
              detail: {type: string, description: "A reason that someone gave, or an error."}
        next: {$ref: "#/components/schemas/Next"}

    Event:
      type: object
      required: [id, type, timestamp, data]
      properties:
        id: {type: string, description: "The same after any retry, replay or restore."}
        type:
          type: string
          enum: [order.created, order.paid, order.accepted, order.preparing, order.ready, order.completed, order.cancelled,
            order.reprint, order.rejected, refund.due, payment.check, ping]
        timestamp: {$ref: "#/components/schemas/Time"}
        data:
          description: The order as of the event or later.
          anyOf:
            - {$ref: "#/components/schemas/Order"}
            - {$ref: "#/components/schemas/NoOrder"}
        refund: {$ref: "#/components/schemas/Refund"}
        problem: {$ref: "#/components/schemas/Problem"}
    NoOrder:
      type: object
      description: Where there is no order, its id alone. A ping has not even that.
      maxProperties: 1
      properties:
        id: {type: string}
    Feed:
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Event"}}
    Acknowledgement:
      type: object
      required: [ids]
      properties:
        ids: {type: array, maxItems: 500, items: {type: string}}
    Acknowledged:
      type: object
      required: [settled]
      properties:
        settled: {type: integer, description: How many this call settled.}
    PaymentCheckAnswer:
      type: object
      properties:
        payment:
          anyOf:
            - {$ref: "#/components/schemas/NewPayment"}
            - {type: "null"}

    StoreSettings:
      type: object
      properties:
        name: {$ref: "#/components/schemas/Text"}
        push_url: {type: string, maxLength: 500, description: An empty string clears it.}
        receiver:
          type: string
          enum: [push, pull, screen, ""]
          description: If never set, or set to "", it is `push` with a `push_url` and `pull` without.
        disabled: {type: boolean, description: It takes no unpaid orders. Its token works on.}
        timezone: {type: string, examples: [Asia/Shanghai]}
        phone: {$ref: "#/components/schemas/Text"}
        auto_accept: {type: boolean, description: An order is accepted as soon as it reaches the store.}
    Store:
      type: object
      required: [id, name, receiver, disabled, created_at, state, timezone, language, phone, auto_accept]
      properties:
        id: {$ref: "#/components/schemas/ID"}
        name: {$ref: "#/components/schemas/Name"}
        state: {type: string, enum: [open, paused, offline, disabled]}
        receiver: {type: string, enum: [push, pull, screen]}
        push_url: {type: string, description: Only an admin sees it.}
        disabled: {type: boolean}
        timezone: {type: string}
        language: {type: string, enum: [en, zh], description: The language of tickets.}
        phone: {$ref: "#/components/schemas/Text"}
        auto_accept: {type: boolean}
        paused_until: {$ref: "#/components/schemas/Time"}
        pause_reason: {$ref: "#/components/schemas/Text"}
        trouble: {$ref: "#/components/schemas/Text"}
        last_seen: {$ref: "#/components/schemas/Time"}
        created_at: {$ref: "#/components/schemas/Time"}
        token: {type: string, description: Only when created or rotated.}
        signing_secret: {type: string, description: Only when created or rotated.}
    StoreList:
      type: object
      required: [items, next]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Store"}}
        next: {$ref: "#/components/schemas/Next"}
    Pause:
      type: object
      description: Without `for`, it lasts until the store is resumed. A `for` of zero is refused.
      properties:
        for: {$ref: "#/components/schemas/Duration"}
        reason: {$ref: "#/components/schemas/Text"}
    Trouble:
      type: object
      description: An empty `problem` clears the alert.
      properties:
        problem: {$ref: "#/components/schemas/Text"}
    Rotation:
      type: object
      description: The older tokens and secrets last for `overlap`, by default 24h. Until then events carry every signature.
      properties:
        overlap: {$ref: "#/components/schemas/Duration"}
    AppSettings:
      type: object
      properties:
        name: {$ref: "#/components/schemas/Text"}
        push_url: {type: string, maxLength: 500, description: An empty string clears it.}
        receiver:
          type: string
          enum: [push, pull, none, ""]
          description: If never set, or set to "", it is `push` with a `push_url` and `none` without.
        disabled: {type: boolean, description: Its tokens stop working.}
        payment_check_url: {type: string, maxLength: 500, description: An empty string clears it.}
    App:
      type: object
      required: [id, name, receiver, push_url, payment_check_url, disabled, created_at]
      properties:
        id: {$ref: "#/components/schemas/ID"}
        name: {$ref: "#/components/schemas/Name"}
        receiver: {type: string, enum: [push, pull, none]}
        push_url: {type: string}
        payment_check_url: {type: string}
        disabled: {type: boolean}
        created_at: {$ref: "#/components/schemas/Time"}
        token: {type: string, description: Only when created or rotated.}
        signing_secret: {type: string, description: Only when created or rotated.}
    AppList:
      type: object
      required: [items, next]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/App"}}
        next: {$ref: "#/components/schemas/Next"}

    DeadLetter:
      type: object
      required: [id, order, store, kind, reason, attempts, last_error, message, created_at]
      properties:
        id: {type: string}
        order: {type: string}
        store: {type: string, description: Empty if it concerns none.}
        kind: {type: string, enum: [push, report, payment, intake]}
        reason: {type: string, enum: [max_deliver, max_age, invalid, conflict]}
        attempts: {type: integer}
        last_error: {type: string}
        message: {type: [object, array, string, number, boolean, "null"], description: "The event or command. What was not JSON is a string."}
        created_at: {$ref: "#/components/schemas/Time"}
    DeadLetterList:
      type: object
      required: [items, next]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/DeadLetter"}}
        next: {$ref: "#/components/schemas/Next"}
    Alert:
      type: object
      required: [id, cause, subject, store, status, orders, order_count, title, advice, detail, opened_at]
      properties:
        id: {type: string}
        cause:
          type: string
          enum: [restored, store_offline, store_trouble, undelivered, dead_letter, unaccepted, made_after_cancel, payment_returned,
            payment_check_failed, refund_overdue, stuck, intake_down, intake_gap, backlog, disk_low, backup_failed]
        subject: {type: string, description: "The store, app or queue that it is about."}
        store: {type: string}
        status: {type: string, enum: [open, acknowledged, cleared]}
        orders: {type: array, items: {type: string}, description: The first 50 of the orders affected.}
        order_count: {type: integer}
        title: {type: string}
        advice: {type: string}
        detail: {type: string}
        opened_at: {$ref: "#/components/schemas/Time"}
        acknowledged_at: {$ref: "#/components/schemas/Time"}
        acknowledged_by: {type: string}
        cleared_at: {$ref: "#/components/schemas/Time"}
    AlertList:
      type: object
      required: [items, next]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Alert"}}
        next: {$ref: "#/components/schemas/Next"}
    ChannelTests:
      type: object
      required: [items]
      properties:
        items:
          type: array
          items:
            type: object
            required: [channel, ok]
            properties:
              channel: {type: string}
              ok: {type: boolean}
              error: {type: string}

    HubStatus:
      type: object
      required: [version, database, orders, queues, stores, alerts, warnings]
      properties:
        version: {type: string}
        database:
          type: object
          required: [writable]
          properties:
            writable: {type: boolean}
            error: {type: string}
        orders:
          type: object
          required: [open, refunds_due, frozen]
          properties:
            open: {type: object, additionalProperties: {type: integer}, description: How many are in each open status.}
            refunds_due: {type: integer}
            frozen: {type: integer}
        queues:
          type: array
          items:
            type: object
            required: [name, depth, oldest_age_seconds]
            properties:
              name: {type: string, examples: [push.riverside, app.mini, held]}
              depth: {type: integer}
              oldest_age_seconds: {type: number}
        stores:
          type: array
          items:
            type: object
            required: [id, name, state, offline, depth, oldest_age_seconds]
            properties:
              id: {$ref: "#/components/schemas/ID"}
              name: {$ref: "#/components/schemas/Name"}
              state: {type: string, enum: [open, paused, offline, disabled]}
              offline: {type: boolean, description: It holds also while the state is paused or disabled.}
              trouble: {$ref: "#/components/schemas/Text"}
              last_seen: {$ref: "#/components/schemas/Time"}
              depth: {type: integer}
              oldest_age_seconds: {type: number}
        alerts:
          type: object
          required: [open, unacknowledged, by_cause, dead_letters, no_channel, channels, heartbeat]
          properties:
            open: {type: integer}
            unacknowledged: {type: integer}
            by_cause: {type: object, additionalProperties: {type: integer}}
            dead_letters: {type: integer}
            no_channel: {type: boolean, description: Alerts reach nobody who does not look.}
            channels:
              type: array
              items:
                type: object
                required: [name, waiting]
                properties:
                  name: {type: string}
                  waiting: {type: integer, description: How many alerts it has yet to tell of.}
                  last_sent_at: {$ref: "#/components/schemas/Time"}
                  last_error: {type: string}
                  last_error_at: {$ref: "#/components/schemas/Time"}
            heartbeat:
              type: object
              required: [configured]
              properties:
                configured: {type: boolean}
                last_sent_at: {$ref: "#/components/schemas/Time"}
                last_error: {type: string}
                last_error_at: {$ref: "#/components/schemas/Time"}
        backup:
          type: object
          required: [scheduled, disk]
          properties:
            scheduled: {type: boolean}
            last_at: {$ref: "#/components/schemas/Time"}
            last_bytes: {type: integer}
            error: {type: string, description: Why the last scheduled backup failed.}
            disk:
              type: object
              description: The disk that holds the data folder.
              required: [free_bytes, total_bytes]
              properties:
                free_bytes: {type: integer}
                total_bytes: {type: integer}
        warnings: {type: array, items: {type: string}, description: What is unwise in the settings.}
    Release:
      type: object
      description: Either `orders` or `all`.
      properties:
        orders: {type: array, items: {$ref: "#/components/schemas/ID"}}
        all: {type: boolean}
    Released:
      type: object
      required: [released, frozen]
      properties:
        released: {type: integer}
        frozen: {type: integer}

    Problem:
      type: object
      description: A refusal, in the form of RFC 9457. Programs go by `code`; `detail` is for people.
      required: [title, status, code, detail]
      properties:
        title: {type: string}
        status: {type: integer}
        code:
          type: string
          enum: [malformed, unauthorized, forbidden, not_found, wrong_method, order_exists, store_unavailable, status_conflict,
            payment_conflict, refund_conflict, refund_exceeds_payment, no_feed, replay_refused, dead_letter_closed, too_large,
            invalid, internal, ping_failed, unavailable]
        detail: {type: string}
        order: {$ref: "#/components/schemas/Order"}
