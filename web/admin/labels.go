package admin

import (
	"orderhub/internal/outbox"
	"orderhub/internal/party"
	"orderhub/internal/phone"
	"orderhub/order"
	"orderhub/store"
	"orderhub/web/admin/account"
	"orderhub/web/admin/words"
	"orderhub/web/screen"
)

// labels puts the modules' codes into plain words.
type labels struct{ words.Language }

func (v *visit) labels() labels { return labels{v.Language} }

// lookUp leaves a code that has no phrase as it is.
func lookUp[K ~string](l labels, phrases map[K]words.Phrase, code K) string {
	if phrase, known := phrases[code]; known {
		return l.T(phrase)
	}
	return string(code)
}

var statusNames = map[string]words.Phrase{
	"unpaid": "Unpaid", "paid": "Paid", "accepted": "Accepted", "preparing": "Preparing",
	"ready": "Ready", "completed": "Completed", "cancelled": "Cancelled",
}

var statusTones = map[order.Status]tone{
	order.Unpaid: quiet, order.Paid: busy, order.Accepted: busy, order.Preparing: busy,
	order.Ready: good, order.Completed: "done", order.Cancelled: "off",
}

func (l labels) status(s order.Status) badge {
	return badge{statusTones[s], lookUp(l, statusNames, s.String())}
}

func (l labels) storeState(s shop) badge {
	switch {
	case s.Offline && s.Backlog.Depth > 0:
		return badge{bad, l.T("Offline")}
	case s.Trouble != "":
		return badge{bad, l.T("Fault")}
	case s.State == store.Disabled:
		return badge{"off", l.T("Disabled")}
	case s.State == store.Paused:
		return badge{"paused", l.T("Paused")}
	case s.State == store.Offline:
		return badge{warning, l.T("Offline")}
	case s.late:
		return badge{warning, l.T("Slow")}
	}
	return badge{good, l.T("Open")}
}

// reason translates the hub's own reasons, and leaves what a person typed.
func (l labels) reason(text string) string { return lookUp(l, reasons, text) }

var reasons = map[string]words.Phrase{
	string(order.PaymentTimeout): "It was not paid in time",
	string(order.Undelivered):    "It never reached the store",
	"cancelled":                  "The order was cancelled",
	order.ReasonOrderCancelled:   "The payment came after the order was cancelled",
	order.ReasonAlreadyPaid:      "The order was paid twice",
	order.ReasonWrongAmount:      "The payment was for the wrong amount",
	order.ReasonOrderMissing:     "The payment’s order never came",
	order.ReasonOrderRejected:    "The payment’s order was refused",
}

func (l labels) gaveUp(why outbox.Reason) string {
	return lookUp(l, map[outbox.Reason]words.Phrase{
		outbox.MaxDeliver: "Too many failed attempts", outbox.MaxAge: "It waited too long",
		outbox.Invalid: "It is not valid", outbox.Conflict: "It does not fit the order",
	}, why)
}

// message names an event, a held command or a queued message by its type.
func (l labels) message(messageType string) string { return lookUp(l, messageNames, messageType) }

var messageNames = map[string]words.Phrase{
	order.EventCreated: "Order placed", "order.paid": "Order paid", "order.accepted": "Order accepted",
	"order.preparing": "Order being prepared", "order.ready": "Order ready", "order.completed": "Order completed",
	"order.cancelled": "Order cancelled", order.EventRejected: "Order refused", order.EventReprint: "Reprint",
	order.EventRefundDue: "Refund owed", order.EventPaymentCheck: "Payment check", order.EventPing: "Test push",
	"report": "Status report", "payment": "Payment", "pay": "Payment", "cancel": "Cancellation", "create": "New order",
	"refund": "Part refund", "settle": "Refund paid back", "reprint": "Reprint", "intake": "Queued message",
}

func (l labels) orderType(t string) string {
	return lookUp(l, map[string]words.Phrase{"pickup": "Pickup", "dine_in": "Dine in", "delivery": "Delivery"}, t)
}

func (l labels) receiver(r party.Receiver) string {
	return lookUp(l, map[party.Receiver]words.Phrase{
		party.Push: "Push", party.Pull: "Feed", party.Screen: "Kitchen screen", party.None: "No events",
	}, r)
}

func (l labels) role(r account.Role) string {
	return lookUp(l, map[account.Role]words.Phrase{account.Admin: "Admin", account.ReadOnly: "Read-only"}, r)
}

func (l labels) screenKind(k screen.Kind) string {
	return lookUp(l, map[screen.Kind]words.Phrase{screen.Kitchen: "Kitchen screen", screen.Board: "Pickup board"}, k)
}

func (l labels) channel(name string) string {
	return lookUp(l, map[string]words.Phrase{"email": "E-mail", "dingtalk": "DingTalk"}, name)
}

// plainRefusals say all there is to say of a problem's code.
var plainRefusals = map[string]words.Phrase{
	"internal":          "The hub failed. Its log says why.",
	"forbidden":         "Only an admin can do this.",
	"wrong_password":    "The name or the password is wrong.",
	"too_many_tries":    "Too many tries. Wait five minutes, then try again.",
	"link_gone":         "This link has been used or has expired.",
	"short_password":    "That password is too short.",
	"bad_name":          "A name has 1 to 40 characters.",
	"name_taken":        "That name is taken.",
	"id_taken":          "That id is taken.",
	"last_admin":        "The hub must keep at least one admin.",
	"store_unavailable": "That store is not taking orders just now.",
}

// detailedRefusals are followed by the problem's detail.
var detailedRefusals = map[string]words.Phrase{
	"invalid":                "Something here is not valid.",
	"not_found":              "There is nothing at this address.",
	"unavailable":            "Nothing was changed, because the database is unavailable. Try again.",
	"status_conflict":        "The order has moved on, so this no longer fits.",
	"refund_exceeds_payment": "That is more than is left of the payment.",
	"refund_conflict":        "This form has made a refund already. Open it afresh for another.",
	"replay_refused":         "This must not be sent any more. You can dismiss it.",
	"dead_letter_closed":     "This dead letter is closed already.",
	"ping_failed":            "The store did not take the test push.",
}

func maskPhone(number string) string { return phone.Mask(number, "•••• ") }
